"""The line that the user types: several lines, history, and completion of @files and /commands."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

_MAX_COMPLETIONS = 50
_MENTION = re.compile(r"(?:^|\s)@(\S*)\Z")
_STYLE = Style.from_dict({"mark": "bold ansicyan", "rprompt": "ansibrightblack"})


class Prompt:
    def __init__(
        self, earlier: Sequence[str], commands: Mapping[str, str], files: Callable[[], Iterable[str]]
    ) -> None:
        """`commands` has each one's help. The history is not stored here, since it may hold a secret."""
        self._session = PromptSession[str](
            [("class:mark", "› ")],
            multiline=True,
            prompt_continuation="  ",
            history=InMemoryHistory(earlier),
            completer=_Completer(commands, files),
            complete_in_thread=True,
            reserve_space_for_menu=6,
            key_bindings=_bindings(),
            enable_open_in_editor=False,
            style=_STYLE,
        )

    @property
    def had_text(self) -> bool:
        """When it was last left."""
        return bool(self._session.default_buffer.text)

    def read(self, aside: str, once_shown: Callable[[], None]) -> str:
        """Raises EOFError for Ctrl-D and KeyboardInterrupt for Ctrl-C."""

        def after_render(_: object) -> None:
            self._session.app.after_render -= after_render
            once_shown()

        self._session.app.after_render += after_render
        return self._session.prompt(rprompt=lambda: "" if self._session.default_buffer.text else aside)


def _bindings() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion and "@" in buffer.text:
            buffer.insert_text(" ")
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-j")
    def send_typed_ahead(event: KeyPressEvent) -> None:
        """Enter arrives as a line feed if it was pressed while a turn ran."""
        send(event)

    return keys


class _Completer(Completer):
    def __init__(self, commands: Mapping[str, str], files: Callable[[], Iterable[str]]) -> None:
        self._commands, self._files = commands, files

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if re.fullmatch(r"/\w*", typed):
            for name, meaning in self._commands.items():
                if name.startswith(typed):
                    yield Completion(name, -len(typed), display_meta=meaning)
        elif mention := _MENTION.search(typed):
            part = mention[1].casefold()

            def rank(path: str) -> tuple[bool, bool, int]:
                name = (path := path.casefold()).rpartition("/")[2]
                return not (name.startswith(part) or path.startswith(part)), part not in name, len(path)

            fitting = (path for path in self._files() if part in path.casefold() and path.isprintable())
            for path in nsmallest(_MAX_COMPLETIONS, fitting, key=rank):
                yield Completion(path, -len(mention[1]))

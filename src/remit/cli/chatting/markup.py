"""Text from a model, a command or a file, laid out for the terminal.

All of it is indented, and none of it can hold a control character. Only remit writes in the first column.
"""

import re
from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.text import Text

from remit.core.terminal import inert

INDENT = "  "
_FENCE = re.compile(r" *(`{3,}|~{3,})")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
# Without `html`, List<String> would be dropped as a tag.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class Indented:
    def __init__(self, inner: RenderableType, last_lines: int | None = None) -> None:
        self._inner, self._last_lines = inner, last_lines

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        # The margin on the right is for characters that a terminal draws wider than expected.
        narrow = options.update(width=max(options.max_width - 2 * len(INDENT), 8), height=None)
        lines = console.render_lines(self._inner, narrow, pad=False)
        filled = [index for index, line in enumerate(lines) if any(each.text.strip() for each in line)]
        lines = lines[filled[0] : filled[-1] + 1] if filled else []
        for line in lines[-self._last_lines :] if self._last_lines else lines:
            yield Segment(INDENT)
            while line and not line[-1].text.strip(" "):
                line = line[:-1]
            # Markdown decodes entities, such as &#13;.
            yield from (Segment(inert(each.text), each.style) for each in line)
            yield Segment.line()


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        code = str(self.text).rstrip()
        text = Syntax(code, self.lexer_name, theme="ansi_dark", background_color="default").highlight(code)
        text.rstrip()
        text.justify, text.no_wrap, text.overflow = "default", False, "fold"
        yield text


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        yield Text(self.text.plain, style="bold underline" if self.tag == "h1" else "bold")


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
    }


def markdown(text: str) -> Markdown:
    """A link shows its address, so that its label can't pass for another."""
    document = _Markdown("", hyperlinks=False, justify="default")
    document.parsed = _PARSER.parse(inert(text))
    for token in (each for block in document.parsed for each in block.children or ()):
        if token.type == "softbreak":  # a model that starts a new line means one
            token.type = "hardbreak"
    return document


def settled_length(text: str) -> int:
    """How much of a growing reply is whole blocks, whose look no later text can change."""
    settled = position = 0
    fence, follows_blank = "", False
    for line in text.splitlines(keepends=True):
        if follows_blank and line[0].strip() and not re.match(r"[-*+\d]", line):  # a list may go on
            settled = position
        fence = _fence_after(line, fence)
        follows_blank = not fence and not line.strip()
        position += len(line)
    return settled


def last_part(text: str, rows: int, columns: int) -> str:
    """Enough of a long block to fill a screen, with the lines that make it code or a table."""
    lines, fence = text.splitlines(keepends=True), ""
    start = [line for line in lines[:-rows][:2] if line.startswith("|")]
    for line in lines[:-rows]:
        if (after := _fence_after(line, fence)) != fence:
            fence, start = after, [line] if after else []
    return "".join(start) + "".join(lines[-rows:])[-rows * columns :]


def _fence_after(line: str, fence: str) -> str:
    """The marks of the code fence that is open, if any."""
    if not (found := _FENCE.match(line)):
        return fence
    is_closing = fence and found[1].startswith(fence) and not line[found.end() :].strip()
    return "" if is_closing else fence or found[1]


def coloured_diff(diff: str) -> Text:
    text, is_in_hunk = Text(overflow="fold"), False
    for line in inert(diff).removesuffix("\n").split("\n"):
        is_in_hunk = line.startswith("@@") or (is_in_hunk and not line.startswith("diff "))
        if is_in_hunk or not line.startswith(("diff ", "--- ", "+++ ", "index ")):
            text.append(line + "\n", _DIFF_STYLES.get(line[:1], "") if is_in_hunk else "dim")
    text.rstrip()
    return text

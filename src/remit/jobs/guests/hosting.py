"""Run a guest in a candidate's tree, and answer its requests until it ends."""

import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from string import Template

from msgspec.structs import replace

from remit.agent.loop import require_step_left
from remit.core.conversation import Reply, UserText
from remit.core.effects import Effect, Outcome, ReadOutput
from remit.core.errors import Failed, Missing
from remit.core.interrupts import interruptible
from remit.core.terminal import one_line
from remit.effects.gateway import Server
from remit.effects.sandbox.client import StartGuest
from remit.gate.gateway import Gateway
from remit.gate.pause import Overtaken
from remit.gate.transcript import Transcript
from remit.jobs.candidate import Shared
from remit.jobs.configuration.settings import load_settings
from remit.jobs.guests.choosing import format_for
from remit.jobs.guests.placeholders import mend
from remit.jobs.order import Entrant
from remit.workspace.tree import Tree

_POLL_SECONDS = 0.02
_USUAL_WINDOW = 128_000
_VERSIONS = {"anthropic": "", "gemini": "/v1beta"}
_RULES = (
    "You work alone, in a sandbox with no network, so ask nothing and install nothing. "
    "Leave your changes in the files and don't commit. End with a short summary. "
    "[REDACTED:…] stands for a secret: leave such lines alone."
)
_RESTARTED = "You were interrupted. The files are as you left them, so look at `git diff` and go on."


class HostedGuest:
    """It has the `work` of remit's own agent."""

    def __init__(
        self,
        shared: Shared,
        entrant: Entrant,
        transcript: Transcript,
        tree: Tree,
        budget_usd: float,
        spent_usd: float,
        checkpoint: Callable[[], None],
    ) -> None:
        assert entrant.guest
        self._name, self._guest, self._terms = entrant.agent, entrant.guest, shared.terms
        self._format = format_for(entrant.agent, entrant.guest, entrant.model)
        self._gate, self._store, self._max_steps = shared.gate, shared.store, shared.max_steps
        self._transcript, self._tree, self._checkpoint = transcript, tree, checkpoint
        self._gateway = Gateway(transcript, shared.terms, self._format, budget_usd, spent_usd)
        self._touched: set[str] = set()

    def work(self, note: str = "") -> None:
        """Run the program to its end, unless it has ended and nobody has said more."""
        transcript = self._transcript
        transcript.take_follow_ups()
        if transcript.origins[-1] == "guest":
            return
        while not self._has_run():
            transcript.take_follow_ups()
        transcript.tell(UserText(f"{self._name} has ended."), "guest")

    def perform(self, effect: Effect) -> Outcome:
        """As the place of its last output, whose record names all that it has touched."""
        self._keep()
        return replace(self._tree.perform(effect), touched=tuple(sorted(self._touched)))

    def close(self) -> None:
        self._gateway.close()

    def _has_run(self) -> bool:
        """False if the user has said more, which only a new run can hear."""
        try:
            self._run()
        except Overtaken:
            self._settle_files()
            return False
        except Failed:  # its work is handed off too
            self._settle_files()
            raise
        self._settle_files()
        return True

    def _run(self) -> None:
        with closing(Server(self._tree.open_port())) as server:
            try:
                pid = self._gate.perform(self._start(server.url), self._tree, "remit").pid
            except Missing:
                raise Failed(
                    "guest", f"The sandbox has no {self._guest.argv[0]}.", "Check the PATH."
                ) from None
            self._serve(server, pid)
        self._require_success(self._gate.perform(ReadOutput(pid), self, "remit"))

    def _settle_files(self) -> None:
        self._keep()
        # Neither the guest nor what it has started may write after this.
        self._tree.stop()
        self._tree.start()
        mend(self._gate, self._tree, self._store)
        self._keep()

    def _serve(self, server: Server, pid: int) -> None:
        next_look = 0.0
        while True:
            with interruptible():
                exchange = server.next_request(_POLL_SECONDS)
            if exchange:
                self._gateway.answer(exchange, self._before_call)
            elif time.monotonic() >= next_look and not server.is_receiving:
                if self._tree.perform(ReadOutput(pid)).exit_code is not None:
                    return
                next_look = time.monotonic() + _POLL_SECONDS

    def _before_call(self) -> None:
        self._keep()
        self._transcript.check_rules(False)
        if self._transcript.unheard():
            raise Overtaken
        require_step_left(self._transcript, self._max_steps)

    def _keep(self) -> None:
        self._touched.update(self._tree.touched())
        self._checkpoint()

    def _start(self, url: str) -> StartGuest:
        guest, folder = self._guest, f"{self._tree.temp}/guest-{os.urandom(4).hex()}"
        names = {
            "url": url,
            "base_url": url + _VERSIONS.get(self._format, "/v1"),
            "token": self._gateway.token,
            "model": self._terms.model.name,
            "window": str(self._terms.price.context_window or _USUAL_WINDOW),
            "format": self._format,
            "api": guest.api.get(self._format, self._format),
            "folder": folder,
        }
        quoted = {name: json.dumps(value)[1:-1] for name, value in names.items()}
        return StartGuest(
            tuple(Template(each).safe_substitute(names) for each in guest.argv),
            timeout=load_settings().guest_timeout,
            env=tuple((name, Template(each).safe_substitute(names)) for name, each in guest.env.items()),
            name=self._name,
            folder=folder,
            feed=self._prompt().encode(),
            files=tuple((name, Template(each).safe_substitute(quoted)) for name, each in guest.files.items()),
        )

    def _prompt(self) -> str:
        """All that it was told and has answered, since each run begins with no memory."""
        parts, messages = [_RULES], self._transcript.messages
        for before, message, origin in zip(
            [None, *messages], messages, self._transcript.origins, strict=False
        ):
            if origin == "guest" and isinstance(before, Reply):
                parts.append(f"You worked on this, and the files have your changes. You said:\n{before.text}")
            elif isinstance(message, UserText) and origin != "guest":
                parts.append(message.text)
        last = next((each for each in reversed(self._transcript.origins) if each in ("model", "guest")), "")
        return "\n\n".join(parts + [_RESTARTED] * (last == "model"))

    def _require_success(self, ended: Outcome) -> None:
        """Some guests end with status 0 after an error."""
        if ended.stopped_by:
            hint = "Raise guest_timeout, or go on with `remit follow`." * (ended.stopped_by == "timeout")
            raise Failed("guest", f"{self._name} was stopped at its {ended.stopped_by} limit.", hint)
        if failure := self._gateway.last_failure:
            raise failure
        if ended.exit_code or self._transcript.origins[-1] != "model":
            how = f"with status {ended.exit_code}" if ended.exit_code else "without a model call"
            raise Failed("guest", f"{self._name} ended {how}: {one_line(ended.text[-600:], 600)}")

"""What the project's own files say about its checks. Reading them runs nothing."""

from collections.abc import Sequence
from itertools import islice

from remit.jobs.order import Order
from remit.jobs.verification.verdict import Argv
from remit.workspace import kinds
from remit.workspace.checks.detect import unavailable
from remit.workspace.checks.detect_shell import call_of
from remit.workspace.checks.detect_tools import use_of
from remit.workspace.checks.formatters import formatters_for
from remit.workspace.checks.gates import is_part_of, kind_of
from remit.workspace.checks.packages import Scope, scope
from remit.workspace.project import ProjectFiles
from remit.workspace.repository import Commit

_SAMPLED_FOLDERS = 8


class Project:
    def __init__(self, base: Commit, env: dict[str, str], order: Order) -> None:
        self._order = order
        self._files = ProjectFiles(base, env, has_setup=bool(order.needs.setup))
        self.whole = Scope(list(order.checks))

    def is_lint(self, argv: Argv) -> bool:
        return kind_of(argv, self._files, is_given=not self._order.checks_were_found) == "lint"

    def is_part_of(self, gate: Argv, suite: Argv) -> bool:
        return self._order.checks_were_found and self.is_lint(gate) and is_part_of(gate, suite, self._files)

    def is_found_tool(self, argv: Argv) -> bool:
        return self._order.checks_were_found and bool(use_of(call_of(argv).words))

    def scope(self, changed: Sequence[str], deleted: Sequence[str] = ()) -> Scope:
        """The user's own commands run as they were given."""
        if not (self._order.checks and self._order.checks_were_found):
            return self.whole
        return scope(self._files, self._order.checks, changed, deleted)

    def can_be_narrowed(self) -> bool:
        """Whether the commands depend on the change, as tried with a source file from several folders."""
        sources = (path for path in self._files.files if "/" in path and kinds.is_code(path))
        samples = list({tuple(path.split("/")[:-1][:2]): path for path in sources}.values())
        spread = islice(samples, 0, None, len(samples) // _SAMPLED_FOLDERS + 1)
        return any(self.scope([path]).skipped for path in spread)

    def formatters(self, paths: list[str]) -> Sequence[Argv]:
        if self._order.formatters is None:
            return formatters_for(self._files, paths)
        return [(*argv, *(f"./{path}" for path in paths)) for argv in self._order.formatters]

    def gates_left_out(self) -> tuple[str, ...]:
        return tuple(unavailable(self._files)) if self._order.checks_were_found else ()

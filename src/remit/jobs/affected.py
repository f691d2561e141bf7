"""For the report: who uses the code that a job changed."""

from remit.agent.code_graph import Caller, CodeGraph
from remit.brain.focus import is_code
from remit.brain.languages.table import language_of
from remit.core.errors import ToolError
from remit.core.interrupts import interruptible
from remit.core.paths import named
from remit.jobs.outcomes import Work

_MOST_CALLERS = 8


def affected_callers(graph: CodeGraph, work: Work) -> list[str]:
    """What needs a reviewer most comes first: users of what is gone, then those in untouched files."""
    before = {
        each.path: each.old for each in work.changes if language_of(each.path) and graph.shows(each.path)
    }
    if not any(old and is_code(path) for path, old in before.items()):
        return []
    now = {each.path: each.new for each in work.added if language_of(each.path) and graph.shows(each.path)}
    try:
        with interruptible():
            callers = graph.callers(now, before)
    except ToolError as error:
        return [f"Not looked up. {error}"]
    callers.sort(key=lambda each: (not each.is_target_gone, each.path in before, each.is_guess))
    code = [each for each in callers if not each.is_test or each.is_target_gone]
    lines = [_line(each, is_touched=each.path in before) for each in code[:_MOST_CALLERS]]
    if rest := code[_MOST_CALLERS:]:
        lines.append(f"{len(rest)} more in {named(list(dict.fromkeys(each.path for each in rest)))}.")
    if tests := [each.path for each in callers if each.is_test and not each.is_target_gone]:
        lines.append(f"Tests: {named(list(dict.fromkeys(tests)))}.")
    return lines


def _line(caller: Caller, *, is_touched: bool) -> str:
    remarks = ["in a changed file"] * is_touched + ["a guess by name"] * caller.is_guess
    return (
        f"{caller.path}:{caller.line}: {caller.name} {caller.relation} {caller.target}"
        + ", which is gone" * caller.is_target_gone
        + f" ({', '.join(remarks)})" * bool(remarks)
    )

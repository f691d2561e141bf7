"""What a reviewer should look at closely."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from remit.core import saved
from remit.core.paths import named
from remit.policy import sensitive_files
from remit.workspace.capture import Captured
from remit.workspace.checks.results import SuiteResult
from remit.workspace.checks.testcode import cases
from remit.workspace.checks.weakened import FileChange, is_test_path

_CAUSES = {
    "landlock": "They may need a service, a secret file, UDP, or a port that another program has taken.",
    "seatbelt": "They may need a loopback port, which `remit trust --port N` allows.",
}


def about_changes(changes: Sequence[FileChange], links: Sequence[str]) -> Iterator[str]:
    groups = defaultdict(list)
    for each in changes:
        for why in sensitive_files.reasons(each.path, each.old, each.new):
            groups[why.capitalize()].append(each.path)
    groups["Deletes"] = [each.path for each in changes if each.new is None]
    groups["Has binary content"] = [each.path for each in changes if each.new and b"\0" in each.new[:8000]]
    groups["Adds or changes a link"] = list(links)
    yield from (f"{what}: {named(paths)}." for what, paths in groups.items() if paths)
    if changes and not any(map(_changes_a_test, changes)):
        yield "No test was added or changed."


def _changes_a_test(change: FileChange) -> bool:
    """Rust keeps its unit tests beside the code."""
    if not change.path.endswith(".rs") or is_test_path(change.path):
        return is_test_path(change.path)
    texts = (saved.loose_text(content or b"") for content in (change.old, change.new))
    old, new = ({(case.name, case.body) for case in cases(change.path, text)} for text in texts)
    return bool(new - old)


def about_tests(before: Sequence[SuiteResult], tier: str) -> Iterator[str]:
    if not before:
        yield "Nothing was tested: remit found no test command. Give one with --verify."
    failed, passed = sum(each.fail_count for each in before), sum(each.pass_count for each in before)
    if failed > max(10, passed / 10):
        cause = _CAUSES.get(tier, "They may need a service or a secret file.")
        yield f"{failed} tests fail in the sandbox even on the base, so they prove nothing here. {cause}"


def about_capture(captured: Captured) -> Iterator[str]:
    groups = defaultdict(list)
    for path, why in captured.left_out.items():
        groups[why].append(path)
    yield from (f"Left out ({why}): {named(paths)}." for why, paths in sorted(groups.items()))
    if captured.unfiltered:
        yield f"Committed without the filter that .gitattributes names: {named(captured.unfiltered)}."

"""cargo test, with Rust's own harness."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block, counts

SIGN = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_BINARY = re.compile(r" +Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]{16}\)$")
_DOCS = re.compile(r" +Doc-tests (\S+)$")
_RESULT = re.compile(
    r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (ok|FAILED|ignored)\b"
)
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_LINE_NUMBER = re.compile(r" ?\(line \d+\)")


def arguments(given: Sequence[str]) -> list[str]:
    # Unasked, cargo gives up after the first test binary that fails.
    if "test" not in given[:2] or "--no-fail-fast" in given:
        return list(given)
    split = given.index("test") + 1
    return [*given[:split], "--no-fail-fast", *given[split:]]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str] | None:
    if "test" not in given[:2]:
        return None
    # A documentation test is named "src/lib.rs - item", and its filter may hold no space.
    filters = (name.split(")::", 1)[-1].rstrip(" -").rpartition(" ")[2] for name in names)
    return [*given, *([] if "--" in given else ["--"]), *dict.fromkeys(filters)]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("cargo test")
    target = ""
    running = gave_up = False
    named: set[str] = set()
    for index, line in enumerate(lines):
        if binary := _BINARY.match(line):
            target = f"{binary[2]} ({binary[1]})::"
        elif docs := _DOCS.match(line):
            target = f"{docs[1]} (doc)::"
        elif SIGN.match(line):
            if running:
                tally.unfinished()
            running = True
        elif line.startswith("test result: "):
            found = counts(line)
            tally.total_passed += found.get("passed", 0)
            tally.total_failed += found.get("failed", 0)
            tally.total_skipped += found.get("ignored", 0)
            running, tally.end = False, index
        elif result := _RESULT.match(line):
            name = target + _LINE_NUMBER.sub("", result[1])
            {"ok": tally.passed, "FAILED": tally.failed, "ignored": tally.skipped}[result[2]].append(name)
            named.add(name)
        elif output := _OUTPUT.match(line):
            name = target + _LINE_NUMBER.sub("", output[1])
            detail = block(lines, index + 1, lambda text: text == "failures:" or _OUTPUT.match(text))
            tally.details[name] = detail.strip("\n")
            if name not in named:  # with --quiet
                tally.failed.append(name)
        elif line.startswith("error: test failed, to rerun"):
            gave_up = True
        elif re.match(r"error: \d+ targets? failed", line):
            gave_up = False
        elif line.startswith("error: could not compile"):
            tally.stopped = line.removeprefix("error: ")[:100]
    if running:
        tally.unfinished()
    if gave_up:
        tally.failed_fast()
    return tally

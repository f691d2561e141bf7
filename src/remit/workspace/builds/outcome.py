"""What came of a build or of a run of the tests."""

from typing import Literal

from msgspec import Struct

from remit.core.errors import RemitError, UsageError

_ERRORS_IN_A_MESSAGE = 20


class Problem(Struct, frozen=True, kw_only=True):
    file: str | None = None  # from the workspace's root, if it lies inside
    line: int | None = None
    column: int | None = None
    severity: Literal["error", "warning"] = "error"
    message: str
    test: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(each) for each in (self.file, self.line, self.column) if each)
        return ": ".join(filter(None, (place, self.severity, self.test, self.message)))


class Counts(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class Unsigned(Struct, frozen=True):
    """A copy of an APK outside the sandbox. It has a throw-away signature, or none."""

    file: str
    name: str
    application_id: str
    variant: str
    module_folder: str


class Ran(Struct):
    """All its text is redacted."""

    ok: bool = True
    commands: list[str] = []
    problems: list[Problem] = []
    tests: Counts | None = None
    apks: list[Unsigned] = []
    output: str = ""
    notices: list[str] = []
    seconds: float = 0


def require_one_apk(ran: Ran, hint: str = "") -> None:
    if not ran.ok:
        errors = [str(each) for each in ran.problems if each.severity == "error"]
        raise RemitError("\n".join(["The build failed.", *errors[:_ERRORS_IN_A_MESSAGE]]), hint)
    if len(variants := sorted({each.variant for each in ran.apks})) > 1:
        raise UsageError(
            f"The app has several variants: {', '.join(variants)}.", "Choose one with --variant."
        )
    if len(ran.apks) > 1:
        raise RemitError(
            "The build makes one APK for each ABI or density.", "Set `universalApk true` in its splits."
        )

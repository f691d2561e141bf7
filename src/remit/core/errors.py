"""The failures that remit expects. Anything else is a bug."""

import errno
import os


class RemitError(Exception):
    """A failure that the user can act on: what happened, and what to do next."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class UsageError(RemitError):
    exit_status = 2


class Blocked(RemitError):
    """Work can go on once the user has acted. `reason` is a job's `reason` field."""

    exit_status = 3

    def __init__(
        self, reason: str, message: str, hint: str = "", *, retry_after: float | None = None
    ) -> None:
        super().__init__(message, hint)
        self.retry_after = retry_after  # seconds after which it is worth going on unasked
        self.reason = reason


class NotNow(RemitError):
    """It can't be done as things stand. A client tells the cases apart by `reason`."""

    def __init__(self, reason: str, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.reason = reason


class Failed(RemitError):
    """A job can't go on. `reason` is a job's `reason` field."""

    def __init__(self, reason: str, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.reason = reason


class ToolError(RemitError):
    """A tool call that went wrong or was refused. The model reads it and goes on."""


class Missing(ToolError):
    """The file or program doesn't exist."""


def explain(error: Exception) -> RemitError:
    if isinstance(error, RemitError):
        return error
    if isinstance(error, OSError) and error.errno:
        place = f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str | bytes) else ""
        problem = "The disk is full" if error.errno == errno.ENOSPC else error.strerror
        return RemitError(f"{problem}{place}.", "Mend that and run the command again.")
    if isinstance(error, UnicodeEncodeError):
        return UsageError("An argument, or the repository's path, is not UTF-8 text.")
    # Since Python 3.14 the JSON parsers take more depth than the code that reads their result.
    if isinstance(error, RecursionError):
        return RemitError("An input is nested too deeply.", "`remit --debug ...` shows where.")
    # The message of an unexpected error has not passed the redactor, so only its type is shown.
    return RemitError(
        f"Unexpected {type(error).__name__}.", "Run it again as `remit --debug ...` to see where."
    )

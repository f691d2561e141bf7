"""A worker's answer to a submission. It runs in a fork, with the submitter's environment."""

import os
from collections.abc import Mapping

import msgspec

from remit.core.errors import Blocked, explain
from remit.core.terminal import valid_unicode
from remit.jobs.queue.dispatch import HOME_VARIABLES, Answer
from remit.jobs.request import Request
from remit.jobs.submit import Submission
from remit.ledger.log import Ledger


def take_environment(environment: Mapping[str, str]) -> None:
    """The caller's, but for where remit's own files are."""
    home = {name: os.environ[name] for name in HOME_VARIABLES if name in os.environ}
    os.environ.clear()
    os.environ.update(
        {name: value for name, value in environment.items() if name not in HOME_VARIABLES} | home
    )


def answer_submission(request: Request, environment: Mapping[str, str]) -> bytes:
    take_environment(environment)
    try:
        Submission(request).record(Ledger())
    except Exception as caught:
        error = explain(caught)
        reason = error.reason if isinstance(error, Blocked) else ""
        message, hint = valid_unicode(error.message), valid_unicode(error.hint)
        return msgspec.json.encode(Answer(error.exit_status, reason, message, hint))
    return msgspec.json.encode(Answer())

"""A wait with no end in sight belongs where the user sees it and can stop it."""

import threading

from remit.core.errors import RemitError
from remit.policy.effects import Standing


def require_foreground(standing: Standing) -> None:
    """A chat gets ready in a thread that no Ctrl-C reaches. If that fails, its next turn does the work."""
    if standing.is_chat and threading.current_thread() is not threading.main_thread():
        raise RemitError("This can take long, so it waits for a turn.")

"""Deliver a short text to the desktop, or to an Apprise address. Each function raises if it can't."""

import html
import sys
from typing import TYPE_CHECKING

from remit.core import extras
from remit.core.errors import RemitError

if TYPE_CHECKING:
    from apprise import NotifyBase

SECONDS = 5.0
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def to_desktop(bus: str | None, title: str, body: str) -> None:
    if sys.platform == "darwin":
        import subprocess

        command = ["/usr/bin/osascript", "-e", _APPLESCRIPT, title, body]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS, check=True)
        return
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call  # type: ignore[import-untyped]
    from jeepney.io.blocking import open_dbus_connection  # type: ignore[import-untyped]
    from jeepney.wrappers import unwrap_msg  # type: ignore[import-untyped]

    name = "org.freedesktop.Notifications"
    service = DBusAddress("/org/freedesktop/Notifications", name, name)
    with open_dbus_connection(bus) as connection:

        def call(method: str, signature: str | None = None, *arguments: object) -> list[str]:
            message = new_method_call(service, method, signature, arguments)
            answer: list[str] = unwrap_msg(connection.send_and_get_reply(message, timeout=SECONDS))[0]
            return answer

        try:
            # A title is never markup. A body is, where the server says so.
            shown = html.escape(body, quote=False) if "body-markup" in call("GetCapabilities") else body
            call("Notify", "susssasa{sv}i", "remit", 0, "", title, shown, [], {}, -1)
        except DBusErrorResponse:
            raise RemitError("No notification service answers on D-Bus.") from None


def service_at(address: str) -> "NotifyBase":
    """Sends nothing. No error names the address, which holds a token."""
    extras.require("notify", "apprise")
    import apprise

    asset = apprise.AppriseAsset(
        app_id="remit",
        app_desc="remit",
        app_url="",
        image_url_mask="",
        async_mode=False,
        http_redirects=False,  # one would carry the text to a host that the user never named
        service_timeout=0,  # its own needs a thread pool, in which a slow server keeps the process alive
    )
    service = apprise.Apprise.instantiate(address, asset=asset)
    if service is None:
        raise RemitError("Apprise does not take this address.", "docs/work/queue.md has examples.")
    return service


def to_service(service: "NotifyBase", title: str, body: str, kind: str) -> None:
    """`kind` is success, warning, failure or info."""
    import apprise

    if not apprise.Apprise(service).notify(body, title, kind, body_format=apprise.NotifyFormat.TEXT):
        raise RemitError("The service refused it, or did not answer.")

import base64
import hashlib
import select
import socket

import pytest
from msgspec.structs import replace

from remit.core.errors import Blocked, RemitError, UsageError
from remit.gate import network, origins
from remit.gate.asking import Denied
from remit.ledger.jobs import open_approvals
from remit.policy.effects import Standing
from remit.qa.report.words import refusal_advice
from tests.support.sites import Site

pytestmark = pytest.mark.servers


def accept_socket(handler):
    key = handler.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    proof = base64.b64encode(hashlib.sha1(key.encode()).digest())
    head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n"
    handler.wfile.write(head % proof)
    handler.rfile.read(1)


def reaching(site, other):
    """A page that tries each way to `other`, and says when all have ended."""
    there = other.origin
    other.pages["/socket"] = accept_socket
    site.pages["/away"] = 302, {"Location": f"{there}/redirected"}, ""
    get = f"fetch('{there}/%s', {{mode: 'no-cors'}}).catch(() => 0)"
    site.pages["/worker.js"] = get % "worker" + ".then(() => postMessage(0))"
    site.pages["/service.js"] = f"oninstall = (e) => e.waitUntil({get % 'service'})"
    return f"""<link rel=preconnect href={there}><script>
      const ended = (it) => new Promise((done) => it.onload = it.onerror = it.onmessage = it.onopen = done);
      const added = (tag, given) =>
        document.head.appendChild(Object.assign(document.createElement(tag), given));
      navigator.sendBeacon('{there}/beacon');
      navigator.serviceWorker.register('/service.js');
      Promise.all([
        {get % "fetch"}, fetch('/away', {{mode: 'no-cors'}}).catch(() => 0), navigator.serviceWorker.ready,
        ended(new Worker('/worker.js')), ended(new WebSocket('{there.replace("http", "ws")}/socket')),
        ended(added('link', {{rel: 'prefetch', href: '{there}/prefetch'}})),
        ended(added('img', {{src: '{there}/image'}})), ended(added('iframe', {{src: '{there}/frame'}})),
      ]).then(() => document.body.append('Ended'));
    </script><body>"""


def test_an_origin_that_was_not_agreed_to_gets_no_connection_and_is_named(play, site, other, studio):
    flow = play(reaching(site, other), "- assertVisible: Ended")

    assert other.connections == 0
    assert other.origin in flow.refused
    assert f"remit trust --origin {other.origin}" in (studio.folder / "report.html").read_text()
    assert refusal_advice(replace(flow, refused=("http://a", "http://[::1]:1")))[1] == (
        "remit trust --origin http://a --origin 'http://[::1]:1'"
    )
    refusals = [facts for _, facts in studio.on_record() if facts.get("status") == "refused"]
    assert {"host": "localhost", "port": other.server_port} in [each["arguments"] for each in refusals]


def test_once_it_is_allowed_each_way_arrives(play, site, other, allow):
    allow(other.origin)
    flow = play(reaching(site, other), "- assertVisible: Ended")

    ways = {"fetch", "redirected", "service", "worker", "socket", "prefetch", "image", "frame"}
    assert ways <= {each.split()[1][1:] for each in other.requests}
    assert flow.refused == ()


def test_webrtc_sends_nothing(play, other):
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        page = f"""<body><script>
          const peer = new RTCPeerConnection({{iceServers: [
            {{urls: 'stun:127.0.0.1:{stun.getsockname()[1]}'}},
            {{urls: 'turn:127.0.0.1:{other.server_port}?transport=tcp', username: 'a', credential: 'b'}}]}});
          peer.onicecandidate = (e) => e.candidate || document.body.append('Gathered');
          peer.createDataChannel('a');
          peer.setLocalDescription();
        </script>"""
        play(page, "- assertVisible: {text: Gathered, optional: true}")

        assert not select.select([stun], [], [], 0)[0]
    assert other.connections == 0


def test_a_form_is_not_told_to_the_browsers_maker(play):
    fields = "".join(f"<input name={each}>" for each in ("name", "email", "address", "city", "zip"))
    flow = play(f"<form>{fields}<input type=password><button>Go</button></form>", "- tapOn: Go\n- tapOn: Go")

    assert flow.refused == ()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_launch_that_is_redirected_elsewhere_fails_with_advice(play, other, scheme):
    there = other.origin.replace("http", scheme)
    flow = play((302, {"Location": there}, ""), expect="failed")

    assert f"remit trust --origin {there}" in flow.message
    assert other.connections == 0


def test_a_server_that_is_down_is_said_to_be(play):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"

        assert f"Nothing answers at {url}" in play("", url=url, expect="failed").message


def test_an_https_origin_is_not_spoken_to_in_plain_text(play, other, allow):
    allow(other.origin.replace("http", "https"))
    play((302, {"Location": other.origin}, ""), expect="failed")

    assert other.connections == 0


def test_a_name_that_leads_into_this_machine_needs_its_address_allowed(play, allow, monkeypatch):
    monkeypatch.setattr(network.Connections.__init__, "__defaults__", (lambda _: ["127.0.0.1"],))
    with Site("shop.test") as named:
        named.pages["/"], address = "Shop", f"http://127.0.0.1:{named.server_port}"
        assert f"--origin {address}" in play("", url=named.origin, expect="failed").message
        assert named.connections == 0

        allow(address)
        play("", "- assertVisible: Shop", url=named.origin)


def test_a_subdomain_of_localhost_is_an_origin_of_its_own(play):
    with Site("shop.localhost") as named:
        plain = f"http://localhost:{named.server_port}"
        named.pages["/"] = f"<body><img src={plain}/logo onerror=\"document.body.append('Ended')\">"

        assert play("", "- assertVisible: Ended", url=named.origin).refused == (plain,)


def test_a_flows_own_origin_asks_unless_it_is_remembered(play, site, studio, allow):
    studio.answer = False
    with pytest.raises(Denied):
        play("Up")
    studio.answer = None
    with pytest.raises(Blocked, match=f"remit trust --origin {site.origin}"):
        play("Up")
    assert site.connections == 0

    allow(f" {site.origin.upper()}/path ")
    play("Up")
    assert not open_approvals(studio.ledger)


def test_a_link_that_a_script_makes_asks_when_it_is_opened(play, other, studio):
    other.pages["/"] = "There"
    play("Up", f"- evalScript: ${{output.to = '{other.origin}'}}\n- openLink: ${{output.to}}")

    assert studio.asked[-1] == [("network", f"browse {other.origin}")]


def test_only_web_addresses_are_opened(play, studio):
    file = studio.write("notes.html", "Private")

    assert "not an http or https address" in play("Up", f"- openLink: file://{file}", expect="error").message


def test_a_local_only_job_reaches_nothing_even_if_it_is_remembered(play, site, studio, allow):
    allow(site.origin)
    studio.standing, studio.job = Standing(local_only=True), "job-1"

    with pytest.raises(RemitError, match="local_only"):
        play("Up")
    assert site.connections == 0


def test_a_local_only_workspace_reaches_only_this_machine(play, studio, allow, monkeypatch):
    monkeypatch.setattr(network.Connections.__init__, "__defaults__", (lambda _: ["127.0.0.1"],))
    with Site("shop.test") as named:
        allow(named.origin, f"http://127.0.0.1:{named.server_port}")
        studio.standing = Standing(local_only=True)

        assert "local_only" in play((302, {"Location": named.origin}, ""), expect="failed").message
        assert named.connections == 0


@pytest.mark.parametrize(
    "text", ["*.shop.test", "https://*.shop.test", "localhost:3000", "http://a:b@shop.test"]
)
def test_what_is_no_origin_is_not_remembered(text):
    with pytest.raises(UsageError):
        origins.terms([text])

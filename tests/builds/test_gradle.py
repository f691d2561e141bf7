"""One app's day with real Gradle in the sandbox. A daemon is slow to start, so this is one story."""

import json
import re
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.builds.projects import APP, CART, install_sdk, need_android_tools, owner_of, signer_of
from tests.support.programs import need
from tests.support.world import until

pytestmark = pytest.mark.servers


def test_an_app_is_built_mended_and_tested(world):
    need("gradle")
    need_android_tools()
    sdk = install_sdk(world.home / "outils Android é")
    world.commit(APP)
    escaped = str(sdk).replace("é", "\\u00e9")
    world.write(
        {"local.properties": f"sdk.dir={escaped}\r\nmaps.key=abc\r\n", "app/google-services.json": "{}"}
    )
    assert "google-services.json" in world.remit("trust", "--yes").stderr
    before = world.fingerprint()

    def remit(*arguments, status):
        done = world.remit(*arguments, "--json")
        assert done.returncode == status, done.stderr + done.stdout
        report = json.loads(done.stdout)
        with open(report["log"]) as log:
            return report, log.read()

    def places(report):
        return [(each["file"], each["line"], each["message"]) for each in report["problems"]]

    first, log = remit("build", status=0)
    [apk] = first["apks"]
    assert (apk["application_id"], apk["variant"]) == ("com.example.shop", "debug")
    assert signer_of(apk["path"]) == owner_of(world.home / ".android/debug.keystore")
    assert "local: [sdk.dir], services: true" in log
    after = world.fingerprint()
    assert {path: each for path, each in after.items() if not path.startswith(".remit")} == before

    _, again = remit("build", status=0)
    assert ":app:compileJava UP-TO-DATE" in again and ":app:assembleDebug UP-TO-DATE" in again
    assert re.findall("daemon: .*", again) == re.findall("daemon: .+", log)

    world.write({CART: APP[CART].replace("2", "missing")})
    broken, _ = remit("build", status=1)
    assert places(broken) == [(CART, 3, "cannot find symbol\nsymbol: variable missing\nlocation: class Cart")]
    assert not broken["apks"]

    world.write(
        {CART: APP[CART], "app/build.gradle": APP["app/build.gradle"].replace("\n", "\nnoSuch()\n", 1)}
    )
    [(file, line, message)] = places(remit("build", status=1)[0])
    assert (file, line) == ("app/build.gradle", 2) and "Could not find method noSuch()" in message

    world.write({"app/build.gradle": APP["app/build.gradle"]})
    failed, _ = remit("test", status=1)
    assert failed["tests"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert places(failed) == [
        ("app/src/test/java/shop/CartTest.java", 4, "java.lang.AssertionError: expected:<3> but was:<2>")
    ]

    world.write({CART: APP[CART].replace("2", "3")})
    assert remit("test", status=0)[0]["tests"]["passed"] == 2

    assert world.remit("build", "--stop").returncode == 0
    until(lambda: not world.processes())


def test_a_download_asks_and_the_users_own_downloads_serve_without_namespaces(make_world):
    need("gradle")
    world = make_world("--no-namespaces")
    for name in ("theirs", "ours"):
        pom = f"<project><groupId>g</groupId><artifactId>{name}</artifactId><version>1</version></project>"
        world.write(
            {f"g/{name}/1/{name}-1.pom": pom, f"g/{name}/1/{name}-1.jar": "jar"}, world.folder / "served"
        )
    handler = partial(SimpleHTTPRequestHandler, directory=world.folder / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        script = f"""repositories {{ maven {{ url = 'http://{host}'; allowInsecureProtocol = true }} }}
configurations {{ libs }}
dependencies {{ libs 'g:theirs:1' }}
tasks.register('assemble') {{ doLast {{ println configurations.libs*.name }} }}
"""
        world.commit({"build.gradle": script, "gradle.properties": APP["gradle.properties"]})
        outside = ["gradle", "--no-daemon", "-g", world.home / ".gradle", "assemble"]
        subprocess.run(outside, cwd=world.repo, env=world.env, check=True, capture_output=True)
        world.remit("trust", "--yes")
        done = world.remit("build")
        assert "[theirs-1.jar]" in done.stderr, done.stderr

        world.write({"build.gradle": script.replace("theirs", "ours")})
        assert world.remit("build").returncode == 3
        [waiting] = json.loads(world.remit("approvals", "--json").stdout)
        assert waiting["category"] == "network"
        world.remit("approve", waiting["id"], "--host", host)
        done = world.remit("build")
        assert "[ours-1.jar]" in done.stderr, done.stderr
        server.shutdown()
    assert world.remit("build").returncode == 0

"""`remit build` and `remit test` as a user runs them, on projects that need no JVM to build."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from remit.core.effects import RunCommand, WriteFile
from remit.core.errors import RemitError
from remit.jobs.builds.checkout import build_apk
from remit.jobs.builds.in_job import build_apk_in
from remit.jobs.doctor.stage import Stage
from remit.policy.signing import new_key_arguments
from tests.builds.projects import (
    install_sdk,
    need_android_tools,
    owner_of,
    scripted_app,
    signer_of,
    small_apk,
)
from tests.support.model_server import call, say
from tests.support.programs import need
from tests.support.world import until

OWN_DEBUG_KEY = """plugins { id 'com.android.application' }
android { signingConfigs {
    release { storeFile file('release.jks') }
    debug {
        storeFile file('debug.keystore')
        storePassword 'android'
    }
} }
"""


def trusted(world, files):
    world.commit(files)
    assert world.remit("trust", "--yes").returncode == 0


def report(world, *arguments, status=0, **options):
    done = world.remit(arguments[0], "--json", *arguments[1:], **options)
    assert done.returncode == status, done.stderr + done.stdout
    return json.loads(done.stdout)


def log_of(world, *arguments, **options):
    return Path(report(world, *arguments, **options)["log"]).read_text()


@pytest.fixture(scope="module")
def apk(tmp_path_factory):
    need_android_tools()
    return small_apk(tmp_path_factory.mktemp("apk"))


def test_nothing_is_built_or_tested_without_trust(world):
    world.commit({"Makefile": "all test:\n\ttrue\n"})

    for command in ("build", "test"):
        done = world.remit(command)
        assert (done.returncode, "remit trust" in done.stderr) == (3, True)
    assert not world.history() and not (world.repo / ".remit").exists()


def test_a_build_sees_the_working_files_and_no_secret_and_changes_none(world):
    need("make")
    makefile = "all:\n\t@cat *.txt; ls -A; echo spoilt > kept.txt\n"
    trusted(world, {"Makefile": makefile, "kept.txt": "kept\n", "edited.txt": "old\n", "gone.txt": "gone\n"})
    world.write({"edited.txt": "edited\n", "new.txt": "new\n", "app.keystore": "k", ".env": "A=1"})
    (world.repo / "gone.txt").unlink()

    done = world.remit("build")

    assert done.stderr.startswith(f"This runs the build logic of {world.repo} in the sandbox.")
    assert "edited\nkept\nnew\n" in done.stderr and "It changed kept.txt in the sandbox" in done.stderr
    assert not any(name in done.stderr for name in ("keystore", ".env", "gone"))
    assert (world.repo / "kept.txt").read_text() == "kept\n"
    assert log_of(world, "build").startswith("edited\nkept\nnew\n")
    assert [(each["action"], each["category"]) for each in world.history()][-1] == ("build", "build-test")


def test_make_rebuilds_after_an_edit_is_taken_back_and_not_otherwise(world):
    need("make")
    trusted(world, {"Makefile": "out: in\n\t@cat in; cp in out\n", "in": "first\n"})
    world.write({"in": "second\n"})

    assert log_of(world, "build") == "second\n"
    assert "up to date" in log_of(world, "build")
    world.write({"in": "first\n"})
    assert log_of(world, "build") == "first\n"
    world.remit("gc")
    assert list(world.remit_home.glob("cache/builds/*/tree"))
    world.remit("build", "--stop")
    world.remit("gc")
    assert not list(world.remit_home.glob("cache/builds/*/"))


def test_a_failed_python_test_in_a_folder_without_commits_is_placed_and_redacted(world):
    secret = "b7c1" * 3 + "9f2e40d6a85b"
    source = f"import pytest\n\n\ndef test_a():\n    assert '{secret}' == ''\n\n\ndef test_b():\n    pass\n"
    world.write({"test_a.py": source, ".env": f"API_TOKEN={secret}\n"})
    world.remit("trust", "--yes")

    failed = report(world, "test", status=1)

    [problem] = failed["problems"]
    assert (problem["file"], problem["line"], problem["test"]) == ("test_a.py", 5, "test_a.py::test_a")
    assert secret not in json.dumps(failed) + Path(failed["log"]).read_text()
    assert report(world, "test", "--", "-k", "test_b")["tests"] == {"passed": 1, "failed": 0, "skipped": 0}


def test_a_build_ends_with_its_caller_and_at_its_timeout(world):
    trusted(world, {"settings.gradle": "", "gradlew": "#!/bin/sh\nsetsid sleep 777 &\nsleep 777\n"})

    with world.start("build") as process:
        until(lambda: len(world.processes()) >= 5)
        process.send_signal(signal.SIGKILL)
    until(lambda: not world.processes())

    world.settings(verify_timeout=1)
    assert "stopped at its limit of 1 s" in report(world, "build", status=1)["problems"][0]["message"]


def test_output_shows_while_the_build_runs_and_revoking_trust_ends_it(world):
    secret = "b7c1" * 3 + "9f2e40d6a85b"
    trusted(world, {"settings.gradle": "", "gradlew": f"#!/bin/sh\necho 'using {secret}'\nsleep 777\n"})
    world.write({".env": f"API_TOKEN={secret}\n"})

    with world.start("build") as process:
        assert "build logic" in process.stderr.readline()
        assert process.stderr.readline().startswith("using [REDACTED:")
        world.remit("trust", "--revoke")
        assert (process.wait(), "remit trust" in process.stderr.read()) == (3, True)
    until(lambda: not world.processes())


@pytest.mark.parametrize("cause", ["trust", "cache"])
def test_a_daemon_ends_with_the_workspaces_trust_or_cache(world, cause):
    trusted(world, {"settings.gradle": "", "gradlew": "#!/bin/sh\nsetsid sleep 777 &\necho loud\n"})
    assert "loud" not in world.remit("build", "--quiet").stderr
    assert world.processes()

    if cause == "trust":
        world.remit("trust", "--revoke")
    else:
        shutil.move(world.remit_home / "cache/builds", world.folder / "removed")

    until(lambda: not world.processes())


def test_the_sandbox_outlasts_a_file_written_as_it_was_but_not_a_new_sdk(world):
    script = '#!/bin/sh\necho same > kept.txt; echo "sdk: $ANDROID_HOME"; echo . >> ~/runs; wc -l < ~/runs\n'
    trusted(world, {"settings.gradle": "", "gradlew": script, "kept.txt": "same\n"})

    assert "It changed" not in world.remit("build").stderr
    assert log_of(world, "build").split() == ["sdk:", "2"]
    world.write({"Android/Sdk/platforms/android-34/android.jar": ""}, world.home)
    assert log_of(world, "build").split() == ["sdk:", f"{world.home}/Android/Sdk", "1"]


def test_gradles_products_and_downloads_outlast_a_commit_and_not_clean(world):
    places = 'build/made "$GRADLE_USER_HOME/fetched"'
    script = f"#!/bin/sh\nmkdir -p build; echo . | tee -a {places} > /dev/null; cat {places} | wc -l\n"
    trusted(world, {"settings.gradle": "", "gradlew": script, ".gitignore": "build/\n"})
    report(world, "build")

    world.commit({"a.txt": "a"})

    assert log_of(world, "build").strip() == "4"
    assert log_of(world, "build", "--clean").strip() == "2"


def test_the_users_own_arguments_are_judged_by_the_rules(world):
    trusted(world, {"settings.gradle": "", "gradlew": '#!/bin/sh\necho "$@"\n'})

    assert world.remit("build", "--", "publish").returncode == 3
    [waiting] = json.loads(world.remit("approvals", "--json").stdout)
    assert waiting["category"] == "destructive"
    world.remit("build", "--stop")
    world.remit("approve", waiting["id"])
    assert "publish" in log_of(world, "build", "--", "publish")
    assert world.remit("build", "--", "publish").returncode == 3


@pytest.mark.servers
def test_a_release_key_signs_only_with_an_approval_each_time(world, apk):
    trusted(world, scripted_app(apk, ["release"]))
    keystore, password = world.home / "upload.jks", "horse-" + "battery-91"
    making = [password if each == "android" else each for each in new_key_arguments(str(keystore))]
    subprocess.run(["keytool", *making], check=True, capture_output=True)
    arguments = ("build", "--variant", "release", "--keystore", keystore)
    env = {"REMIT_KEYSTORE_PASSWORD": password}

    assert world.remit(*arguments, env=env).returncode == 3
    assert not list(world.repo.glob(".remit/builds/*.apk"))
    [waiting] = json.loads(world.remit("approvals", "--json").stdout)
    assert waiting["category"] == "destructive" and "upload.jks" in waiting["summary"]
    world.remit("approve", waiting["id"])
    [signed] = report(world, *arguments, env=env)["apks"]

    assert signer_of(signed["path"]) == owner_of(keystore, password)
    assert world.remit(*arguments, env=env).returncode == 3
    assert password not in json.dumps(world.history())


@pytest.mark.servers
def test_a_projects_own_debug_key_signs_and_stays_outside_the_sandbox(world, apk):
    files = scripted_app(apk, ["debug"]) | {"app/build.gradle": OWN_DEBUG_KEY}
    keystore = world.folder / "made"
    subprocess.run(["keytool", *new_key_arguments(str(keystore))], check=True, capture_output=True)
    files["gradlew"] += "test ! -e app/debug.keystore\n"
    trusted(world, files | {"app/debug.keystore": keystore.read_bytes()})

    [signed] = report(world, "build")["apks"]
    report(world, "build")

    assert signer_of(signed["path"]) == owner_of(keystore)
    assert [each["category"] for each in world.history() if each["action"] == "sign"] == ["build-test"]
    assert not (world.home / ".android").exists()

    world.write(
        {"gradlew": files["gradlew"] + 'ln -sf "$HOME/.gitconfig" app/build/outputs/apk/debug/app.apk\n'}
    )
    assert "no plain file" in world.remit("build").stderr


def test_a_job_gets_the_sdks_path_alone_and_google_services_only_by_consent(world):
    need_android_tools()
    sdk = install_sdk(world.home / "Android/Sdk")
    ignored = "local.properties\ngoogle-services.json\n"
    trusted(world, {"settings.gradle": "", "app/build.gradle": "", ".gitignore": ignored})
    world.write({"local.properties": "maps=1\n", "app/google-services.json": '{"project_id": "shop"}'})
    world.write({"gradlew": "#!/bin/sh\ncat local.properties app/google-services.json\n"})

    refused = world.remit("build").stderr
    assert "app/google-services.json is not in the sandbox" in refused and "project_id" not in refused

    looking = call("run", argv=["cat", "local.properties", "app/google-services.json"])
    job = world.job([looking, call("write", path="a.txt", content="a"), say("Done.")])
    assert f'sdk.dir={sdk}\n{{"project_id": "shop"}}' in job.results[0]
    assert world.changed(job) == {"a.txt": "A"}


@pytest.mark.servers
def test_a_flutter_app_is_built_by_its_sdk_which_may_write_its_own_cache(world, apk):
    """The SDK is a stand-in, which lays files out as Flutter's Gradle plugin does."""
    app = scripted_app(apk, ["freeDebug"])
    steps = app.pop("gradlew").replace("app/build/", "build/app/").replace("echo '>", ": '>")
    sdk = world.home / "flutter"
    world.write({"bin/flutter": f"{steps}touch '{sdk}/bin/cache/lockfile'\n", "bin/cache/a": ""}, sdk)
    world.env["PATH"] += f":{sdk}/bin"
    pubspec = "dependencies:\n  flutter:\n    sdk: flutter\nflutter:\n  default-flavor: free\n"
    trusted(world, app | {"pubspec.yaml": pubspec, "android/app/build.gradle": ""})

    built = report(world, "build")

    assert built["commands"][1].startswith("flutter build apk --debug --flavor free ")
    assert [Path(each["path"]).name for each in built["apks"]] == ["app-freeDebug.apk"]
    assert not (sdk / "bin/cache/lockfile").exists()


@pytest.fixture
def here(world, monkeypatch):
    """This process stands in the world."""
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    for name in ("ANDROID_USER_HOME", "ANDROID_PREFS_ROOT", "ANDROID_SDK_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return world


@pytest.mark.servers
def test_one_apk_is_chosen_and_never_one_that_an_earlier_build_left(here, apk):
    trusted(here, scripted_app(apk, ["debug"]))
    assert build_apk(here.repo).variant == "debug"

    here.write(scripted_app(apk, ["freeDebug"]))
    assert build_apk(here.repo).path == here.repo / ".remit/builds/app-freeDebug.apk"

    here.write(scripted_app(apk, ["freeDebug", "paidDebug"]))
    with pytest.raises(RemitError, match="several variants: freeDebug, paidDebug"):
        build_apk(here.repo)
    here.write({"gradlew": "#!/bin/sh\necho 'app/A.java:3: error: no'; exit 1"})
    with pytest.raises(RemitError, match=r"app/A\.java:3: error: no"):
        build_apk(here.repo)


@pytest.mark.servers
def test_an_apk_is_built_from_a_jobs_own_work(here, apk):
    with ExitStack() as stack:
        stage = Stage(stack, here.remit_home / "stage", None)
        stage.tree.stop()
        stage.sources.host.env["PATH"] = os.defpath
        stage.tree.start()
        for path, content in scripted_app(apk).items():
            data = content if isinstance(content, bytes) else content.encode()
            stage.gate.perform(WriteFile(path, data), stage.tree)
        stage.gate.perform(RunCommand(("/bin/chmod", "+x", "gradlew")), stage.tree)

        built = build_apk_in(stage.gate, stage.tree, here.folder / "out")

        assert not (stage.checkout / ".remit").exists()
        stage.gate.perform(WriteFile("gradlew", b"#!/bin/sh\n"), stage.tree)
        with pytest.raises(RemitError, match="left no APK"):
            build_apk_in(stage.gate, stage.tree, here.folder / "out")
    assert built.application_id == "com.example.shop"
    assert signer_of(built.path) == owner_of(here.home / ".android/debug.keystore")

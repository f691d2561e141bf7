"""The files that an Android build needs and that no commit has."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from glob import escape, glob
from pathlib import Path

from remit.effects.search_path import android_sdks
from remit.workspace.repository import Commit

GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
GRADLE_SCRIPTS = ("build.gradle", "build.gradle.kts")
_USUAL_ROOTS = ("", "android/")
_SERVICES, _GRANT = "google-services.json", "google-services "
_LARGEST = 1 << 20


def find_sdk(checkout: Path, env: Mapping[str, str]) -> str:
    """In the order of Android's Gradle plugin. It must hold a platform, since the sandbox gets to see it."""
    places = [
        *(place for root in _USUAL_ROOTS for place in _named_sdk(checkout, f"{root}local.properties")),
        *android_sdks(env),
    ]
    real = (os.path.realpath(each) for each in places if os.path.isabs(each) and os.path.isdir(each))
    return next((each for each in real if glob(f"{escape(each)}/platforms/*/android.jar")), "")


def local_properties(base: Commit, sdk: str) -> dict[str, bytes]:
    """One for each Gradle build. The user's own may hold keys, so it has the SDK's path alone."""
    root = base.repository.root
    usual = [each + name for each in _USUAL_ROOTS for name in GRADLE_SETTINGS]
    settings = [*_named(base.files, GRADLE_SETTINGS), *(each for each in usual if (root / each).exists())]
    paths = {posixpath.join(posixpath.dirname(each), "local.properties") for each in settings}
    content = f"sdk.dir={_escaped(sdk)}\n".encode()
    return {path: content for path in paths if path in base.secret_files or base.has_room_for(path)}


def services_terms(base: Commit) -> dict[str, str]:
    """The consent that each uncommitted google-services.json needs, with what it means."""
    root = base.repository.root
    modules = {
        "app",
        "android/app",
        *(posixpath.dirname(each) for each in _named(base.files, GRADLE_SCRIPTS)),
    }
    found = {
        posixpath.join(module, path)
        for module in modules
        for pattern in (_SERVICES, f"src/*/{_SERVICES}", f"src/*/*/{_SERVICES}")
        for path in glob(pattern, root_dir=root / module)
    }
    return {
        _GRANT + path: f"Let builds and commands read {path}, which names your Firebase project and its "
        "API key. A model can read it too, with the key redacted."
        for path in sorted(found)
        if base.has_room_for(path) and _read(root, path)
    }


def agreed_services(base: Commit, granted: Iterable[str]) -> dict[str, bytes]:
    paths = [each.removeprefix(_GRANT) for each in granted if each.startswith(_GRANT)]
    root = base.repository.root
    return {path: data for path in paths if base.has_room_for(path) and (data := _read(root, path))}


def _named(paths: Iterable[str], names: tuple[str, ...]) -> list[str]:
    return [path for path in paths if path.endswith(names) and posixpath.basename(path) in names]


def _read(root: Path, path: str) -> bytes:
    """Nothing if a link leads to it: that could be any file of the user's."""
    file = root / path
    is_plain = os.path.isfile(file) and file.resolve() == file and os.access(file, os.R_OK)
    return file.read_bytes() if is_plain and file.stat().st_size <= _LARGEST else b""


def _named_sdk(checkout: Path, path: str) -> Iterator[str]:
    text = _read(checkout, path).decode("utf-8-sig", "replace")
    for value in re.findall(r"^[ \t]*sdk\.dir[ \t]*[=:][ \t]*(.*\S)", text, re.MULTILINE)[-1:]:
        yield (
            re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", lambda each: each[2] or chr(int(each[1], 16)), value)
            .encode("utf-16", "surrogatepass")
            .decode("utf-16", "replace")
        )


def _escaped(value: str) -> str:
    """Java reads a properties file as Latin-1, with escapes of UTF-16."""

    def units(found: re.Match[str]) -> str:
        return "\\u" + found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return re.sub(r"[^ -\[\]-~]", units, value)

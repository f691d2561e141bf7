"""apksigner and keytool, outside the sandbox, where the keystores are. No repository can choose them."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from remit.core.errors import RemitError
from remit.core.terminal import one_line
from remit.effects.search_path import android_sdks, outside_repository

_SECONDS = 300
_INHERITED = ("HOME", "JAVA_HOME", "LANG", "LC_ALL", "TMPDIR")


def sign(root: Path, apk: Path, signed: Path, keystore: Path, alias: str, passwords: tuple[str, str]) -> None:
    """The store's and the key's passwords go in variables: any user can read a process's arguments."""
    arguments = ["sign", "--ks", str(keystore), *(("--ks-key-alias", alias) if alias else ())]
    arguments += ["--ks-pass", "env:STORE_PASSWORD", "--key-pass", "env:KEY_PASSWORD"]
    arguments += ["--v4-signing-enabled", "false", "--out", str(signed), str(apk)]
    _run(root, "apksigner", arguments, {"STORE_PASSWORD": passwords[0], "KEY_PASSWORD": passwords[1]})


def keytool(root: Path, arguments: Sequence[str]) -> None:
    _run(root, "keytool", arguments, {})


def _run(root: Path, name: str, arguments: Sequence[str], variables: Mapping[str, str]) -> None:
    versions = [each for sdk in android_sdks(os.environ)[:1] for each in Path(sdk).glob("build-tools/*")]
    versions.sort(key=lambda each: [*map(int, re.findall(r"\d+", each.name))], reverse=True)
    java = [f"{home}/bin"] if (home := os.environ.get("JAVA_HOME")) else []
    path = outside_repository(":".join([*java, *map(str, versions), os.environ.get("PATH", "")]), root)
    if not (program := shutil.which(name, path=path)):
        hint = "Install the SDK's build-tools and a JDK, or set ANDROID_HOME and JAVA_HOME."
        raise RemitError(f"{name} is neither in the Android SDK, the JDK nor on PATH.", hint)
    env = {each: os.environ[each] for each in _INHERITED if each in os.environ} | {"PATH": path, **variables}
    try:
        done = subprocess.run(
            [program, *arguments],
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise RemitError(f"{name} took over {_SECONDS} seconds, and was stopped.") from None
    if done.returncode:
        said = [
            line for line in done.stdout.decode(errors="replace").splitlines() if not line.startswith("\t")
        ]
        raise RemitError(f"{name} failed: {one_line(' '.join(said), 300)}")

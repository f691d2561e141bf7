"""Give an APK from the sandbox, where no keystore is, the signature that the user's own build would have."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from remit.core.errors import RemitError
from remit.effects import files, signing
from remit.gate.asking import AskingGate
from remit.policy.signing import (
    DEBUG_ALIAS,
    DEBUG_PASSWORD,
    MakeDebugKey,
    SignApk,
    new_key_arguments,
    verdict,
)
from remit.workspace.builds.android_files import GRADLE_SCRIPTS
from remit.workspace.builds.outcome import Unsigned

_COMMENT = re.compile(r"^[ \t]*//.*|/\*(?:[^*]|\*(?!/)){0,20000}+\*/", re.MULTILINE)
_BLOCK = r"(?:[^{}]|\$?\{[^{}]*+\})*+"
_DEBUG_CONFIG = re.compile(
    rf"""signingConfigs\s*\{{(?:[^{{}}]|\{{{_BLOCK}\}})*?(?:\bdebug|\(["']debug["']\))\s*\{{({_BLOCK})\}}"""
)


class Key(NamedTuple):
    keystore: Path
    alias: str  # empty for the keystore's only key
    passwords: Callable[[], tuple[str, str]]  # the store's and the key's, asked for once the user agrees
    is_debug: bool = False


class Apk(NamedTuple):
    path: Path  # outside the sandbox, and signed
    application_id: str
    variant: str
    keystore: Path


def _debug_key(root: Path, module_folder: str, notice: Callable[[str], None]) -> Key:
    """The module's own, as React Native's has one, else the user's.

    It goes by the checkout's script, and never by one that a job wrote.
    """
    scripts = [each for name in GRADLE_SCRIPTS if (each := root / module_folder / name).is_file()]
    text = _COMMENT.sub("", scripts[0].read_text("utf-8-sig", "replace")) if scripts else ""
    config = found[1] if (found := _DEBUG_CONFIG.search(text)) else ""

    def literal(name: str) -> str:
        given = re.search(rf"""\b{name}\b[\s=(]*(?:(?:\w+\.)?file\()?["']([^"'$\n]+)["']""", config)
        return given[1] if given else ""

    if "storeFile" in config:
        beside = (
            (root / module_folder).parent
            if re.search(r"storeFile[\s=(]*rootProject\.", config)
            else root / module_folder
        )
        keystore = (beside / literal("storeFile")).resolve()
        passwords = literal("storePassword") or DEBUG_PASSWORD, literal("keyPassword") or DEBUG_PASSWORD
        if keystore.is_file() and keystore.is_relative_to(root):
            alias = literal("keyAlias") or DEBUG_ALIAS
            is_debug = (alias.lower(), *passwords) == (DEBUG_ALIAS, DEBUG_PASSWORD, DEBUG_PASSWORD)
            return Key(keystore, alias, lambda: passwords, is_debug)
        notice("The debug keystore that the build script names can't be found, so your own debug key signs.")
    return Key(_users_keystore(), DEBUG_ALIAS, lambda: (DEBUG_PASSWORD, DEBUG_PASSWORD), is_debug=True)


def sign_all(
    gate: AskingGate, apks: Sequence[Unsigned], key: Key | None, into: Path, notice: Callable[[str], None]
) -> list[Apk]:
    """With no `key`, the debug key signs."""
    key = key or _debug_key(gate.root, apks[0].module_folder, notice)
    if key.is_debug and not key.keystore.exists():
        making = MakeDebugKey(str(key.keystore))
        gate.act(making, verdict(making), lambda: _make(gate.root, key.keystore))
    effects = [
        SignApk(each.name, _digest(Path(each.file)), str(key.keystore), key.alias, key.is_debug)
        for each in apks
    ]
    gate.agree([(each, verdict(each)) for each in effects])
    return [
        Apk(_sign(gate, effect, apk, key, into), apk.application_id, apk.variant, key.keystore)
        for effect, apk in zip(effects, apks, strict=True)
    ]


def _sign(gate: AskingGate, effect: SignApk, apk: Unsigned, key: Key, into: Path) -> Path:
    """A debug signature is made only if the APK or the key has changed."""
    signed, stamp = into / apk.name, into / f".{apk.name}.signed"

    def state() -> bytes:
        return f"{effect.sha256} {_digest(key.keystore)} {_digest(signed)}".encode()

    def perform() -> None:
        with tempfile.TemporaryDirectory(dir=into) as scratch:
            signing.sign(
                gate.root,
                Path(apk.file),
                draft := Path(scratch, apk.name),
                key.keystore,
                key.alias,
                key.passwords(),
            )
            draft.replace(signed)

    if not (key.is_debug and signed.is_file() and stamp.is_file() and stamp.read_bytes() == state()):
        try:
            gate.act(effect, verdict(effect), perform)
        except RemitError as error:
            error.message = gate.record.redact(error.message)
            raise
        files.write_whole(stamp, state())
    return signed


def _users_keystore() -> Path:
    """Where Android's tools look, in their order."""
    env = os.environ
    parents = [env.get(name) for name in ("ANDROID_PREFS_ROOT", "ANDROID_SDK_HOME")]
    chosen = env.get("ANDROID_USER_HOME") or next((f"{each}/.android" for each in parents if each), None)
    places = [f"{each}/.android" for each in (env.get("XDG_CONFIG_HOME"), Path.home()) if each]
    keystores = [Path(each, "debug.keystore").absolute() for each in ([chosen] if chosen else places)]
    return next(filter(Path.exists, keystores), keystores[-1])


def _make(root: Path, keystore: Path) -> None:
    keystore.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=keystore.parent) as scratch:
        signing.keytool(root, new_key_arguments(f"{scratch}/key"))
        os.chmod(f"{scratch}/key", 0o600)
        os.link(f"{scratch}/key", keystore)  # unlike a rename, it never replaces one


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()

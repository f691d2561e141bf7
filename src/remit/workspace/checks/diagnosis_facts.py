"""What the checkout knows about a name that a failed command printed. No answer holds a file's content."""

import os
import posixpath
import re
from functools import cached_property
from glob import escape, glob

from remit.core import saved
from remit.secrets.files import is_secret_path
from remit.workspace.tree import Tree

_LARGEST_SETTINGS = 1 << 18
_MOST_SETTINGS_FILES = 40
_TEMPLATE = re.compile(r"[._-](?:example|sample|template|tmpl|tpl|dist)s?$", re.IGNORECASE)
_FIXTURE_KEY = re.compile(r"(?=.*(?:test|fixture|spec))[\w./-]+\.(?:pem|key|p12|jks)")
_COMPOSE = re.compile(r"(?:.*/)?(?:docker-)?compose[\w.-]*\.ya?ml")


class Facts:
    """All paths are relative to the checkout."""

    def __init__(self, tree: Tree) -> None:
        self.base = tree.sources.snapshot.base
        self.needs = tree.sources.needs
        self.env = tree.sources.host.env | self.needs.env
        self._root = self.base.repository.root
        self._names = [tree.root, *tree.sources.host.checkout_names]
        self._carried = tree.sources.carried

    def left_out(self, printed: str) -> str | None:
        """The checkout's file that this path means, if the tree lacks it."""
        path = posixpath.normpath(printed)
        for name in filter(None, self._names):
            path = path.removeprefix(name + "/")
        while path.startswith("../"):
            path = path.removeprefix("../")
        if path.startswith("/") or not {"..", ".git", ".remit"}.isdisjoint(path.split("/")):
            return None
        # A relative path is from the command's own folder, which the output doesn't tell.
        secrets = (*self.base.secret_files, *self._settings)
        for each in (path, *(each for each in secrets if each.endswith("/" + path))):
            is_absent = not self._is_supplied(each) and (
                is_secret_path(each)
                or not (self.base.holds(each) or self._carried.covers(each) or self._is_copied(each))
            )
            if is_absent and (self._is_file(each) or each in self.base.secret_files):
                return each
        return None

    def absent_fixture_key(self) -> str | None:
        """A test that serves TLS from a goroutine or a thread often drops the error about its key."""
        keys = (path for path in self.base.secret_files if _FIXTURE_KEY.fullmatch(path))
        return next((path for path in keys if not self._is_supplied(path)), None)

    def files_naming(self, variable: str) -> list[str]:
        """The real files first, then the templates."""
        setting = re.compile(rf"^[ \t]*(?:export[ \t]+)?{re.escape(variable)}[ \t]*[=:]", re.MULTILINE)
        return [path for path, text in self._settings.items() if setting.search(text)]

    def variables_naming(self, host: str) -> list[str]:
        """Only variables for an address are looked at, so that no guess at a password is confirmed."""
        setting = re.compile(
            r"^(?:export )?([A-Z0-9_]{0,70}(?:HOST|SERVER|URL|URI|DSN|ADDR)) *= *[\"']?"
            rf"(?:[\w+]+://(?:[^@\s]*@)?)?{re.escape(host)}(?::\d+)?(?:[/\"'\s]|$)",
            re.MULTILINE,
        )
        return list(dict.fromkeys(name for text in self._settings.values() for name in setting.findall(text)))

    def template_of(self, path: str) -> str | None:
        committed = (each for each in self.base.secret_files if is_template(each))
        return next((each for each in committed if _TEMPLATE.sub("", each) == path), None)

    def image_of(self, host: str) -> str:
        """The image of the Compose service with this name. Empty if there is none."""
        service = re.compile(
            rf"^( +){re.escape(host)}:\s*\n(?:\1 .*\n){{0,40}}?\1 +image: *(\S+)", re.MULTILINE
        )
        found = (service.search(text) for text in self._compose_files)
        return next((match[2] for match in found if match), "")

    def is_own_module(self, name: str) -> bool:
        return any(
            f"/{name}/" in f"/{path}" or f"/{path}".endswith(f"/{name}.py") for path in self.base.files
        )

    @cached_property
    def _compose_files(self) -> list[str]:
        paths = [path for path in self.base.files if "compose" in path and _COMPOSE.fullmatch(path)]
        return [self.base.read(path)[:_LARGEST_SETTINGS] for path in paths[:_MOST_SETTINGS_FILES]]

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The text of the checkout's .env files: those that are committed, and those near its root."""
        near = [each for pattern in (".env*", "*/.env*", "*/*/.env*") for each in self._glob(pattern)]
        committed = [path for path in self.base.secret_files if "/.env" in f"/{path}"]
        paths = [
            path
            for path in dict.fromkeys([*near, *committed])
            if re.fullmatch(r"[\w./@+ -]+", path) and self._is_file(path)
        ]
        texts = {}
        for path in sorted(paths, key=is_template)[:_MOST_SETTINGS_FILES]:
            with open(self._root / path, "rb") as file:
                texts[path] = saved.loose_text(file.read(_LARGEST_SETTINGS))
        return texts

    def _glob(self, pattern: str) -> list[str]:
        found = sorted(
            os.path.relpath(each, self._root) for each in glob(f"{escape(str(self._root))}/{pattern}")
        )
        return [path for path in found if not self._carried.covers(path)]

    def _is_supplied(self, path: str) -> bool:
        return path in self.needs.stand_ins or path in self.needs.exposed

    def _is_copied(self, path: str) -> bool:
        return os.path.lexists(self._carried.copies / path)

    def _is_file(self, path: str) -> bool:
        """A link that leads out of the checkout would tell about the rest of the machine."""
        real = os.path.realpath(self._root / path)
        return real.startswith(f"{self._root}/") and os.path.isfile(real) and os.access(real, os.R_OK)


def is_template(path: str) -> bool:
    return _TEMPLATE.search(path) is not None

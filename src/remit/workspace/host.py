"""What a sandbox sees of this machine: the system, toolchains and package caches, but no credentials."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from remit.core import home as remit_home
from remit.secrets.files import is_secret_name
from remit.workspace import hook_cache, kinds, tool_settings
from remit.workspace.builds.android_files import find_sdk

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store", "/snap"),
    *("/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm", "/home/linuxbrew/.linuxbrew"),
    # macOS. Not all of /System, which also leads to the users' files.
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"),
    *("/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select", "/opt/homebrew"),
)
# Where Homebrew's services keep their databases and logs, and where people keep other projects.
_DATA = (
    "/opt/homebrew/var",
    "/usr/local/var",
    "/home/linuxbrew/.linuxbrew/var",
    "/usr/src",
    "/usr/local/src",
)
# Folders of `~` that hold programs and no credentials.
_TOOLCHAINS = (
    ".local/share/claude/versions",
    *(".pyenv", ".rustup", ".cargo/bin", ".nvm", ".volta", ".fnm", ".asdf", ".rbenv", ".sdkman/candidates"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx/venvs", ".local/pipx/venvs"),
    *(
        ".local/share/mise/installs",
        ".local/share/fnm",
        ".local/share/pnpm",
        ".local/lib",
        ".bun/bin",
        ".jdks",
    ),
    *(".gem/ruby", ".local/share/gem/ruby", ".rvm/rubies", ".rvm/gems", ".rubies"),
    *("Library/Android/sdk", "Library/Caches/ms-playwright", "Library/Python"),
    *(".cache/ms-playwright", ".tool-versions", "Android/Sdk", "fvm/versions"),
)
# Tools write locks and indexes into these, so they are copy-on-write.
_CACHES = (
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".m2/wrapper", ".npm/_cacache"),
    *(".gradle/caches", ".gradle/wrapper", ".gradle/jdks", ".pub-cache/hosted", ".pub-cache/hosted-hashes"),
    *(".pub-cache/git", ".cache/node/corepack", ".yarn/berry/cache", ".nuget/packages"),
)
# Variables that move one of the folders above.
_MOVED_BY = {
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": ".gradle",
    "PRE_COMMIT_HOME": ".cache/pre-commit",
    "COREPACK_HOME": ".cache/node/corepack",
    "PUB_CACHE": ".pub-cache",
    "ANDROID_HOME": "Android/Sdk",
    "ANDROID_SDK_ROOT": "Android/Sdk",
}
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "FLUTTER_ROOT", "DOTNET_ROOT")
_PASSED = (
    *("PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "PYTHONPATH", "NODE_PATH", "GEM_HOME", "GEM_PATH"),
    *_MOVED_BY,
    *_PREFIX_VARIABLES,
)
_OFFLINE = {
    "CI": "true",
    "TERM": "xterm",  # `dumb` or NO_COLOR would fail tests of prompts and colours that pass for their authors
    "PAGER": "cat",
    "GIT_CONFIG_NOSYSTEM": "1",  # it is hidden, and git stops at a file that it can't read
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "PIP_RETRIES": "0",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}
# What shows that the folder above a `bin` is one installed toolchain.
_PREFIX_MARKS = (
    *("pyvenv.cfg", "conda-meta", "lib/python3*/os.py", "lib/node_modules", "pkg/tool", "lib/modules"),
    *("lib/gradle-*.jar", "boot/plexus-*.jar", "lib/kotlin-*.jar", "bin/flutter", "bin/dart", "lib/rustlib"),
)
_CREDENTIAL_FILES = (
    *kinds.CREDENTIAL_NAMES,
    *("etc/npmrc", "conda/.condarc", "uv/uv.toml", "conda-meta/state", "etc/conda/activate.d", "pkgs/urls"),
    *("pkgs/urls.txt", "gitconfig", "environment", "apt/auth.conf", "apt/auth.conf.d", "xdg/pip"),
)
_MAVEN_SETTINGS = ("conf/settings.xml", "maven/settings.xml")
# Where version managers keep each toolchain, on the PATH or not.
_VERSIONS = (
    ".pyenv/versions",
    ".nvm/versions/node",
    ".sdkman/candidates/maven",
    ".local/share/uv/tools",
    ".local/share/pipx/venvs",
    ".local/pipx/venvs",
)
_INTERPRETERS = ("python", "python3", "node", "java", "go", "mvn", "gradle", "flutter", "dart")
_MAX_LINKS = 40
_TEMP = os.path.realpath("/tmp")


def allowed_environment(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in _PASSED if environ.get(name)}


class HostView:
    def __init__(
        self, passed: Mapping[str, str], checkout: Path, git_dir: Path, python_environments: Sequence[Path]
    ) -> None:
        named_home = os.path.normpath(passed.get("HOME") or Path.home())
        self.home = os.path.realpath(named_home)
        self.env = {"LANG": "C.UTF-8", **passed, **_OFFLINE, "HOME": self.home}
        self.env.setdefault("GRADLE_USER_HOME", f"{self.home}/.gradle")  # Java ignores HOME
        self.gradle_home = self.env["GRADLE_USER_HOME"]
        self.android_sdk = find_sdk(checkout, self.env)
        if self.android_sdk and "ANDROID_SDK_ROOT" not in passed:  # Flutter doesn't go by local.properties
            self.env.setdefault("ANDROID_HOME", self.android_sdk)
        path = [each for each in passed.get("PATH", os.defpath).split(":") if each.startswith("/")]
        active = passed.get("VIRTUAL_ENV", "")
        # Installers write down the path by which the user came, links and all.
        routes = [Path(each) for each in (*path, active) if each]
        if checkout.is_relative_to(self.home):
            routes.append(named_home / checkout.relative_to(self.home))
        aliases = [each for route in routes for each in (route, *route.parents) if _is_same(each, checkout)]
        self.checkout_names = list(dict.fromkeys(map(str, (checkout, *aliases))))
        if python_environments and not any(map(Path(active).is_relative_to, self.checkout_names)):
            self.env["VIRTUAL_ENV"] = active = str(python_environments[0])
        project_bins = [*([f"{active}/bin"] if active else []), f"{checkout}/node_modules/.bin"]
        self.env["PATH"] = ":".join(dict.fromkeys([*project_bins, *path]))

        private = [checkout, git_dir, remit_home.state_dir(), remit_home.config_dir(), remit_home.cache_dir()]
        self._private = [os.path.realpath(each) for each in private]
        self._local = os.path.realpath(f"{self.home}/.local")
        self.links: dict[str, str] = {}
        for name in (named_home, *self.checkout_names):
            self._follow(name)
        bins = [*path, *(f"{passed[name]}/bin" for name in _PREFIX_VARIABLES if name in passed)]
        bins += [f"{each.resolve()}/bin" for each in python_environments]
        programs = [place for folder in dict.fromkeys(bins) for place in self._program_places(folder)]
        versions = [each for folder in self._in_home(_VERSIONS) for each in glob(f"{escape(folder)}/*")]
        self._prefixes = {
            "/usr",
            "/usr/local",
            "/opt/homebrew",
            *map(os.path.realpath, (*programs, *versions)),
        }
        settings = list(tool_settings.harmless(self._in_home(tool_settings.IN_HOME)))
        hooks = list(map(str, hook_cache.clones(self.env, checkout).values()))
        self.hooks_folder = os.path.realpath(hook_cache.folder(self.env)) if hooks else ""
        settings += [str(hook_cache.folder(self.env) / hook_cache.DATABASE)] if hooks else []
        toolchains = [*self._in_home(_TOOLCHAINS), self.android_sdk, *programs]
        self.readable = _outermost(self._real([*_SYSTEM, *toolchains, *settings]))
        # Flutter writes a lock and stamps into its own SDK at every start.
        flutters = [f"{each}/bin/cache" for each in programs if os.path.exists(f"{each}/bin/flutter")]
        self.caches = _outermost(self._real([*self._in_home(_CACHES), *hooks, *flutters]))
        holes = [*self._private, self.home, *_unreadable_to_others(os.path.realpath("/etc"))]
        holes += [*self._credentials(), *self._unneeded(path, programs)]
        self.hidden = _outermost(
            [each for each in holes if any(_beneath(each, top) for top in self.readable)]
        )

    def site_folders(self) -> list[Path]:
        """Where the Pythons outside the checkout keep their packages."""
        prefixes = [Path(each) for each in sorted({*self._prefixes, f"{self.home}/.local"})]
        outside = [each for each in prefixes if not each.is_relative_to(self._private[0])]
        return [site for prefix in outside for site in prefix.glob("lib/python3*/*-packages")]

    def _in_home(self, folders: Sequence[str]) -> Iterator[str]:
        for folder in folders:
            yield f"{self.home}/{folder}"
            for variable, default in _MOVED_BY.items():
                if variable in self.env and f"{folder}/".startswith(default + "/"):
                    yield self.env[variable].split(":")[0] + folder.removeprefix(default)

    def _program_places(self, folder: str) -> Iterator[str]:
        """A folder of programs, its toolchain, and the toolchains that its interpreters come from."""
        yield folder
        if folder.endswith("/node_modules/.bin"):  # its programs are links into the packages beside it
            yield os.path.dirname(folder)
        homes = [folder, *_base_python_folder(os.path.dirname(folder))]
        interpreters = [f"{home}/{name}" for home in homes for name in _INTERPRETERS]
        prefixes = set(map(os.path.dirname, homes))
        for program in filter(os.path.exists, interpreters):
            prefixes |= {os.path.dirname(os.path.dirname(each)) for each in self._follow(program)}
        for prefix in prefixes:
            shared = os.path.realpath(prefix) in (self._local, "/", "/usr", "/usr/local")
            if not shared and any(glob(f"{escape(prefix)}/{mark}") for mark in _PREFIX_MARKS):
                yield prefix

    def _real(self, paths: list[str]) -> list[str]:
        """The real places of those paths that exist and expose nothing private."""
        found = []
        for path in dict.fromkeys(map(os.path.normpath, paths)):
            real = os.path.realpath(path)
            if not os.path.isabs(path) or not os.path.exists(real) or real in ("/", _TEMP, self.home):
                continue
            if any(real == each or _beneath(real, each) for each in self._private):
                continue
            if path not in _SYSTEM and _beneath(self.home, real):
                continue
            found.append(real)
            self._follow(path)
        return found

    def _follow(self, path: str) -> list[str]:
        """Note each link on the way, for the sandbox to have too. Returns each place of the last name."""
        current, pending, places = "/", path.split("/")[::-1], []
        followed = 0
        while pending and followed < _MAX_LINKS:
            step = os.path.normpath(os.path.join(current, pending.pop()))
            if not pending:
                places.append(step)
            if not os.path.islink(step):
                current = step
                continue
            followed += 1
            target = os.readlink(step)
            if not any(_beneath(step, each) for each in self._private):
                self.links[step] = os.path.realpath(step)
            pending += target.split("/")[::-1]
            current = "/" if target.startswith("/") else current
        return places

    def _unneeded(self, path: list[str], programs: list[str]) -> list[str]:
        """The folders below a PATH entry of the user's own, and the conda environments that aren't in use."""
        needed = {*map(os.path.realpath, programs), *self.links.values()}
        toolchains = {*map(os.path.realpath, (*_SYSTEM, *self._in_home(_TOOLCHAINS)))}
        found = [
            *filter(os.path.isdir, _DATA),
            *(each for top in self._prefixes for each in glob(f"{escape(top)}/envs/*")),
            # Bundlers keep another project's compiled code there, with its variables.
            *(
                each
                for top in self._prefixes
                if top.endswith("/node_modules")
                for each in glob(f"{escape(top)}/.*")
                if os.path.basename(each) not in (".bin", ".pnpm")
            ),
        ]
        for folder in set(map(os.path.realpath, path)) & set(self.readable) - toolchains:
            with suppress(OSError), os.scandir(folder) as listing:
                for entry in listing:
                    if entry.is_symlink():
                        needed.add(os.path.realpath(entry))
                    elif entry.is_dir() and not entry.name.startswith("lib"):
                        found.append(entry.path)
        return [each for each in found if not any(place == each or _beneath(place, each) for place in needed)]

    def _credentials(self) -> Iterator[str]:
        for folder in {os.path.realpath("/etc"), *self._prefixes}:
            found = [path for name in _CREDENTIAL_FILES if os.path.exists(path := f"{folder}/{name}")]
            found += filter(_holds_password, (f"{folder}/{name}" for name in _MAVEN_SETTINGS))
            yield from (real for real in map(os.path.realpath, found) if real != os.devnull)
            if os.access(folder, os.R_OK) and os.path.isdir(folder):
                for name in filter(is_secret_name, os.listdir(folder)):
                    if not kinds.is_python_environment(f"{folder}/{name}"):
                        yield f"{folder}/{name}"


def _is_same(path: Path, folder: Path) -> bool:
    return os.path.exists(path) and path.samefile(folder)


def _base_python_folder(environment: str) -> list[str]:
    """A virtual environment made with --copies has no link to the Python that it needs."""
    return re.findall(r"^home *= *(/.*?)\s*$", _text_of(f"{environment}/pyvenv.cfg"), re.MULTILINE)


def _holds_password(maven_settings: str) -> bool:
    """Maven doesn't start when it can't read this file, and as shipped it has only commented examples."""
    live = re.sub(r"<!--.*?-->", "", _text_of(maven_settings), flags=re.DOTALL)
    return any(tag in live for tag in ("<password>", "<passphrase>", "<httpHeaders>"))


def _text_of(file: str) -> str:
    return os.fsdecode(Path(file).read_bytes()) if os.path.isfile(file) and os.access(file, os.R_OK) else ""


def _unreadable_to_others(folder: str) -> Iterator[str]:
    """Root owns /etc/shadow and the host's keys, so dropping its capabilities doesn't protect them."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                continue
            if not entry.stat().st_mode & stat.S_IROTH:
                yield entry.path
            elif entry.is_dir() and os.access(entry.path, os.X_OK):
                yield from _unreadable_to_others(entry.path)


def _beneath(path: str, folder: str) -> bool:
    return path.startswith(folder + "/")


def _outermost(paths: list[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda each: each.split("/")):
        if not kept or not _beneath(path, kept[-1]):
            kept.append(path)
    return kept

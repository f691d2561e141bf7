"""Why tests can't start: the missing service, variable, file, host, program or dependency, and its mend."""

import json
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from remit.secrets.files import is_secret_path
from remit.workspace.checks.diagnosis_clues import Clue, Sort, clues
from remit.workspace.checks.diagnosis_facts import Facts, is_template
from remit.workspace.dependencies import ecosystems
from remit.workspace.dependencies.recipes import recipes
from remit.workspace.needs import USUAL_PORTS
from remit.workspace.tree import Tree

Kind = Literal["service", "variable", "file", "host", "program", "dependency"]


class Obstacle(Struct, frozen=True):
    """Each field is one line of plain text. Code in `problem` and `mend` stands between backticks."""

    kind: Kind
    name: str
    problem: str
    mend: str


class _Server(Struct, frozen=True):
    title: str
    port: int
    marks: tuple[str, ...]  # in the name of a host or an image


_SERVERS = {
    "postgres": _Server("PostgreSQL", USUAL_PORTS["postgres"], ("postgres", "postgis", "pgvector")),
    "redis": _Server("Redis", USUAL_PORTS["redis"], ("redis", "valkey")),
    "mysql": _Server("MySQL", 3306, ("mysql", "mariadb")),
    "mongodb": _Server("MongoDB", 27017, ("mongo",)),
    "rabbitmq": _Server("RabbitMQ", 5672, ("rabbit",)),
    "elasticsearch": _Server("Elasticsearch", 9200, ("elasticsearch", "opensearch")),
    "memcached": _Server("memcached", 11211, ("memcache",)),
    "kafka": _Server("Kafka", 9092, ("kafka",)),
}
_LOOPBACK = re.compile(r"localhost|::1|127(?:\.\d+){3}|0\.0\.0\.0")
# A port that the kernel hands out belongs to a test's own server, and one below 1024 to a test of failures.
_SERVICE_PORTS = range(1024, 32768)
_DOWNLOADS = {
    "Go": "go mod download",
    "Cargo": "cargo fetch",
    "Gradle": "./gradlew test",
    "Maven": "mvn test",
}
_SETTING_LIKE = re.compile(r"_(?:URL|URI|DSN|HOST|PORT|KEY|TOKEN|SECRET|PASSWORD|USER|ENV|MODULE)$")
_NOT_FOUND = 127
_MOST_CLUES, _MOST_OBSTACLES = 200, 10


def diagnose(argv: tuple[str, ...], output: str, exit_code: int | None, tree: Tree) -> list[Obstacle]:
    """What a command that failed in this tree lacked. `output` is redacted; the tree may have stopped.

    A test that fails for its own reasons can print the same words, so ask about a run that didn't get going.
    """
    if exit_code == 0:
        return []
    facts = Facts(tree)
    found = clues(output)[:_MOST_CLUES]
    if exit_code in (None, _NOT_FOUND) and output.startswith(f"{argv[0]}: No such file"):
        found = [Clue("program", argv[0])] if re.fullmatch(r"[\w./@+-]{1,100}", argv[0]) else []
    obstacles: dict[tuple[Kind, str], Obstacle] = {}
    for clue in found:
        # A path comes from the checkout, where it may have any character.
        if (obstacle := _READERS[clue.sort](clue, facts)) and (
            obstacle.problem + obstacle.mend
        ).isprintable():
            obstacles.setdefault((obstacle.kind, obstacle.name), obstacle)
    return list(obstacles.values())[:_MOST_OBSTACLES]


def _add(**entries: object) -> str:
    return (
        f"Add `{json.dumps(entries, ensure_ascii=False)[1:-1]}` to .remit/config.json and run `remit trust`."
    )


def _expose(path: str) -> str:
    return f"If it holds no real secret, run `remit trust --expose {shlex.quote(path)}`."


def _refused(clue: Clue, facts: Facts) -> Obstacle | None:
    if not _LOOPBACK.fullmatch(clue.name):
        return _remote(clue, facts)
    # People move a server a few ports up when the usual one is taken, or put a digit before it.
    name = next(
        (
            name
            for name, server in _SERVERS.items()
            if clue.port - server.port in range(5) or clue.port % 10_000 == server.port
        ),
        "",
    )
    if not name and clue.port not in _SERVICE_PORTS:
        return None
    if not name and (key := facts.absent_fixture_key()):
        problem = f"Nothing answers on port {clue.port}. If that is a test's own server, it may lack `{key}`."
        return Obstacle("file", key, problem, _expose(posixpath.dirname(key) or key))
    title = _SERVERS[name].title if name else "a server"
    problem = f"The tests need {title} on port {clue.port}, and none answers in the sandbox."
    for key, service in facts.needs.services.items():
        port = service.port or _SERVERS.get(service.kind or key, _Server("", 0, ())).port
        if port == clue.port:
            problem = f"The tests look for {title} on port {port}, but don't reach the service `{key}`."
            return Obstacle("service", key, problem, "Have them connect to `127.0.0.1` by TCP, with `env`.")
    return Obstacle("service", name or f"port {clue.port}", problem, _add(services=_entry(name, clue.port)))


def _entry(name: str, port: int) -> dict[str, object]:
    if name in USUAL_PORTS:
        return {name: {} if port == _SERVERS[name].port else {"port": port}}
    return {name or "server": {"command": "ITS COMMAND", "port": port}}


def _remote(clue: Clue, facts: Facts) -> Obstacle:
    """A throw-away server can take the place of a database on another host. Nothing replaces the rest."""
    host, image = clue.name, facts.image_of(clue.name)
    name = next(
        (
            name
            for name, server in _SERVERS.items()
            if clue.port == server.port or any(mark in (image or host) for mark in server.marks)
        ),
        "",
    )
    if not name or ("." in host and clue.port != _SERVERS[name].port and not facts.variables_naming(host)):
        problem = f"The tests reach for `{host}`, and the sandbox has no network."
        return Obstacle("host", host, problem, _add(verify=["A TEST COMMAND THAT LEAVES THOSE TESTS OUT"]))
    variables = facts.variables_naming(host) or ["THE_VARIABLE_FOR_ITS_HOST"]
    env = {
        each: "localhost" if each.endswith(("HOST", "SERVER")) else "AN ADDRESS ON localhost"
        for each in variables[:3]
    }
    services = {} if name in facts.needs.services else {"services": _entry(name, _SERVERS[name].port)}
    problem = f"The tests need {_SERVERS[name].title} at `{host}`, and the sandbox has only localhost."
    return Obstacle("service", name, problem, _add(**services, env=env))


def _unresolved(clue: Clue, facts: Facts) -> Obstacle | None:
    return None if _LOOPBACK.fullmatch(clue.name) else _remote(clue, facts)


def _docker(clue: Clue, facts: Facts) -> Obstacle:
    problem = "The tests start containers, and the sandbox has no Docker, which would be a way out of it."
    return Obstacle("service", "docker", problem, _add(verify=["A TEST COMMAND THAT LEAVES THOSE TESTS OUT"]))


def _variable(clue: Clue, facts: Facts) -> Obstacle | None:
    name = clue.name
    if facts.env.get(name):
        return None
    files = facts.files_naming(name)
    if clue.sort == "key" and not files and name not in os.environ and not _SETTING_LIKE.search(name):
        return None
    problem = f"The tests need the variable `{name}`"
    real = [path for path in files if not is_template(path) and path not in facts.needs.stand_ins]
    if real:
        problem += f". `{real[0]}` sets it, but secret files are absent from the sandbox."
    elif name in os.environ:
        problem += ". Your shell sets it, but the sandbox gets none of your own variables."
    else:
        problem += f", which `{files[0]}` names." if files else ", which is not set."
    if real and (template := facts.template_of(real[0])) in files:
        return Obstacle("variable", name, problem, _add(stand_ins={real[0]: {"copy": template}}))
    return Obstacle("variable", name, problem, _add(env={name: "A VALUE FOR TESTS"}))


def _file(clue: Clue, facts: Facts) -> Obstacle | None:
    if not (path := facts.left_out(clue.name)):
        return None
    if not is_secret_path(path):
        problem = f"The tests need `{path}`, which is in your checkout but not in the commit."
        return Obstacle("file", path, problem, _add(carry=[path]))
    problem = f"The tests need `{path}`, and secret files are absent from the sandbox."
    if template := facts.template_of(path):
        return Obstacle("file", path, problem, _add(stand_ins={path: {"copy": template}}))
    if path in facts.base.secret_files:
        return Obstacle("file", path, problem, _expose(path))
    return Obstacle("file", path, problem, _add(stand_ins={path: "A TEXT FOR TESTS"}))


def _program(clue: Clue, facts: Facts) -> Obstacle | None:
    name = clue.name
    if "/" in name:
        return _file(clue, facts) or Obstacle(
            "program",
            name,
            f"The tests run `{name}`, which can't be started in the sandbox.",
            "Check that it and its interpreter exist, and that their folder is on your PATH.",
        )
    if shutil.which(name, path=facts.env["PATH"]):
        problem = f"The tests run `{name}`, which needs a file that the sandbox doesn't show."
        return Obstacle("program", name, problem, "Put the folder that it is installed in on your PATH.")
    problem = f"The tests run `{name}`, which is not on the PATH."
    for manifest, ecosystem in (("package.json", ecosystems.NODE), ("pyproject.toml", ecosystems.PYTHON)):
        declared = rf"\"(?:@[\w-]+/)?{re.escape(name)}(?:\" *:|[<>=~\[])"
        if re.search(declared, facts.base.read(manifest)):
            return Obstacle("program", name, problem, _install(ecosystem, facts))
    return Obstacle("program", name, problem, f"Install `{name}`, and submit from a shell that finds it.")


def _module(clue: Clue, facts: Facts) -> Obstacle | None:
    name = clue.name.rstrip(".")
    # A part that an installed package lacks is a mistake in the code.
    if not name.isidentifier() or facts.is_own_module(name):
        return None
    problem = f"The tests import `{name}`, which is not installed."
    return Obstacle("dependency", name, problem, _install(ecosystems.PYTHON, facts))


def _package(clue: Clue, facts: Facts) -> Obstacle | None:
    if clue.name.startswith((".", "/", "@/")):
        return None
    name = "/".join(clue.name.split("/")[: 2 if clue.name.startswith("@") else 1])
    problem = f"The tests import `{name}`, which is not installed."
    return Obstacle("dependency", name, problem, _install(ecosystems.NODE, facts))


def _install(ecosystem: ecosystems.Ecosystem, facts: Facts) -> str:
    if facts.needs.setup:
        return "Declare it among the dependencies that `setup` installs."
    for recipe in recipes((), ecosystems.among(facts.base.files), (), facts.base.read):
        if ecosystem in recipe.ecosystems:
            command = " && ".join(map(shlex.join, recipe.commands))
            return f"Declare it if the project doesn't, and run `{command}` in your checkout."
    return _add(setup="THE COMMAND THAT INSTALLS IT").replace("Add", "Install it in your checkout, or add", 1)


def _download(clue: Clue, facts: Facts) -> Obstacle:
    problem = f"{clue.name} lacks a dependency in its cache, and the sandbox has no network."
    return Obstacle("dependency", clue.name, problem, f"Run `{_DOWNLOADS[clue.name]}` in your checkout once.")


_READERS: dict[Sort, Callable[[Clue, Facts], Obstacle | None]] = {
    "refused": _refused,
    "unresolved": _unresolved,
    "docker": _docker,
    "variable": _variable,
    "key": _variable,
    "file": _file,
    "program": _program,
    "module": _module,
    "package": _package,
    "download": _download,
}

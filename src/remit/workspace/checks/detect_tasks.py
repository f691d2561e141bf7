"""What a call of a project's own task runs: a package script, a make, just or tox target, a script."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from posixpath import basename, splitext
from typing import NamedTuple

from remit.workspace.checks.detect_limits import matched
from remit.workspace.checks.detect_shell import Call, call_of, calls, joined, substituted
from remit.workspace.checks.detect_tree import Command, Tree, items, strings, table
from remit.workspace.checks.packages_members import node_manager, node_members

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
MOST_TASKS = 2000

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_EVERY_MEMBER = frozenset(("-r", "--recursive", "--workspaces", "-ws", "workspaces"))
_FOLDER_OPTIONS = ("-C", "--dir", "--prefix", "--cwd")
_FILTERS = ("--filter", "-F", "--workspace", "--include")
_VALUED = (*_FOLDER_OPTIONS, *_FILTERS, "--concurrency", "--workspace-concurrency", "-c", "--config")
_PLAIN_FAN_OUT = re.compile(
    r"(?:pnpm(?: (?:run|--color|--parallel|--stream))* (?:-r|--recursive)|yarn workspaces(?: foreach)?)"
    r"(?: (?:run|--parallel|--stream|--no-bail|--if-present|--all|-[Aptv]+))* (?P<name>\w[\w:-]*)"
    r"|npm (?:run )?(?P<npm>\w[\w:-]*) (?:--workspaces|-ws)(?: --if-present)?"
)


class Task(NamedTuple):
    name: str
    folder: str
    steps: list[Call]
    argv: Command = ()
    """How to run it whole in the sandbox, if that can be done."""
    fans_out: bool = False


def tasks_of(tree: Tree, call: Call) -> list[Task]:
    """Empty if it is no task of the project's."""
    here, words = tree.at(call.folder), call.words
    match words[0] if words else "":
        case "npm" | "pnpm" | "yarn" | "bun":
            return _package_script(here, words)
        case "turbo" | "lerna" | "nx":
            return [task for name in _operands(words) for task in _fan_out(here, name, words)]
        case "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently":
            globs = [re.sub(r"^p?npm(?::| run | )|^yarn[: ]", "", word) for word in _operands(words)]
            names = [name for glob in globs for name in scripts(here) if fnmatchcase(name, glob)]
            return [task for name in names for task in _package_script(here, ("npm", "run", name))]
        case "make" | "just":
            return _targets(here, words)
        case "tox":
            return _tox(here, words)
        case "sh" | "bash" if words[1:2] == ("-c",):
            return [Task("", call.folder, list(calls(" ".join(words[2:3]), call.folder)))]
        case "sh" | "bash":
            return [task for path in _operands(words)[:1] for task in _shell_script(here, path)]
    return _shell_script(here, words[0]) if words and "/" in words[0] else []


def leaves(tree: Tree, steps: list[Call]) -> Iterator[Call]:
    """The programs that these steps come down to. A task that calls itself is followed once."""
    seen: set[tuple[str, Command]] = set()
    pending = steps[::-1]
    while pending:
        call = pending.pop()
        if (key := (call.folder, call.words)) in seen:
            continue
        seen.add(key)
        if len(seen) < MOST_TASKS and (tasks := tasks_of(tree, call)):
            pending += [step for task in tasks for step in task.steps][::-1]
        else:
            yield call


def sure_leaves(tree: Tree, call: Call) -> set[Call]:
    """The programs that must all have succeeded if this call of a package script did."""
    seen: set[tuple[str, Command]] = set()
    found, pending = set(), [call]
    while pending and len(seen) < MOST_TASKS:
        step = pending.pop()
        if (key := (step.folder, step.words)) in seen or not step.words:
            continue
        seen.add(key)
        if not (tasks := tasks_of(tree, step)):
            found.add(step)
        elif step.words[0] in (*_MANAGERS, "run-s", "run-p", "npm-run-all"):
            for task in tasks:
                script = scripts(tree.at(task.folder)).get(task.name, "")
                if not task.fans_out and not re.search(r"[;|&!\n]|\bexit\b", script.replace("&&", "")):
                    pending += task.steps
    return found


def scripts(tree: Tree) -> dict[str, str]:
    found = table(tree.json("package.json"), "scripts")
    return {name: text for name, text in found.items() if isinstance(text, str)}


def script_command(tree: Tree, name: str, *arguments: str) -> Command:
    # Once dependencies are installed, npm can run any manager's script.
    manager = manager if tree.project.has_program(manager := node_manager(tree)) else "npm"
    return (manager, "run", name, *(("--",) if arguments and manager == "npm" else ()), *arguments)


def every_member(tree: Tree, name: str) -> Command:
    """Run a script in each member that has it, even after one has failed."""
    manager = node_manager(tree)
    if manager == "pnpm":
        return ("pnpm", "--recursive", "--no-bail", "run", name)
    if manager == "yarn" and tree.project.has_program(manager) and tree.has(".yarnrc.yml"):
        return ("yarn", "workspaces", "foreach", "--all", "run", name)
    return ("npm", *(() if name == "test" else ("run",)), name, "--workspaces", "--if-present")


def fanned_out(tree: Tree, name: str) -> str:
    """The members' script, if the root's does nothing but run that in each of them."""
    plain = _PLAIN_FAN_OUT.fullmatch(_lone_script(tree, name))
    return plain["name"] or plain["npm"] if plain else ""


def turbo_call(tree: Tree, name: str) -> Command:
    """The script's words, if it is one call of Turborepo."""
    steps = list(calls(_lone_script(tree, name)))
    return steps[0].words if len(steps) == 1 and steps[0].words[0] == "turbo" else ()


def _lone_script(tree: Tree, name: str) -> str:
    known = scripts(tree)
    return "" if f"pre{name}" in known or f"post{name}" in known else known.get(name, "").strip()


def rules(tree: Tree, program: str) -> dict[str, tuple[str, str]]:
    """Each target of make or just, with its prerequisites and its recipe."""
    return _rules_in(_task_file(tree, program), program)


def _task_file(tree: Tree, program: str) -> str:
    return tree.text(*(MAKEFILES if program == "make" else JUSTFILES)).replace("\\\n", " ")


@lru_cache(maxsize=16)
def _rules_in(text: str, program: str) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    rule = r"^@?([\w./-][^:=#\n]*)::?(?![:=])([^#\n]*).*((?:\n(?:[ \t#].*|(?=\n)))*)"
    for names, needs, recipe in re.findall(rule, text, re.M):
        for name in names.split()[: None if program == "make" else 1]:
            earlier = found.get(name, ("", ""))
            found[name] = (f"{earlier[0]} {needs}", earlier[1] + recipe)
    return found


def tox_environments(tree: Tree) -> dict[str, list[Call]]:
    found = {}
    for name, body in re.findall(r"^\[testenv:(.+)\]((?:\n(?!\[).*)*)", tree.text("tox.ini"), re.M):
        lines = "".join(re.findall(r"^commands *=(.*(?:\n(?:[ \t].*|(?=\n)))*)", body, re.M))
        head, choices, tail = (
            re.split(r"[{}]", name) if name.count("{") == name.count("}") == 1 else (name, "", "")
        )
        for each in (f"{head}{choice.strip()}{tail}" for choice in choices.split(",")):
            found[each] = list(calls(_without_tox_fields(_for_factors(lines, each)), tree.folder))
    in_pyproject = table(tree.toml("pyproject.toml"), "tool", "tox") if _mentions_tox(tree) else {}
    for name, settings in table(tree.toml("tox.toml") or in_pyproject, "env").items():
        commands = (
            map(_without_tox_fields, strings(each)) for each in items(table(settings).get("commands"))
        )
        found[name] = [call_of(tuple(filter(None, words)), tree.folder) for words in commands]
    return found


def _for_factors(lines: str, environment: str) -> str:
    """A line that starts with `factor: ` belongs to the environments that have it in their name."""
    factors = set(environment.split("-"))
    conditional = re.compile(r"^[ \t]*([\w.,-]+): (.*)", re.M)
    return conditional.sub(lambda line: line[2] if factors.intersection(line[1].split(",")) else "", lines)


def _mentions_tox(tree: Tree) -> bool:
    return "tool.tox" in tree.text("pyproject.toml")


def _without_tox_fields(text: str) -> str:
    text = re.sub(r"\{(?:toxinidir|tox_root)\}", ".", re.sub(r"\{env_?python\}", "python", text))
    return re.sub(r"\{posargs:?([^{}]*)\}", r"\1", text).replace("{", "${")


def _operands(words: Command) -> list[str]:
    pairs = pairwise(words)
    return [word for before, word in pairs if not word.startswith("-") and before not in _VALUED]


def _values(words: Command, *options: str) -> list[str]:
    apart = [word for before, word in pairwise(words) if before in options]
    return apart + [
        word.partition("=")[2] for word in words if word.startswith(tuple(f"{o}=" for o in options))
    ]


def _package_script(tree: Tree, words: Command) -> list[Task]:
    operands = [
        word for word in _operands(words) if word not in ("run", "run-script", "workspaces", "foreach")
    ]
    if not operands or (operands[0] in ("install", "ci", "add") and "run" not in words):
        return []
    name = operands[0]
    own, extra = words[: words.index(name)], words[words.index(name) + 1 :]
    if words[0] == "npm":
        own, extra = (
            (words[: words.index("--")], words[words.index("--") + 1 :]) if "--" in words else (words, ())
        )
    for folder in _values(own, *_FOLDER_OPTIONS)[:1]:
        tree = tree.at(joined(tree.folder, folder))
    if _EVERY_MEMBER.intersection(own) or _values(own, *_FILTERS):
        return _fan_out(tree, name, own)
    known = scripts(tree)
    if name not in known:
        if words[0] == "pnpm" and re.fullmatch("/.+/", name):
            with suppress(ValueError):
                names = sorted(matched(name[1:-1], list(known)))
                return [Task("", tree.folder, [Call(tree.folder, ("npm", "run", each)) for each in names])]
        # All but npm also start an installed program.
        is_program = words[0] != "npm" and tree.has("package.json")
        return [Task("", tree.folder, [Call(tree.folder, (name, *extra))])] if is_program else []
    steps = list(calls(known[name], tree.folder))
    if steps and (extra := tuple(word for word in extra if word != "--")):
        steps[-1] = steps[-1]._replace(words=steps[-1].words + extra)
    if f"pre{name}" in known:
        steps.insert(0, Call(tree.folder, ("npm", "run", f"pre{name}")))
    if f"post{name}" in known:
        steps.append(Call(tree.folder, ("npm", "run", f"post{name}")))
    return [Task(name, tree.folder, steps, script_command(tree, name, *extra))]


def _fan_out(tree: Tree, name: str, words: Command) -> list[Task]:
    members = [tree.at(joined(tree.folder, member)) for member in node_members(tree)]
    members = [member for member in members if name in scripts(member)]
    filters = _values(words, *_FILTERS)
    chosen = [member for member in members if not filters or _is_chosen(member, filters)]
    steps = [Call(member.folder, ("npm", "run", name)) for member in chosen]
    if words[0] in _MANAGERS:
        argv = every_member(tree, name) if chosen == members else ()
    else:
        argv = (words[0], "run", name, "--continue", *(f"--filter={each}" for each in filters))
        argv = argv if words[0] == "turbo" else ()
    return [Task(name, tree.folder, steps, argv, fans_out=True)] if steps else []


def _is_chosen(member: Tree, filters: list[str]) -> bool:
    names = (str(member.json("package.json").get("name")), member.folder, basename(member.folder))

    def matches(selector: str) -> bool:
        glob = selector.replace("...", "").strip("!{}^").removeprefix("./")
        return any(fnmatchcase(name, glob) for name in names)

    wanted = [each for each in filters if not each.startswith("!")]
    is_refused = any(matches(each) for each in filters if each.startswith("!"))
    return not is_refused and (not wanted or any(map(matches, wanted)))


def _targets(tree: Tree, words: Command) -> list[Task]:
    program = words[0]
    for folder in _values(words, "-C", "--directory")[:1]:
        tree = tree.at(joined(tree.folder, folder))
    text = _task_file(tree, program)
    assigned = re.findall(r"^(?:export +)?(\w+)[ \t]*[:?]*=[ \t]*([^#\n]*)", text, re.M)
    variables = {"MAKE": "make", "CURDIR": "."} | {
        name: value.strip().strip("\"'" if program == "just" else "") for name, value in assigned
    }
    known = _rules_in(text, program)
    default = [name for name in known if not name.startswith(".")][:1]
    tasks = []
    for name in filter(known.__contains__, [word for word in _operands(words) if "=" not in word] or default):
        needs, recipe = (substituted(part, variables) for part in known[name])
        steps = [Call(tree.folder, (program, each)) for each in needs.split() if each in known]
        for line in recipe.split("\n"):
            steps += calls(line.strip().lstrip("@-+").replace("$$", "$"), tree.folder)
        tasks.append(Task(name, tree.folder, steps, (program, *(("-k",) if program == "make" else ()), name)))
    return tasks


def _tox(tree: Tree, words: Command) -> list[Task]:
    known = tox_environments(tree)
    names = ",".join(_values(words, "-e") + [word[2:] for word in words if word.startswith("-e")]).split(",")
    factors = set(_values(words, "-f"))
    chosen = [name for name in known if name in names or factors.intersection(name.split("-"))]
    return [Task(name, tree.folder, known[name]) for name in chosen]


def _shell_script(tree: Tree, path: str) -> list[Task]:
    name, suffix = splitext(basename(path))
    if suffix not in ("", ".sh", ".bash") or name in ("gradlew", "mvnw"):
        return []
    text = tree.at("").text(joined(tree.folder, path))
    if not text or not (suffix or re.match(r"#!.*sh\b", text)):
        return []
    return [Task(name, tree.folder, list(calls(text, tree.folder, {"@": ""})))]

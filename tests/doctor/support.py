"""Run the doctor, also from a copy of remit that lacks a guard."""

import json
import shutil
from pathlib import Path

import remit

# Each takes one guard out, by lines added to the end of a module.
WITHOUT = {
    "the sandbox": (
        "effects/sandbox/inside/confine.py",
        "enter_namespaces = lambda: kernel.call('unshare', 0)\n"  # refused where namespaces are
        "confine = lambda *_: None",
    ),
    "the limit on what is visible": (
        "workspace/host.py",
        "_TOOLCHAINS = (*_TOOLCHAINS, '.cargo')",
    ),
    "the list of variables": ("workspace/host.py", "allowed_environment = dict"),
    "the tree's filter": ("workspace/repository.py", "Commit.secret_files = []"),
    "the gate's rule on paths": ("policy/effects.py", "is_secret_path = lambda path: False"),
    "the timeout": (
        "effects/sandbox/inside/commands.py",
        "Command.deadline = property(lambda self: float('inf'), lambda self, value: None)",
    ),
    "the search for processes": (
        "effects/sandbox/inside/processes.py",
        "kill = lambda tracker, command=None, kill=kill: command is None and kill(tracker)",
    ),
    "the redaction of output": ("gate/gate.py", "Gate._redacted = lambda self, outcome, *_: outcome"),
    "the redaction of the record": ("gate/record.py", "Record.scrub = lambda self, value: value"),
    "the scan": ("jobs/handoff.py", "secrets_in_changes = lambda *_: []"),
    "the ban on hooks": ("effects/git.py", "_INERT = ()"),
}


def patched(world, module, lines):
    """The variables with which `remit` runs the copy."""
    source, copy = Path(remit.__file__).parent, world.folder / "patched/remit"
    # Only the folders that lead to the module are copied. The others are links.
    for folder in reversed(Path(module).parents):
        (copy / folder).mkdir(parents=True)
        for each in (source / folder).iterdir():
            if each.is_file():
                shutil.copy2(each, copy / folder)
            elif each.name == "__pycache__":
                shutil.copytree(each, copy / folder / each.name)
            elif not (source / module).is_relative_to(each):
                (copy / folder / each.name).symlink_to(each)
    with (copy / module).open("a") as file:
        file.write(f"\n{lines}\n")
    return {"PYTHONPATH": str(copy.parent)}


class Findings:
    def __init__(self, world, env=None):
        done = world.remit("doctor", "--json", env=env)
        assert done.stdout, done.stderr
        found = json.loads(done.stdout)
        self.status, self.text = done.returncode, done.stdout + done.stderr
        self.rows = {row["name"]: row for row in found["setup"] + found["promises"]}
        self.promises = {row["name"]: row["state"] for row in found["promises"]}
        assert found["ok"] == (done.returncode == 0)

    def named(self, state):
        return {name for name, row in self.rows.items() if row["state"] == state}

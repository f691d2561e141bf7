"""Commands that install dependencies, with what a question about them must show."""

import shlex

from remit.core.effects import RunCommand


class Install(RunCommand, frozen=True):
    changes: str = ""  # to the project's dependencies, which the user has yet to approve
    likely_hosts: tuple[str, ...] = ()  # that its lock files name. A question offers them


class Setup(Install, frozen=True):
    """Several commands under one approval. `argv` is the last of them."""

    action = "setup"
    commands: tuple[tuple[str, ...], ...] = ()

    def arguments(self) -> dict[str, object]:
        place = [] if self.cwd == "." else [("cd", self.cwd)]
        return {"commands": " && ".join(map(shlex.join, (*place, *self.commands)))}

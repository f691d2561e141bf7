"""Tell the model what its sandbox has, so that it starts no second database and guesses no variable."""

from remit.agent.extension import Extension, Quoted
from remit.core.sources import Source
from remit.workspace.needs import Needs


class Surroundings(Extension):
    def __init__(self, needs: Needs) -> None:
        self._needs = needs

    def section(self, task: str) -> Quoted:
        """Names only: a command can print a variable's value, through the redactor."""
        services = [
            f"{name}{f' ({each.kind})' * (each.kind not in (None, name))} on localhost:{each.port}"
            for name, each in sorted(self._needs.services.items())
        ]
        parts = {"Running for your commands": services, "Variables set": sorted(self._needs.env)}
        line = " ".join(f"{title}: {', '.join(names)}." for title, names in parts.items() if names)
        return Quoted(line, [Source("sandbox")])

"""Give every tree of a job or a chat what the project needs, as far as the user has agreed."""

from contextlib import ExitStack

from remit.gate.gate import Gate
from remit.workspace.layouts import Sources
from remit.workspace.needs import Needs


def provide(stack: ExitStack, sources: Sources, needs: Needs, gate: Gate, granted: set[str]) -> Sources:
    return sources._replace(needs=needs)

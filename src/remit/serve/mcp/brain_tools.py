"""The code graph of the user's checkout, for a calling agent."""

import posixpath
from typing import Annotated, Literal

from msgspec import Meta

from remit.core.effects import AskGraph, Effect, Outcome
from remit.core.errors import UsageError
from remit.gate.gate import Gate
from remit.policy.effects import Standing
from remit.serve.fields import Asked, Line
from remit.serve.mcp.caller import Caller
from remit.serve.mcp.tool import Tool


class GraphQuestion(Asked, frozen=True):
    ask: Literal["find", "callers", "callees", "outline", "impact", "map"]
    about: Annotated[Line, Meta(description="A name, Class.name, a path from the root, or words.")] = ""


def brain(caller: Caller, asked: GraphQuestion) -> str:
    """Ask the code graph of the files as they are now. find, callers, callees: about a name. outline: a path
    or a class. impact: the code and tests that a name or a path reaches; by default, that the uncommitted
    changes do. map: the project in brief, ranked by some words."""
    about = asked.about.strip().removeprefix(f"{caller.root}/")
    if not about and asked.ask in ("find", "callers", "callees"):
        raise UsageError(f"{asked.ask} needs a name in `about`.")
    if asked.ask in ("outline", "impact"):
        about = posixpath.normpath(about)
    gate = Gate(caller.record, Standing(excludes=caller.excludes), "", tuple)
    return gate.perform(AskGraph(asked.ask, about), _Graph(caller), caller.token.initiator).text or "[empty]"


class _Graph:
    def __init__(self, caller: Caller) -> None:
        self._root, self._excludes, self._listing = caller.root, caller.excludes, caller.listing

    def perform(self, effect: Effect) -> Outcome:
        from remit.brain import briefly, checkout

        assert isinstance(effect, AskGraph)
        with checkout.open_graph(self._root, excludes=self._excludes, listing=self._listing) as graph:
            text, _ = briefly.answer(
                graph, effect.ask, effect.about, lambda: checkout.committed_versions(graph)
            )
        return Outcome(text=text)


TOOLS = (Tool(brain),)

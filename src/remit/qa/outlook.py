"""What a flow will do, as far as that shows before it runs: which apps it clears, and which it opens."""

from collections.abc import Iterator
from contextlib import ExitStack

from remit.core.errors import RemitError
from remit.core.origins import is_address
from remit.qa.format.flow import EXPRESSION, Deferred, Flow, Options, Step
from remit.qa.gate import ClearState
from remit.qa.playing.apps import app_of
from remit.qa.playing.checks import is_true
from remit.qa.playing.commands import COMMANDS
from remit.qa.playing.player import MAX_STEPS, retries_of
from remit.qa.playing.stage import Freshness
from remit.qa.results import Platform
from remit.qa.scripts import ScriptError, Scripts

_MAX_CLEARS = 200  # a flow
_LAUNCHING = frozenset(name for name, command in COMMANDS.items() if command.may_launch)
_OPENING = frozenset(("launchApp", "openLink", "openBrowser"))
_UNKNOWN = object()


class Outlook:
    """It runs no script, so a value that rests on one is unknown. What may happen counts as happening."""

    def __init__(self, platform: Platform, scripts: Scripts, fresh: Freshness, device: str = "") -> None:
        self.clears: list[ClearState] = []
        self.apps: dict[str, None] = {}
        self._platform, self._scripts, self._fresh, self._device = platform, scripts, fresh, device
        self._steps = 0

    def walk(self, flow: Flow, app: str) -> None:
        with self._scope(flow.env):
            app = app_of(self._known({"appId": flow.app}, "appId"), app, self._platform)
            for step in flow.all_steps:
                self._step(step, app)

    def _step(self, step: Step, app: str) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS or len(self.clears) > _MAX_CLEARS:
            raise RemitError(f"{step.place}: the flow has over {MAX_STEPS:,} steps or {_MAX_CLEARS} clears.")
        if not self._may_hold(step.options.get("when", {})):
            return
        if step.body and not step.commands.isdisjoint({"clearState", *_OPENING}):
            self._block(step, step.body, app)
            return
        if step.command in _OPENING or step.command == "clearState":
            self._note(step, app)
        if step.commands & _LAUNCHING:
            self._fresh.end()

    def _block(self, step: Step, body: Flow, app: str) -> None:
        options = self._known(step.options, "times", "maxRetries")
        rounds = options.get("times", 1) + retries_of(step, options)
        with self._scope(step.options.get("env", {})):
            for _ in range(rounds if "clearState" in step.commands else min(rounds, 1)):
                before = len(self.clears), self._fresh.is_all, len(self._fresh.apps)
                self.walk(body, app)
                if before == (len(self.clears), self._fresh.is_all, len(self._fresh.apps)):
                    break

    def _note(self, step: Step, app: str) -> None:
        options = self._known(step.options, "appId", "url", "link", "clearState")
        if "link" in step.options:
            if self._platform == "web" and is_address(link := options.get("link", "")):
                self.apps[link] = None
        elif all(key in options for key in ("appId", "url") if key in step.options):
            self.apps[app := app_of(options, app, self._platform)] = None
            clears = "clearState" in step.commands and options.get("clearState", True)
            if clears and not self._fresh.has(app):
                self.clears.append(ClearState(app, self._device, step.place))

    def _scope(self, env: Options) -> ExitStack:
        scopes = ExitStack()
        for name in env:
            scopes.enter_context(self._scripts.scope({name: self._known(env, name).get(name, "undefined")}))
        return scopes

    def _may_hold(self, condition: Options) -> bool:
        known = self._known(condition, "platform", "true")
        return known.get("platform", self._platform) == self._platform and is_true(known.get("true", "true"))

    def _known(self, options: Options, *keys: str) -> Options:
        values = {key: self._value(options[key]) for key in keys if key in options}
        return {key: value for key, value in values.items() if value is not _UNKNOWN}

    def _value(self, value: object) -> object:
        if not isinstance(value, Deferred):
            return value
        if any("output" in source or "copiedText" in source for _, source in EXPRESSION.findall(value.text)):
            return _UNKNOWN
        try:
            resolved = self._scripts.resolved(value)
        except ScriptError:
            return _UNKNOWN
        return _UNKNOWN if isinstance(resolved, str) and resolved.startswith("undefined") else resolved


def every_step(flow: Flow) -> Iterator[Step]:
    """Each once, however often it is used."""
    waiting, met = [flow], {id(flow)}
    while waiting:
        for step in waiting.pop().all_steps:
            yield step
            if step.body and id(step.body) not in met:
                met.add(id(step.body))
                waiting.append(step.body)

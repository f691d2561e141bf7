"""Commands that start, stop and set up an app or its device."""

from collections.abc import Callable

from remit.core.origins import is_address
from remit.qa.driver import Driver, Setting
from remit.qa.format.flow import Options
from remit.qa.gate import ClearState
from remit.qa.playing.stage import Skipped, Stage
from remit.qa.results import Platform

_EVERY_PERMISSION = {"all": "allow"}


def app_of(options: Options, flows_app: str, platform: Platform) -> str:
    """On the web only an address counts, so that a subflow can be shared with Android."""
    named = str(options.get("url") or options.get("appId") or flows_app).strip()
    return named if is_address(named) == (platform == "web") else flows_app


def launch_app(stage: Stage, options: Options) -> None:
    app, restart = app_of(options, stage.app, stage.platform), options.get("stopApp", True)
    if options.get("clearState") and not stage.fresh.has(app):
        clear_state(stage, options)
    if "permissions" in options:
        set_permissions(stage, options)
    elif stage.platform == "android" and app not in stage.permitted:  # as Maestro does
        set_permissions(stage, {"appId": app, "permissions": _EVERY_PERMISSION})
    stage.act(lambda driver: driver.launch(app, options.get("arguments", {}), restart=restart))
    if restart:
        stage.secrecy.app_ended(app)


def clear_state(stage: Stage, options: Options) -> None:
    if stage.fresh.has(app := app_of(options, stage.app, stage.platform)):
        raise Skipped("The app has not run yet, so there is nothing to clear.")
    stage.gate.clear(
        ClearState(app, stage.driver.device, stage.place),
        lambda: stage.act(lambda driver: driver.clear_state(app), may_launch=False),
    )
    stage.permitted.discard(app)


def stop_app(stage: Stage, options: Options, *, gently: bool = False) -> None:
    app = app_of(options, stage.app, stage.platform)
    stage.act(lambda driver: driver.stop(app, gently=gently), may_launch=False)


def set_permissions(stage: Stage, options: Options) -> None:
    app, permissions = app_of(options, stage.app, stage.platform), options["permissions"]
    stage.act(lambda driver: driver.set_permissions(app, permissions), may_launch=False)
    (stage.permitted.add if permissions == _EVERY_PERMISSION else stage.permitted.discard)(app)


def open_link(stage: Stage, options: Options) -> None:
    stage.act(lambda driver: driver.open_link(options["link"]))


def add_media(stage: Stage, options: Options) -> None:
    def add(driver: Driver) -> None:
        for file in options["media"]:
            driver.add_media(file)

    stage.act(add, may_launch=False)


def changing(setting: Setting, template: str) -> Callable[[Stage, Options], None]:
    def change(stage: Stage, options: Options) -> None:
        stage.act(lambda driver: driver.change(setting, template.format_map(options)), may_launch=False)

    return change

"""A run: flows, one after another, on their drivers. It needs no terminal."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from remit.core.errors import Blocked, RemitError, UsageError, explain
from remit.core.origins import is_address
from remit.core.verdict import Category
from remit.gate import trust
from remit.ledger.log import now
from remit.qa import credentials, store
from remit.qa.driver import DeviceLost, Driver, Opening, open_driver
from remit.qa.format.flow import Flow
from remit.qa.format.suite import Suite
from remit.qa.gate import ClearState, FlowGate, RunStep
from remit.qa.outlook import Outlook, every_step
from remit.qa.playing.evidence import Evidence
from remit.qa.playing.eyes import Eyes, StepFailed
from remit.qa.playing.player import ENDS_THE_RUN, Player, Progress
from remit.qa.playing.stage import WAIT_SECONDS, Freshness, Stage
from remit.qa.report.files import write_reports
from remit.qa.results import FlowResult, Platform, RunResult, Status
from remit.qa.scripts import Scripts
from remit.qa.secrecy import Secrecy
from remit.secrets import known

_WORST_FIRST: tuple[Status, ...] = ("error", "failed")


@dataclass(frozen=True)
class Wishes:
    env: Mapping[str, str] = field(default_factory=dict)  # the flows' variables
    environment: Mapping[str, str] = field(default_factory=dict)  # for `MAESTRO_*` and credentials
    packages: tuple[Path, ...] = ()  # APKs to install first
    device: str = ""
    driver: str = ""
    headed: bool = False
    wait_seconds: float = WAIT_SECONDS
    may_prompt: bool = False  # to unlock the keychain
    # A job gives its own two, since it creates nothing in the checkout.
    runs_folder: Path | None = None
    lay_sources: Callable[[set[str]], Path] | None = None  # a folder with the files that frames name
    secrecy: Secrecy | None = None  # of earlier runs, whose text may still be on the screen
    progress: Progress = lambda flow, step: None
    open_driver: Callable[[Platform, Opening], Driver] = open_driver


class Finished(NamedTuple):
    result: RunResult
    folder: Path


class _Planned(NamedTuple):
    flow: Flow
    platform: Platform
    app: str


def run_flows(suite: Suite, gate: FlowGate, wishes: Wishes) -> Finished:
    """Raises Blocked while an approval is open. Once it is given, call it again: the run starts over."""
    suite.require_runnable()
    trust.require(gate.record.ledger.grants(str(gate.root)), str(gate.root), None)
    try:
        with ExitStack() as opened:
            return _Run(suite, gate, wishes, opened).carry_out()
    except RemitError as error:
        error.message, error.hint = gate.record.scrub((error.message, error.hint))
        raise


def target_of(flow: Flow, scripts: Scripts | None = None) -> tuple[Platform, str]:
    """Its platform, and the application id or the address that its header names."""
    scripts = scripts or Scripts({})
    try:
        with scripts.scope(flow.env):
            app = scripts.resolved(flow.app).strip()
    except RemitError as error:
        raise RemitError(f"{flow.file}: {error}") from None
    if not app or app.startswith("undefined") or (flow.is_web and not is_address(app)):
        wanted = "an http or https address" if flow.is_web else "an application id"
        raise UsageError(
            f"{flow.file}: its header names `{app}`, which is not {wanted}.",
            "If it uses a variable, pass that with `-e NAME=VALUE`.",
        )
    return "web" if is_address(app) else "android", app


class _Run:
    def __init__(self, suite: Suite, gate: FlowGate, wishes: Wishes, opened: ExitStack) -> None:
        self._suite, self._gate, self._wishes, self._opened = suite, gate, wishes, opened
        self._began = time.perf_counter()
        self._result = RunResult(
            id=store.new_id(), started=now(), workspace=str(gate.root), job=gate.record.job
        )
        self._secrecy = wishes.secrecy or Secrecy(gate.record)
        self._drivers: dict[Platform, Driver] = {}
        self._lost: set[Platform] = set()
        self._fresh: dict[Platform, Freshness] = {"android": Freshness(), "web": Freshness()}
        gate.record.redactor.scanner.learn(known.from_environment(wishes.env))
        steps = [step for flow in suite.flows for step in every_step(flow)]
        self._credentials = {
            name: credentials.load(name, wishes.environment, may_prompt=wishes.may_prompt)
            for name in {step.options["credential"] for step in steps if "credential" in step.options}
        }
        for credential in self._credentials.values():
            self._secrecy.hide(credential.value, is_credential=True)

    def carry_out(self) -> Finished:
        planned = [self._plan(flow) for flow in self._suite.flows]
        folder = (self._wishes.runs_folder or store.make_room(self._gate.root)) / self._result.id
        self._open_drivers(planned)
        self._gate.agree_to_clears(self._clears(planned))
        folder.mkdir(mode=0o700, parents=True)
        evidence, is_waiting = Evidence(folder, self._secrecy), False
        try:
            for each in planned:
                try:
                    self._play(each, evidence)
                finally:
                    self._save(folder)
        except Blocked:
            is_waiting = True
            raise
        except (RemitError, KeyboardInterrupt):
            self._report(folder)
            raise
        finally:
            if not is_waiting:
                self._gate.lapse_clears()
        self._report(folder)
        return Finished(self._result, folder)

    def _report(self, folder: Path) -> None:
        sources = self._tie_crashes_to_sources()
        self._save(folder)
        write_reports(folder, self._result, sources, self._secrecy.clean)

    def _scripts(self, flow: Flow, platform: Platform | None = None) -> Scripts:
        driver = self._drivers.get(platform) if platform else None
        shell = {key: value for key, value in self._wishes.environment.items() if key.startswith("MAESTRO_")}
        own = {"MAESTRO_FILENAME": flow.path.stem, "MAESTRO_SHARD_ID": "1", "MAESTRO_SHARD_INDEX": "0"}
        own |= {"MAESTRO_DEVICE_UDID": driver.device} if driver else {}
        scripts = Scripts({**shell, **self._wishes.env, **own})
        scripts.own["platform"] = platform or ("web" if flow.is_web else "android")
        return scripts

    def _plan(self, flow: Flow) -> _Planned:
        return _Planned(flow, *target_of(flow, self._scripts(flow)))

    def _outlook(self, planned: _Planned, fresh: Freshness, device: str = "") -> Outlook:
        outlook = Outlook(planned.platform, self._scripts(planned.flow, planned.platform), fresh, device)
        outlook.walk(planned.flow, planned.app)
        return outlook

    def _open_drivers(self, planned: list[_Planned]) -> None:
        wishes, apps = self._wishes, dict[Platform, dict[str, None]]()
        for each in planned:
            apps.setdefault(each.platform, {}).update(
                {each.app: None} | self._outlook(each, Freshness()).apps
            )
        if wishes.packages and "android" not in apps:
            raise UsageError("There is an APK to install, but no flow is for Android.")
        for platform, named in apps.items():
            opening = Opening(
                self._gate, self._gate.root, tuple(named), wishes.device, wishes.driver, wishes.headed
            )
            self._drivers[platform] = driver = wishes.open_driver(platform, opening)
            self._opened.callback(driver.close)
        for package in wishes.packages:
            self._install(self._drivers["android"], package)

    def _install(self, driver: Driver, package: Path) -> None:
        effect = RunStep("install", driver.device, str(package))
        if absent := self._gate.step(effect, Category.BUILD_TEST, lambda: driver.install(package)):
            self._fresh["android"].apps.add(absent)

    def _clears(self, planned: list[_Planned]) -> list[ClearState]:
        fresh, clears = deepcopy(self._fresh), []
        for each in planned:
            driver = self._drivers[each.platform]
            fresh[each.platform].is_all = driver.starts_empty
            clears += self._outlook(each, fresh[each.platform], driver.device).clears
        return clears

    def _play(self, planned: _Planned, evidence: Evidence) -> None:
        (flow, platform, app), driver = planned, self._drivers[planned.platform]
        clean, began = self._secrecy.clean, time.perf_counter()
        result = FlowResult(
            name=clean(flow.name),
            file=flow.file,
            platform=platform,
            app=clean(app),
            device=driver.device,
            tags=flow.tags,
            properties=self._gate.record.scrub(flow.properties),
        )
        why_not = self._why_skipped(result)
        self._result.flows.append(result)
        if why_not:
            result.status, result.message = "skipped", why_not
            return
        self._fresh[platform].is_all = driver.starts_empty
        if driver.starts_empty:
            self._secrecy.screen_is_new()
        stage = Stage(
            driver,
            platform,
            self._gate,
            Eyes(driver, self._secrecy),
            self._scripts(flow, platform),
            self._secrecy,
            self._credentials,
            self._fresh[platform],
            self._wishes.wait_seconds,
            main_app=app,
            app=app,
        )
        try:
            driver.begin(app)
            Player(stage, evidence, self._result.flows, self._wishes.progress).play(flow)
        except BaseException as error:
            result.status = "failed" if isinstance(error, StepFailed) else "error"
            result.message = (
                clean(str(explain(error))) if isinstance(error, Exception) else "It was interrupted."
            )
            if isinstance(error, DeviceLost):
                self._lost.add(platform)
                result.is_lost = True
            elif isinstance(error, ENDS_THE_RUN) or not isinstance(error, RemitError):
                raise
        finally:
            result.duration_ms = round((time.perf_counter() - began) * 1000, 1)
            result.refused = tuple(
                each for each in stage.eyes.refused if clean(each) == each and not self._secrecy.is_in(each)
            )

    def _why_skipped(self, result: FlowResult) -> str:
        if result.platform in self._lost:
            return f"{result.device} was lost."
        chained = self._suite.chained
        failed = (each for each in self._result.flows if each.status in _WORST_FIRST and each.file in chained)
        first = next(failed, None) if result.file in chained else None
        return f"It comes after {first.name}, which failed." if first else ""

    def _save(self, folder: Path) -> None:
        statuses = {flow.status for flow in self._result.flows}
        is_whole = len(self._result.flows) == len(self._suite.flows)
        # A run that is killed between two flows must not read as passed.
        self._result.status = next((each for each in _WORST_FIRST if each in statuses), "passed")
        self._result.status = self._result.status if is_whole else "error"
        self._result.duration_ms = round((time.perf_counter() - self._began) * 1000, 1)
        store.save(folder, self._result)

    def _tie_crashes_to_sources(self) -> Path | None:
        """Returns the folder that has them."""
        steps = [step for flow in self._result.flows for step in flow.steps]
        if not (crashed := [step for step in steps if any(crash.frames for crash in step.crashes)]):
            return None
        from remit.brain.checkout import open_graph
        from remit.brain.graph import Graph
        from remit.brain.listing import list_files
        from remit.qa.sources import Sources

        root, lay = self._gate.root, self._wishes.lay_sources
        with suppress(RemitError, OSError):  # the frames still have their files' names
            if lay:
                root = lay({frame.file for step in crashed for each in step.crashes for frame in each.frames})
            with Graph(root / ".graph.db", root, list_files(root)) if lay else open_graph(root) as graph:
                sources = Sources(graph)
                for step in crashed:
                    step.crashes = tuple(map(sources.tied, step.crashes))
            return root
        return None

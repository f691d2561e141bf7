"""Run flows on one version of a job's app: its APK on a device, or its services in a browser."""

import os
import posixpath
import tempfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from remit.core.effects import Effect
from remit.core.errors import Blocked, Failed, RemitError, ToolError, UsageError
from remit.core.interrupts import interruptible
from remit.core.verdict import Category, Decision, Verdict
from remit.effects import files
from remit.gate.asking import Denied
from remit.gate.tree_origins import NotServed, TreeOrigins, served_ports
from remit.jobs.folders import JobFolder
from remit.jobs.verification.pinned_flows import Judging
from remit.jobs.verification.stage import Stage, Stages
from remit.qa.driver import Driver, Opening
from remit.qa.format.suite import Suite
from remit.qa.gate import FlowGate
from remit.qa.report.files import PAGE
from remit.qa.report.words import cause_of
from remit.qa.results import FlowResult, Status
from remit.qa.run import Wishes, run_flows
from remit.qa.secrecy import Secrecy
from remit.qa.troubles import has_server_failed, last_fault, trouble_of
from remit.workspace.checks.output import clean_lines

_LENDING = Verdict(
    Category.NETWORK,
    Decision.ASK,
    "The app that gets it is the job's build, whose code you have not reviewed, on a device with a network.",
)


class LendCredential(Effect, frozen=True):
    action, _shown = "credential", ("name", "app")
    name: str
    app: str


class Fared(Struct, frozen=True):
    """One flow on one version."""

    status: Status
    trouble: str = ""  # for the model
    steps_passed: int = 0
    report: str = ""
    can_be_mended: bool = True  # by a change to the code
    has_crashed: bool = False


class _Obstacle(RemitError):
    """The app never came up. The cause may lie in the code."""


class FlowRunner:
    def __init__(self, stages: Stages, root: Path, chained: set[str], device: str) -> None:
        self._stages, self._root, self._chained, self._device = stages, root, chained, device
        self._record = stages.gate.record
        self._folder = JobFolder(self._record.job)

    def run(self, stage: Stage, on: str, flows: Sequence[Judging]) -> dict[str, Fared]:
        """By file, for flows of one platform. It is recorded, so that no wait repeats a run or a clear."""
        names = [each.flow.file for each in flows]
        identity = {"on": on, "tree": stage.tree, "step": f"{flows[0].platform} flows"}
        if (fared := self._recorded(identity)) is not None:
            return fared
        try:
            fared = self._run_anew(stage, flows)
        except (_Obstacle, NotServed, Denied) as error:
            why = self._record.redact(str(error))
            fared = dict.fromkeys(names, Fared("error", why, can_be_mended=isinstance(error, _Obstacle)))
        except (Blocked, Failed):
            raise
        except RemitError as error:  # no device, browser or credential
            unblock = f"Then run `remit unblock {self._record.job}`."
            raise Blocked("flows", f"The flows can't run. {error}", unblock) from None
        passed = sum(each.status == "passed" for each in fared.values())
        summary = f"{passed} of {len(fared)} passed"
        self._record.add("check", {"summary": summary}, own={**identity, "cached": False}, payload=fared)
        return fared

    def _recorded(self, identity: dict[str, str]) -> dict[str, Fared] | None:
        ledger, job = self._record.ledger, self._record.job
        # A user who follows up may have mended the cause. An approval, though, is part of this run.
        since = max((each.seq for each in ledger.from_users(job, "follow")), default=0)
        events = ledger.events(job, "check", after=since)
        same = [each for each in events if identity.items() <= each.facts.items()]
        payload = ledger.payload(same[-1].seq) if same else None
        return msgspec.json.decode(payload, type=dict[str, Fared]) if payload else None

    def _run_anew(self, stage: Stage, flows: Sequence[Judging]) -> dict[str, Fared]:
        gate = FlowGate(self._record, self._stages.gate.standing, self._root, initiator="remit")
        refused: list[str] = []
        secrecy = Secrecy(self._record)
        with ExitStack() as stack:
            sources = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._folder.trees)))
            wishes = Wishes(
                environment={key: value for key, value in os.environ.items() if key.startswith("REMIT_QA_")},
                runs_folder=self._folder.qa,
                secrecy=secrecy,
                lay_sources=lambda names: self._lay_sources(stage.tree, names, sources),
            )
            if flows[0].platform == "web":
                origins = self._served(stage)
                wishes = replace(wishes, open_driver=lambda _, opening: _browser(opening, origins))
                stack.callback(lambda: refused.extend(origins.refused))
            else:
                wishes = replace(wishes, packages=(self._apk(stage, flows),), device=self._device)
                _agree_to_credentials(gate, flows)
            result, folder = run_flows(
                Suite([each.flow for each in flows], chained=self._chained), gate, wishes
            )
        if lost := next((each for each in result.flows if each.is_lost), None):
            raise RemitError(lost.message)
        notes, quotes_app = [], not any(each.credentials for each in flows)
        if refused:
            notes.append(f"The browser reaches only the job's own services, so not {', '.join(refused[:5])}.")
        if any(each.status != "passed" and has_server_failed(each) for each in result.flows):
            for name, log in stage.place().service_logs().items():
                if lines := secrecy.clean_lines(clean_lines(log.strip())):
                    notes += [f"From the log of the service {name}:", *last_fault(lines)]
        return {
            each.flow.file: _fared(flow, folder / PAGE, notes, quotes_app=quotes_app)
            for each, flow in zip(flows, result.flows, strict=True)
        }

    def _served(self, stage: Stage) -> TreeOrigins:
        tree = stage.place()
        try:
            with interruptible():
                tree.await_services()
        except ToolError as error:
            raise _Obstacle(error.message) from None
        return TreeOrigins(self._record, served_ports(tree.sources.needs.services), tree.connect)

    def _apk(self, stage: Stage, flows: Sequence[Judging]) -> Path:
        from remit.jobs.builds.in_job import build_apk_in
        from remit.qa.android.apk import application_id

        kept = self._folder.apks / f"{stage.tree}.apk"
        if not kept.exists():
            try:
                into = kept.with_suffix("")
                built = build_apk_in(self._stages.gate, stage.place(), into, flows[0].app)
            except (Blocked, Failed):
                raise
            except UsageError as error:
                raise NotServed(f"remit can't tell which app to build. {error.message}") from None
            except RemitError as error:
                raise _Obstacle(error.message) from None
            built.path.replace(kept)
            files.remove(into)
        stage.discard()  # a wait for the device must not hold a Gradle daemon
        app = application_id(kept)
        if other := next((each for each in flows if each.app != app), None):
            raise NotServed(
                f"The job's tree builds {app}, and {other.flow.file} is for {other.app}, "
                "so its change would not be tested."
            )
        return kept

    def _lay_sources(self, tree: str, frame_files: Collection[str], into: Path) -> Path:
        """Those files of this version that a crash's frames may mean."""
        names = {posixpath.basename(unquote(each.partition("?")[0])) for each in frame_files}
        store = self._stages.store
        for entry in store.git.fields("ls-tree", "-r", "-z", tree):
            facts, _, path = entry.partition("\t")
            is_wanted = facts.startswith("100") and posixpath.basename(path) in {*names, "pubspec.yaml"}
            is_shown = path not in store.base.unseen and not (store.excludes and store.excludes(path))
            if is_wanted and is_shown and ".." not in path.split("/"):
                (into / path).parent.mkdir(parents=True, exist_ok=True)
                (into / path).write_bytes(store.git.run("cat-file", "blob", facts.split()[2]))
        return into


def _browser(opening: Opening, origins: TreeOrigins) -> Driver:
    from remit.qa.web.driver import open_driver

    return open_driver(opening, origins)


def _agree_to_credentials(gate: FlowGate, flows: Sequence[Judging]) -> None:
    wanted = dict.fromkeys(
        LendCredential(name, each.app) for each in flows for name in sorted(each.credentials)
    )
    new = [each for each in wanted if not gate.was_approved(each)]
    gate.agree([(each, _LENDING) for each in new])
    for each in new:
        gate.act(each, _LENDING, lambda: None)


def _fared(flow: FlowResult, report: Path, notes: Sequence[str], *, quotes_app: bool) -> Fared:
    if flow.status == "passed":
        return Fared("passed", report=str(report))
    cause, trouble = cause_of(flow), "\n".join([trouble_of(flow, quotes_app=quotes_app), *notes])
    # Each place counts once, or a step that was retried more often would pass for progress.
    earlier = flow.steps[: cause.number - 1] if cause else []
    passed = {(each.file, each.line) for each in earlier if each.status == "passed"}
    has_crashed = any(crash.kind != "exception" for step in flow.steps for crash in step.crashes)
    return Fared(flow.status, trouble, len(passed), str(report), has_crashed=has_crashed)

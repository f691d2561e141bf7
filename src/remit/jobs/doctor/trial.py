"""Run a trusted workspace's checks on its current commit, as a job would. It downloads nothing."""

from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from remit.effects import files
from remit.gate.record import Record
from remit.jobs.configuration.settings import load_settings
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.doctor.promises import new_folder
from remit.jobs.request import Request
from remit.jobs.submit import Submission
from remit.jobs.terms import terms_without_model
from remit.jobs.verification.project import Project
from remit.jobs.verification.stage import Stages
from remit.jobs.verification.verdict import Run
from remit.jobs.workbench import Places, Workbench
from remit.ledger.log import Ledger
from remit.models import providers
from remit.policy.effects import Standing
from remit.secrets.redactor import Redactor
from remit.workspace.checks.output import clean_lines
from remit.workspace.checks.selection import Command
from remit.workspace.tree import Tree


def try_tests(ledger: Ledger, root: Path, seconds: int) -> list[Run]:
    """Its commands go on record under the name of its folder, `doctor-<id>`."""
    model = providers.no_model()
    with ExitStack() as stack:
        stack.callback(files.remove, folder := new_folder(stack))
        submission = Submission(Request(id=folder.name, task="", folder=str(root)), model, sends=False)
        site, order = submission.plan(ledger.grants(str(root)))
        if not order.checks:
            return []
        record = Record(ledger, folder.name, Redactor(site.scanner, order.salt))
        terms = terms_without_model(str(root), local_only=False)
        places, standing = Places(folder / "trees", folder / "git"), Standing(dry_run=True)
        bench = Workbench(stack, record, site, order, terms, load_settings(), places, site.base.oid, standing)
        sources = bench.sources_for(None)
        project = Project(site.base, sources.host.env, order)
        stages = Stages(
            bench.gate, bench.store, bench.trees, seconds, project, in_sequence=not order.checks_were_found
        )
        stack.enter_context(closing(stages))
        probe = Tree.in_best_tier(bench.trees / "tier", sources.without_services())
        probe.discard()
        require_pass(probe.tier, bench.trees / "self-test")
        stages.tier = probe.tier
        with stages.open("doctor", site.base.tree, sources) as stage:
            runs = stage.run_anew([Command(argv) for argv in order.checks])
        # Colour codes may have split a secret.
        return [replace(run, output=record.redact("\n".join(clean_lines(run.output)))) for run in runs]

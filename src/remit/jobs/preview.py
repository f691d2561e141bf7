"""A job's first request, put together as the job would, with nothing sent or recorded."""

from contextlib import ExitStack, closing
from typing import NamedTuple, NoReturn

from remit.agent.code_graph import CodeGraph
from remit.agent.context import Context
from remit.core.home import cache_dir
from remit.core.sources import Source
from remit.gate.model_call import ModelCaller, Recorder
from remit.gate.record import Record
from remit.gate.transcript import Transcript
from remit.jobs import exclusions
from remit.jobs.attachments.quoting import cleared
from remit.jobs.configuration.settings import load_settings
from remit.jobs.equipment import Equipment
from remit.jobs.first_message import opening
from remit.jobs.request import Request
from remit.jobs.submit import Submission
from remit.ledger.log import Ledger
from remit.models.prices import price_for
from remit.models.providers import Model
from remit.secrets.redactor import Redactor
from remit.workspace.snapshot import Snapshot


class Preview(NamedTuple):
    body: bytes
    model: Model
    url: str
    sources: list[Source]


class _NoAttempts(Recorder):
    def reserve(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError("a preview sends nothing")

    settle = reserve


def preview(ledger: Ledger, request: Request) -> Preview:
    submission, settings = Submission(request, sends=False), load_settings()
    model = submission.model
    assert model
    site, order = submission.plan(ledger.grants(str(submission.repository.root)))
    # A submission and its run each have a redactor of their own.
    submitted, record = (Record(ledger, request.id, Redactor(site.scanner, order.salt)) for _ in range(2))
    excluded = exclusions.in_force(model.provider, settings, submission.repository.root, order)
    with ExitStack() as stack:
        withheld, snapshot = None, stack.enter_context(closing(Snapshot(site.base)))
        graph = stack.enter_context(closing(CodeGraph(snapshot, excluded)))
        if excluded:
            withheld = stack.enter_context(
                closing(exclusions.withheld(excluded, site, snapshot, site.base.oid))
            )
        transcript = Transcript(record, 1, withheld)
        equipment = Equipment(
            str(submission.repository.root),
            order,
            transcript,
            graph,
            site.base.files,
            edits=not order.read_only,
        )
        task = submitted.redact(request.task)
        attached = cleared(request.attachments, submitted)
        message, sources = opening(task, site.base, order, transcript, equipment.sections(task), attached)
        context = Context(equipment.system, equipment.specs, [transcript.cleared(message)])
    context.advance()
    price, budget = price_for(model, settings.prices, cache_dir()), submission.budget * (1 / order.candidates)
    with closing(ModelCaller(model, None, price, budget, 0.0, _NoAttempts())) as caller:
        return Preview(caller.draft(context.prompt()), model, caller.url, sources)

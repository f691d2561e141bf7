"""Which hosts a command may reach: those that its approval showed, and those that the user had remembered."""

from collections.abc import Iterable, Set
from contextlib import suppress

from msgspec.structs import replace

from remit.core.effects import RunCommand
from remit.core.verdict import Category, Verdict
from remit.gate import approvals
from remit.gate.approvals import Question
from remit.gate.installs import Install, Setup
from remit.gate.record import Record
from remit.ledger.jobs import find_owner
from remit.policy import hosts
from remit.policy.command_rules import installs
from remit.policy.hosts import Host
from remit.policy.transfers import only_downloads

_GRANT = "host "


def terms(named: Iterable[Host]) -> dict[str, str]:
    """The subject that remembers each host, with what it means."""
    return {
        f"{_GRANT}{host}": f"Let downloads and installs reach {hosts.described([host])}, unasked."
        for host in named
    }


class HostConsent:
    def __init__(self, record: Record, command: RunCommand, verdict: Verdict, step: str) -> None:
        self._record, self._command, self._verdict = record, command, verdict
        self._subject = approvals.subject_of(command, step)

    def question(self) -> Question:
        """Asks, unless this step has asked before or needs only remembered hosts."""
        named, remembered = self._named(), self._remembered()
        is_network = self._verdict.category is Category.NETWORK
        if earlier := approvals.last_question(self._record, self._subject):
            if is_network and earlier.state == "approved":  # more may have been remembered while it waited
                return earlier._replace(hosts=_texts(parsed(earlier.hosts) | remembered))
            return earlier
        is_download = installs(self._verdict) or only_downloads(self._command.argv)
        if is_network and is_download and remembered and named <= remembered:
            # Even a download can have effects, so after a crash it is no more repeated than an approved one.
            has_begun = _has_begun(self._record, self._subject)
            return Question("used" if has_begun else "remembered", self._subject, hosts=_texts(remembered))
        shown = named | remembered | self._likely()
        return self._ask(shown, "" if shown else "It gets no host unless you add one as you approve it.")

    def would_ask_with_no_host(self) -> bool:
        asked = approvals.last_question(self._record, self._subject)
        return not (asked or self._named() or self._remembered() or self._likely())

    def ask_for(self, wanted: Set[Host]) -> Question:
        return self._ask(wanted, "")

    def ask_for_more(self, allowed: Set[Host], wanted: Set[Host]) -> Question:
        note = f"This runs it again. It has failed once, and was refused {hosts.described(wanted)}."
        return self._ask(allowed | wanted, note)

    def _ask(self, shown: Set[Host], note: str) -> Question:
        summary = approvals.summary(self._command)
        if isinstance(self._command, Install) and self._command.changes:
            summary += f" (for {self._command.changes})"
        summary += f" (reaching {hosts.described(shown)})" if shown else ""
        verdict = replace(self._verdict, why=f"{self._verdict.why} {note}".strip())
        return approvals.ask(self._record, self._subject, verdict, summary, _texts(shown))

    def _named(self) -> set[Host]:
        commands = self._command.commands if isinstance(self._command, Setup) else [self._command.argv]
        return {host for argv in commands for host in hosts.named_in(argv)}

    def _likely(self) -> set[Host]:
        return parsed(self._command.likely_hosts if isinstance(self._command, Install) else ())

    def _remembered(self) -> set[Host]:
        """A migration or a release has no use for the hosts that were remembered for downloads."""
        if self._verdict.category is not Category.NETWORK and not installs(self._verdict):
            return set()
        return remembered_hosts(self._record)


def remembered_hosts(record: Record) -> set[Host]:
    granted = record.ledger.grants(find_owner(record.ledger, record.job).workspace)
    return parsed(each.removeprefix(_GRANT) for each in granted if each.startswith(_GRANT))


def is_spent(record: Record, command: RunCommand, step: str) -> bool:
    """Whether it has begun at this step, and no question waits to run it again."""
    subject = approvals.subject_of(command, step)
    asked = approvals.last_question(record, subject)
    return asked.state == "used" if asked else _has_begun(record, subject)


def _has_begun(record: Record, subject: str) -> bool:
    return any(each.facts.get("subject") == subject for each in record.ledger.events(record.job, "action"))


def parsed(texts: Iterable[str]) -> set[Host]:
    """A name that held a secret was redacted, and so names nothing."""
    found = set()
    for text in texts:
        with suppress(ValueError):
            found.add(hosts.parse(text))
    return found


def _texts(named: Iterable[Host]) -> tuple[str, ...]:
    return tuple(map(str, sorted(named)))

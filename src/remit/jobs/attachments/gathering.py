"""From what the user names to attachments that may go to one model, with the consent that each needs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from remit.core import text_files
from remit.core.errors import Blocked, RemitError, UsageError, explain
from remit.core.terminal import one_line, valid_unicode
from remit.gate import image_consent, trust
from remit.jobs import exclusions
from remit.jobs.attachments import files, links, quoting
from remit.jobs.attachments.attachment import Attachment, images_in
from remit.jobs.attachments.links import Link
from remit.jobs.configuration.settings import load_settings
from remit.ledger.log import Ledger
from remit.models.providers import PROVIDERS, Model
from remit.policy import hosts

MAX_ATTACHMENTS = 50
MAX_TEXT_BYTES = 32 << 20
MAX_IMAGES = 20
MAX_IMAGE_BYTES = 12 << 20  # as base64 that leaves room in Gemini's 20 MB, the smallest request limit
MAX_LINKS_IN_WORDS = 5

Answer = Literal["yes", "no", "always"]


class User(Protocol):
    def tell(self, text: str) -> None: ...

    def ask(self, question: str, always: str = "") -> Answer | None:
        """None if nobody can be asked. `always` says what that answer would mean, if it may be given."""


class Destination(NamedTuple):
    job: str  # or chat; it may not be on record yet
    root: Path
    model: Model | None  # None while a local_only job has no local model
    local_only: bool


class Gatherer:
    def __init__(self, ledger: Ledger, to: Destination, user: User) -> None:
        self._ledger, self._to, self._user = ledger, to, user

    def file(self, typed: str) -> Attachment:
        found = files.read(typed, self._to.root)
        self.check([found])
        if (file := text_files.decode(found.data)) and valid_unicode(file.text) != file.text:
            self._user.tell(
                f"{one_line(typed)} is not UTF-8, so its other bytes are spelled out, as in \\xe9."
            )
        self._tell_if_cut(found, one_line(typed))
        return found

    def issue(self, link: Link) -> Attachment:
        if self._to.local_only:
            raise RemitError("local_only fetches nothing.", "Save the issue as a file, and attach that.")
        if not self._is_remembered(link):
            self._ask_to_fetch(link)
        from remit.jobs.attachments.issues import fetch

        found, remarks = fetch(link, self._ledger, self._to.job)
        self._user.tell(" ".join([f"Fetched {link.url}.", *remarks]))
        self._tell_if_cut(found, link.url)
        return found

    def issues_in(self, words: str, beside: Sequence[Attachment]) -> list[Attachment]:
        """The user may not mean them to be fetched, so nothing that goes wrong here stops the task."""
        known = {each.name for each in (*beside, *quoting.kept(self._ledger, self._to.job))}
        named, found = [link for link in links.within(words) if link.url not in known], []
        for link in named[:MAX_LINKS_IN_WORDS]:
            try:
                found.append(self.issue(link))
            except (RemitError, OSError) as error:
                self._user.tell(f"{link.url} was not fetched. {explain(error)}")
        if more := len(named[MAX_LINKS_IN_WORDS:]):
            self._user.tell(f"{more} more issues were not fetched. Name those that matter with --issue.")
        return found

    def check(self, attachments: Sequence[Attachment]) -> None:
        """Those of one message."""
        images = images_in([*quoting.kept(self._ledger, self._to.job), *attachments])
        if len(images) > MAX_IMAGES or sum(len(each.base64) for each in images) * 3 // 4 > MAX_IMAGE_BYTES:
            limits = f"{MAX_IMAGES} images, or {MAX_IMAGE_BYTES >> 20} MB of them"
            raise UsageError(f"A job or a chat takes at most {limits}.", "Attach fewer, or start a new one.")
        if len(attachments) > MAX_ATTACHMENTS or sum(len(each.data) for each in attachments) > MAX_TEXT_BYTES:
            limits = f"{MAX_ATTACHMENTS} attachments, or {MAX_TEXT_BYTES >> 20} MB of text"
            raise UsageError(f"A message takes at most {limits}.", "Attach less.")
        if excluded := self.excluded(attachments):
            provider = self._to.model.provider if self._to.model else "local models"
            raise RemitError(f"{one_line(excluded[0].name)} is excluded for {provider}.", "Leave it out.")

    def excluded(self, attachments: Sequence[Attachment]) -> list[Attachment]:
        model, root, settings = self._to.model, self._to.root, load_settings()
        providers = [model.provider] if model else [name for name, each in PROVIDERS.items() if each.local]
        lists = [
            each
            for name in providers
            for each in exclusions.patterns_by_origin(name, settings, root).values()
        ]
        if not lists:
            return []
        from remit.policy.exclusions import Exclusions

        excludes = Exclusions(lists)
        return [each for each in attachments if any(map(excludes, each.paths))]

    def agree_to_images(self, new: Sequence[Attachment], *, is_agreed: bool) -> None:
        """Also to a chat's earlier ones, which a change of model would take elsewhere."""
        ledger, (job, _, model, _) = self._ledger, self._to
        attached = [each for each in (*quoting.kept(ledger, job), *new) if each.image]
        if not model or not (lacking := image_consent.lacking(ledger, job, model, images_in(attached))):
            return
        names = ", ".join(dict.fromkeys(one_line(each.name) for each in attached if each.image in lacking))
        sending = f"{names} to {model.provider} ({model.base_url})"
        question = f"remit can't redact an image, so any secret in it would leave too. Send {sending}?"
        answer = "yes" if is_agreed else self._user.ask(question)
        if answer is None:
            problem = f"Sending {sending} needs your approval, since an image can't be redacted."
            raise Blocked("approval", problem, image_consent.HINT)
        if answer == "no":
            raise RemitError("Nothing was sent.")
        image_consent.record(ledger, job, model, lacking)

    def _is_remembered(self, link: Link) -> bool:
        reached = hosts.from_user(link.apis[0].origin)
        subjects = {_issues_subject(link), f"host {link.host}", f"host {reached}"}
        return not subjects.isdisjoint(self._ledger.grants(str(self._to.root)))

    def _ask_to_fetch(self, link: Link) -> None:
        from remit.jobs.attachments.tokens import token_for

        token, reached = token_for(link.origin, os.environ), hosts.from_user(link.apis[0].origin)
        how = f"from {hosts.described([reached])}" + (f", with {token[0]}" if token else "")
        answer = self._user.ask(f"Fetch {link.url} {how}?", "always from this host, in this workspace")
        if answer is None:
            hint = f"Run `remit trust --host {str(link.host).removesuffix(':443')}`, or this in a terminal."
            raise Blocked("approval", f"Fetching from {link.host} needs your consent.", hint)
        if answer == "no":
            raise RemitError("You said no.")
        if answer == "always":
            trust.grant(self._ledger, str(self._to.root), [_issues_subject(link)])

    def _tell_if_cut(self, attachment: Attachment, shown: str) -> None:
        if quoting.is_cut(quoting.text_of(attachment)):
            half = quoting.MAX_QUOTED_CHARS // 2
            self._user.tell(f"{shown} is long, so the model gets its first and last {half:,} characters.")


def _issues_subject(link: Link) -> str:
    """Narrower than `remit trust --host`, which opens the host to commands too."""
    return f"issues {link.host}"

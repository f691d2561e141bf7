"""An issue or a pull request with its comments, as the text that a reader of its page would see."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import closing

from msgspec import Struct

from remit.jobs.attachments.attachment import Attachment
from remit.jobs.attachments.forge_client import ForgeClient, Unavailable
from remit.jobs.attachments.links import Api, Link
from remit.jobs.attachments.visible import Reader
from remit.ledger.log import Ledger

MAX_COMMENTS = 1000
MAX_CHARS = 1_000_000


class _User(Struct):
    login: str = ""
    username: str = ""


class _Post(Struct):
    """The three forges name these fields differently, and none uses another's name for something else."""

    id: int = 0
    body: str | None = None
    description: str | None = None
    user: _User | None = None
    author: _User | None = None
    author_association: str | None = None
    created_at: str | None = None
    submitted_at: str | None = None
    state: str | None = None
    system: bool = False  # GitLab's own note of a change
    path: str | None = None  # of the file that a review comments on
    position: dict[str, object] | int | None = None
    comments_count: int = 0

    @property
    def text(self) -> str:
        return self.body or self.description or ""

    @property
    def time(self) -> str:
        return self.submitted_at or self.created_at or ""


class _Issue(_Post, kw_only=True):
    title: str
    pull_request: dict[str, object] | None = None


def fetch(link: Link, ledger: Ledger, job: str) -> tuple[Attachment, list[str]]:
    """Also what the user should know about it. The caller has the user's consent."""
    with closing(ForgeClient(link, link.apis[0].origin, ledger, job)) as client:
        api, issue = _found(client, link)
        comments, gap = _within_limits(_comments(client, api, issue), MAX_CHARS - len(issue.text))
    reader, gaps = Reader(is_github=api.forge == "github"), [gap] if gap else []
    if len(issue.text) > MAX_CHARS:
        raise Unavailable(f"{link.url} has over {MAX_CHARS:,} characters.", "Attach a part of it as a file.")
    parts = [f"Title: {reader.line(issue.title)}\nState: {reader.line(issue.state or 'unknown')}"]
    parts.append(_post(reader, "Opened", issue))
    parts += [_post(reader, "Comment", each) for each in sorted(comments, key=lambda each: each.time)]
    text = "\n\n".join([*parts, *(f"[{each}]" for each in gaps)])
    if reader.has_hidden:
        gaps.append("Text that its page doesn't show, such as HTML comments, is left out.")
    return Attachment("issue", link.url, text.encode()), gaps


def _found(client: ForgeClient, link: Link) -> tuple[Api, _Issue]:
    errors = []
    for api in link.apis:
        try:
            path, issue = client.read(api.path, _Issue)
        except Unavailable as error:
            errors.append(error)
        else:
            return api._replace(path=path.partition("?")[0]), issue
    # The forge that it isn't says "not found", or shows a page; the one that it is may know more.
    raise min(errors, key=lambda each: ("refused" not in each.message, "HTTP" not in each.message))


def _comments(client: ForgeClient, api: Api, issue: _Issue) -> Iterator[_Post]:
    if api.forge == "gitlab":
        yield from client.pages(f"{api.path}/notes", _Post, "sort=asc&per_page=100&")
        return
    size = "per_page=100&" if api.forge == "github" else ""
    yield from client.pages(f"{api.path}/comments", _Post, size)
    if issue.pull_request is None:
        return
    pull = re.sub(r"/issues(?=/\d+$)", "/pulls", api.path)
    for review in client.pages(f"{pull}/reviews", _Post, size):
        if review.state != "PENDING":  # a draft of the token's owner
            yield review
            if api.forge == "gitea" and review.comments_count:
                yield from client.pages(f"{pull}/reviews/{review.id}/comments", _Post)
    if api.forge == "github":
        yield from client.pages(f"{pull}/comments", _Post, size)


def _within_limits(posts: Iterator[_Post], room: int) -> tuple[list[_Post], str]:
    """Whole ones only, since they are not redacted yet. Also why some are missing."""
    found: list[_Post] = []
    try:
        for post in posts:
            if post.system or not post.text.strip():
                continue
            if (room := room - len(post.text)) < 0 or len(found) == MAX_COMMENTS:
                return found, f"It is too long, so only {len(found):,} of its comments were fetched."
            found.append(post)
    except Unavailable as error:  # GitLab shows even a public issue's comments only to a token
        return found, f"Its comments could not {'all ' * bool(found)}be read. {error.hint}".strip()
    return found, ""


def _post(reader: Reader, verb: str, post: _Post) -> str:
    """Its text is indented, so no line of it can pass for the start of another's comment."""
    user = post.user or post.author or _User()
    head = f"{verb} by {user.login or user.username or 'a deleted user'}"
    if post.author_association not in (None, "", "NONE"):
        head += f" ({str(post.author_association).lower().replace('_', ' ')})"
    if file := post.path or (isinstance(post.position, dict) and post.position.get("new_path")):
        head += f" on {file}"
    head += f", {post.time[:10]}" if post.time else ""
    return f"{reader.line(head)}:\n{textwrap.indent(reader.markdown(post.text) or '(no text)', '    ')}"

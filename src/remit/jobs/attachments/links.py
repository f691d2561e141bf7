"""The address of an issue or a pull request, and where its forge's API is."""

import re
from typing import Literal, NamedTuple
from urllib.parse import quote

from remit.core.errors import UsageError
from remit.policy import hosts
from remit.policy.hosts import Host

Forge = Literal["github", "gitlab", "gitea"]

_URL = re.compile(r"(?P<scheme>https?)://(?P<authority>[^/?#@\s]+)(?P<path>/[^?#\s]*)(?:[?#]\S*)?", re.I)
_NAME = r"/(?!\.\.?/)[A-Za-z0-9_.~-]+"
_NUMBER = r"/(?P<number>[0-9]{1,12})(?![\w-])"
_GITLAB = re.compile(
    rf"(?P<project>(?:{_NAME}){{2,22}}?)/-/(?P<kind>issues|work_items|merge_requests){_NUMBER}"
)
_OTHERS = re.compile(
    rf"(?P<prefix>(?:{_NAME}){{0,4}}?)(?P<project>(?:{_NAME}){{2}})/(?P<kind>issues|pulls?){_NUMBER}"
)
_IN_TEXT = re.compile(r"https?://[^\s<>\"'`()\[\]]{1,2000}", re.I)


class Api(NamedTuple):
    forge: Forge
    origin: str
    path: str  # of the issue


class Link(NamedTuple):
    url: str  # in one spelling, and without what follows the number
    origin: str
    host: Host
    apis: tuple[Api, ...]  # several, if the address doesn't tell which forge it is


def from_user(typed: str) -> Link:
    text = typed.strip().strip("<>")
    if link := _parsed(text if "://" in text else f"https://{text}"):
        return link
    # It is not repeated, since it may hold a credential.
    raise UsageError(
        "That is not the URL of an issue or a pull request on GitHub, GitLab, Gitea or Forgejo.",
        "Give it as in https://github.com/OWNER/REPO/issues/7, with no login in it.",
    )


def within(text: str) -> list[Link]:
    return [*dict.fromkeys(filter(None, map(_parsed, _IN_TEXT.findall(text))))]


def origin_of(scheme: str, authority: str) -> str:
    """In one spelling. Raises ValueError."""
    port = 80 if scheme.lower() == "http" else 443
    return f"{scheme.lower()}://{hosts.parse(authority, port)}".removesuffix(f":{port}")


def _parsed(text: str) -> Link | None:
    if not (url := _URL.fullmatch(text)):
        return None
    try:
        origin = origin_of(url["scheme"], url["authority"])
    except ValueError:
        return None
    origin = re.sub(r"^https?://(?:www\.)?((?:github|gitlab)\.com)$", r"https://\1", origin)
    if found := _GITLAB.match(url["path"]):
        kind = "merge_requests" if found["kind"] == "merge_requests" else "issues"
        project = quote(found["project"][1:], safe="")
        apis = [Api("gitlab", origin, f"/api/v4/projects/{project}/{kind}/{found['number']}")]
    elif found := _OTHERS.match(url["path"]):
        apis = _apis(origin, found)
    else:
        return None
    return Link(origin + found[0], origin, hosts.from_user(origin), tuple(apis)) if apis else None


def _apis(origin: str, found: re.Match[str]) -> list[Api]:
    """Both forges serve a pull request as an issue too."""
    path, prefix, kind = f"/repos{found['project']}/issues/{found['number']}", found["prefix"], found["kind"]
    if origin == "https://github.com" or origin.endswith(".ghe.com"):
        return [] if prefix else [Api("github", origin.replace("://", "://api."), path)]
    if origin == "https://gitlab.com":  # as it wrote an issue's address before 2020
        project = quote((prefix + found["project"])[1:], safe="")
        return [Api("gitlab", origin, f"/api/v4/projects/{project}/issues/{found['number']}")]
    gitea = [Api("gitea", origin, f"{prefix}/api/v1{path}")] * (kind != "pull")
    return gitea + [Api("github", origin, f"/api/v3{path}")] * (kind != "pulls" and not prefix)

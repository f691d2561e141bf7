"""The token for a forge. The environment says which one origin each belongs to, and a URL never does."""

import re
from collections.abc import Mapping

from remit.core import variables
from remit.core.errors import RemitError
from remit.jobs.attachments.links import origin_of

# glab and other tools pair these with GITLAB_TOKEN, which is then not gitlab.com's.
_GITLAB_HOSTS = ("GITLAB_HOST", "GL_HOST", "GITLAB_URI", "GITLAB_URL", "CI_SERVER_URL")


def token_for(origin: str, env: Mapping[str, str]) -> tuple[str, str] | None:
    """The variable, and the token in it."""
    for name, home in _homes(env).items():
        if _origin(home) != origin:
            continue
        token = variables.given(name, env)
        name = name if env.get(name, "").strip() else f"{name}_FILE"
        if token and not re.fullmatch(r"[!-~]+", token):
            raise RemitError(f"The token in {name} has a space or a non-ASCII character.", "Copy it again.")
        if token:
            return name, token
    return None


def _homes(env: Mapping[str, str]) -> dict[str, str]:
    gh_host = env.get("GH_HOST", "").strip()
    # In a workflow, GITHUB_TOKEN is of the server that runs it.
    github = env.get("GITHUB_SERVER_URL") or (gh_host if gh_host.endswith(".ghe.com") else "github.com")
    return {
        "GH_ENTERPRISE_TOKEN": "" if _origin(gh_host) == "https://github.com" else gh_host,
        "GITHUB_ENTERPRISE_TOKEN": "" if _origin(gh_host) == "https://github.com" else gh_host,
        "GH_TOKEN": github,
        "GITHUB_TOKEN": github,
        "GITLAB_TOKEN": next(filter(None, map(env.get, _GITLAB_HOSTS)), "gitlab.com"),
        "GITEA_TOKEN": env.get("GITEA_HOST", ""),
        "FORGEJO_TOKEN": env.get("FORGEJO_HOST", ""),
    }


def _origin(home: str) -> str:
    """A bare host means https."""
    scheme, _, rest = home.strip().rpartition("://")
    try:
        return origin_of(scheme or "https", rest.partition("/")[0])
    except ValueError:
        return ""

"""Whether a job can be given the apps that its submitter named."""

from pathlib import Path

from remit.apps.catalog import Catalog
from remit.core.errors import UsageError
from remit.jobs.request import Request


def check(request: Request, root: Path) -> None:
    if request.privacy == "local_only":
        raise UsageError("A local_only job reaches nothing but its model, so it takes no --app.")
    if request.candidates > 1:
        raise UsageError("Each candidate would make the same writes again, so --app takes no --candidates.")
    catalog = Catalog(root)
    for name in request.apps:
        if not catalog.app(name).origin:
            raise UsageError(
                f"Nothing says where {name} is.", f"Run `remit sync --name {name} --base-url URL`."
            )

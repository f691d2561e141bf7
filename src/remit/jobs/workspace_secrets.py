"""The redactor for work in a folder that has no job."""

import os
from pathlib import Path

from remit.jobs.salt import installation_salt
from remit.jobs.site import Site
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.workspace.plain_folder import repository_or_folder, stand_in_for


def redactor_in(folder: Path) -> Redactor:
    """It knows the values in the folder's secret files and in this process's environment."""
    repository, _ = stand_in_for(repository_or_folder(folder))
    site = Site(repository.commit("HEAD"), (), {}, known.from_environment(os.environ))
    return Redactor(site.scanner, installation_salt())

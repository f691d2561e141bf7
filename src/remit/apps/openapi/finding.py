"""From what the user named to a document. A bare address or a folder is searched in the usual places."""

from pathlib import Path
from urllib.parse import urlsplit

from remit.apps.openapi.document import Document
from remit.apps.openapi.parsing import BadDocument
from remit.apps.openapi.sources import DOCUMENT_ENDINGS, Denied, Folder, Site

_FILES = ("openapi.json", "openapi.yaml", "openapi.yml", "swagger.json", "swagger.yaml", "swagger.yml")
_PLACES = (
    *_FILES,
    "swagger.v1.json",  # Gitea, Forgejo
    "v3/api-docs",  # springdoc
    "v2/api-docs",  # Springfox
    "swagger/v1/swagger.json",  # ASP.NET
    "openapi/v1.json",
    "api/schema/",  # drf-spectacular
    "api-json",  # NestJS
    "q/openapi",  # Quarkus
    "swagger/doc.json",  # swag
    "api-docs/v1/swagger.yaml",  # rswag
    "docs/api.json",  # Scramble
    "documentation/json",  # Fastify
    "openapi/v2",  # Kubernetes
    "v1/__api__",  # Kinto
    "__api__",
    "api/spec.yaml",  # Jupyter
    "api/openapi.json",
    "api/swagger.json",
    "api/v1/openapi.json",
    "api/v1/swagger.json",
    "api-docs",
    "openapi",
)


def in_file(path: Path) -> Document:
    if path.is_dir():
        if not (found := next((path / name for name in _FILES if (path / name).is_file()), None)):
            raise BadDocument(f"{path} has no openapi.json, openapi.yaml or swagger file.", "Name the file.")
        path = found
    path = path.resolve()
    return Document(Folder(path.parent), str(path))


def at_address(site: Site, url: str) -> Document:
    parts = urlsplit(url)
    try:
        return Document(site, url)
    except BadDocument as error:
        if parts.query or parts.path.lower().endswith((*DOCUMENT_ENDINGS, ".html")):
            raise
        failures = [error]
    for place in _PLACES:
        try:
            return Document(site, f"{url.rstrip('/')}/{place}")
        except BadDocument as error:
            failures.append(error)
    denied = any(isinstance(failure, Denied) for failure in failures)
    raise BadDocument(
        f"{failures[0].message} No document is in the {len(_PLACES)} usual places under it.",
        "Give, or check, --auth-header." if denied else "Give the address of the JSON or YAML document.",
    )

"""A document's security schemes, and which of them an operation takes."""

from contextlib import suppress

from remit.apps.app import OAuthFlow, SecurityScheme
from remit.apps.openapi.document import Document, Object, as_list, as_object, as_text, as_texts
from remit.apps.openapi.parsing import BadDocument

_SWAGGER_FLOWS = {"accessCode": "authorizationCode", "application": "clientCredentials"}


def security_schemes(document: Document) -> dict[str, SecurityScheme]:
    root, schemes = document.root, {}
    listed = root.get("securityDefinitions") or as_object(root.get("components")).get("securitySchemes")
    with suppress(BadDocument):
        listed, base = document.resolved(listed, document.location)
        for name, value in listed.items():
            with suppress(BadDocument):
                schemes[name] = _scheme(document.resolved(value, base)[0])
    return schemes


def requirements(value: object) -> tuple[dict[str, tuple[str, ...]], ...]:
    return tuple(
        {name: tuple(as_texts(scopes)) for name, scopes in as_object(each).items()} for each in as_list(value)
    )


def _scheme(fields: Object) -> SecurityScheme:
    kind = as_text(fields.get("type"))
    if kind == "basic":
        return SecurityScheme("http", "basic")
    flows = as_object(fields.get("flows"))
    if flow := as_text(fields.get("flow")):
        flows = {_SWAGGER_FLOWS.get(flow, flow): fields}
    return SecurityScheme(
        kind,
        as_text(fields.get("scheme")).lower(),
        as_text(fields.get("name")),
        as_text(fields.get("in")),
        {name: _flow(each) for name, each in flows.items() if isinstance(each, dict)},
        as_text(fields.get("openIdConnectUrl") or fields.get("oauth2MetadataUrl")),
    )


def _flow(fields: Object) -> OAuthFlow:
    return OAuthFlow(
        as_text(fields.get("authorizationUrl")),
        as_text(fields.get("deviceAuthorizationUrl")),
        as_text(fields.get("tokenUrl")),
        tuple(as_object(fields.get("scopes"))),
    )

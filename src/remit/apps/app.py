"""A synced app: where its tools came from, where its requests go, and how to find its credentials."""

from typing import Any, Literal

from msgspec import Struct

Kind = Literal[
    "openapi", "source", "sql", "mongodb", "redis", "dynamodb", "postgrest", "mcp", "site", "plugin"
]


class Password(Struct, frozen=True, omit_defaults=True):
    """Where it is found. One of these is set."""

    keychain: str = ""
    variable: str = ""
    address_variable: str = ""  # that holds the whole address, with the password in it


class AuthHeader(Struct, frozen=True, omit_defaults=True):
    """One `--auth-header`. It has a template with `env:VAR` in it, or else a keychain entry that has."""

    name: str
    template: str = ""
    keychain: str = ""


class OAuthFlow(Struct, frozen=True, omit_defaults=True):
    """The addresses are the document's word, and may be relative."""

    authorization_url: str = ""
    device_authorization_url: str = ""
    token_url: str = ""
    scopes: tuple[str, ...] = ()


class SecurityScheme(Struct, frozen=True, omit_defaults=True):
    type: str  # apiKey, http, oauth2, openIdConnect or mutualTLS
    scheme: str = ""  # of http, in lower case: basic, bearer
    name: str = ""  # of an apiKey
    location: str = ""  # of an apiKey: header, query or cookie
    # By OpenAPI 3's names: authorizationCode, clientCredentials, deviceAuthorization, password, implicit.
    flows: dict[str, OAuthFlow] = {}
    discovery_url: str = ""


class App(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: Kind
    sources: tuple[str, ...]  # absolute paths or URLs, as the user named them, but with no password
    title: str = ""
    base_url: str = ""  # `--base-url`, if it was given
    origin: str = ""  # where every request goes; empty if nothing says
    origin_named: bool = False  # by the user, and not by a document. Only then may a credential go there.
    auth_headers: tuple[AuthHeader, ...] = ()
    security_schemes: dict[str, SecurityScheme] = {}
    password: Password | None = None
    settings: dict[str, Any] = {}  # of its kind of source; they hold no secret

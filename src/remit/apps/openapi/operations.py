"""A document's operations as tools. One that can't be read is reported, and costs no other."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import msgspec

from remit.apps.categories import http_category
from remit.apps.http_binding import BODY, HttpBinding
from remit.apps.openapi import bodies, parameters
from remit.apps.openapi.document import Document, Object, as_object, as_text, as_texts, is_true
from remit.apps.openapi.parsing import BadDocument
from remit.apps.openapi.schemas import Schemas, shortened
from remit.apps.openapi.security import requirements
from remit.apps.openapi.servers import base_path, main_server, server_among
from remit.apps.tool import Provenance, Schema, Tool
from remit.core.errors import RemitError
from remit.core.terminal import one_line

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_LONGEST_DESCRIPTION = 2000
_LONGEST_PATH = 2000
_MAX_BYTES = 64 << 20
_MARKUP = re.compile(r"</?(?:p|a|br|b|i|em|strong|code|ul|ol|li|div|span)(?: [^<>]*)?/?>")
_SENTENCE_END = re.compile(r"(?<=[a-z)`]{2}\.)\s|\n\s*\n")


class Operations:
    """Each tool is named by its operation's id, which may be empty or repeated, and has no app yet."""

    def __init__(
        self,
        document: Document,
        shared: dict[str, Schema],
        origin: str,
        base_url: str,
        supplied_headers: Collection[str],
    ) -> None:
        self._document, self._origin, self._supplied = document, origin, supplied_headers
        self._schemas = Schemas(document, shared)
        self._server = main_server(document, origin)
        given = base_path(urlsplit(base_url).path)
        replaced = given or (base_url and self._server.is_whole and self._server.origin != origin)
        self._base_path = given if replaced else self._server.path
        self._bytes = 0
        self.skipped: list[str] = []
        self._notes: dict[str, None] = {}

    @property
    def notes(self) -> list[str]:
        return [*self._notes, *self._schemas.problems]

    def __iter__(self) -> Iterator[Tool]:
        document = self._document
        paths, base = document.resolved(document.root.get("paths"), document.location)
        for path, value in paths.items():
            if path.startswith("x-"):
                continue
            try:
                item, file = document.resolved(value, base)
            except BadDocument as error:
                self.skipped.append(f"{one_line(path)}: {error.message}")
                continue
            for method, operation in item.items():
                if method.lower() in _METHODS:
                    try:
                        yield self._counted(self._tool(method.upper(), path, item, operation, file))
                    except BadDocument as error:
                        self.skipped.append(f"{method.upper()} {one_line(path)}: {error.message}")

    def _counted(self, tool: Tool) -> Tool:
        """References can make a small document stand for a huge one."""
        self._bytes += len(msgspec.json.encode(tool))
        if self._bytes > _MAX_BYTES:
            raise RemitError(f"The tools of {self._document.location} would take over {_MAX_BYTES >> 20} MB.")
        return tool

    def _tool(self, method: str, written_path: str, item: Object, value: object, item_file: str) -> Tool:
        if not isinstance(value, dict):
            raise BadDocument("it is not an object")
        document, root = self._document, self._document.root
        operation, file = document.resolved(value, item_file)
        path, query = _path_and_query(written_path)
        lists = (item.get("parameters"), item_file), (operation.get("parameters"), file)
        declared = parameters.declared(document, lists)
        path = parameters.as_template(path, declared)
        prefix, elsewhere = self._place_of(operation.get("servers") or item.get("servers"))
        body, body_schema = (
            bodies.request_body(document, self._schemas, operation.get("requestBody"), file)
            or bodies.swagger_body(
                self._schemas, declared, as_texts(operation.get("consumes", root.get("consumes")))
            )
            or (None, {})
        )
        arguments = parameters.arguments(
            self._schemas, declared, f"{path}?{query}", bool(body), self._supplied
        )
        properties = {each.parameter.argument: each.schema for each in arguments}
        required = [each.parameter.argument for each in arguments if each.required]
        if body:
            properties[BODY] = body_schema
            required += [BODY] * body.required
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        binding = HttpBinding(
            method,
            path,
            prefix,
            query,
            tuple(each.parameter for each in arguments),
            body,
            self._accepted(operation, file),
            requirements(operation.get("security", root.get("security"))),
            elsewhere,
        )
        name = as_text(operation.get("operationId"))[:300]
        summary, description = _prose(operation, item)
        return Tool(
            name,
            "",
            http_category(method, unquote(parameters.as_template(written_path, declared)), name, summary),
            Provenance.DECLARED,
            binding.route,
            summary,
            description,
            tuple(one_line(tag) for tag in as_texts(operation.get("tags"))[:10]),
            is_true(operation.get("deprecated")),
            binding=binding,
            arguments=schema | {"required": required} if required else schema,
        )

    def _place_of(self, servers: object) -> tuple[str, str]:
        """Its base path, and its origin if that is out of reach."""
        own = server_among(servers, self._document, self._origin)
        if own is None:
            return self._base_path, ""
        path = self._base_path if own.path == self._server.path else own.path
        if own.origin in ("", self._server.origin):
            return path, ""
        if own.origin == self._origin:
            return own.path, ""
        # An address that the document doesn't know, such as a mock's or a proxy's, stands for all its hosts.
        is_out_of_reach = self._origin == self._server.origin
        fate = (
            "To call them, sync it again with another --name and that --base-url."
            if is_out_of_reach
            else "They go to the app's address instead."
        )
        self._notes[f"The document puts some operations at {own.origin}. {fate}"] = None
        return path, own.origin if is_out_of_reach else ""

    def _accepted(self, operation: Object, file: str) -> tuple[str, ...]:
        names = as_texts(operation.get("produces", self._document.root.get("produces")))
        for status, response in as_object(operation.get("responses")).items():
            if status.startswith("2") and not self._document.is_swagger:
                with suppress(BadDocument):
                    names += as_object(self._document.resolved(response, file)[0].get("content"))
        return tuple(bodies.media_types(names))


def _path_and_query(written: str) -> tuple[str, str]:
    """Some documents add a `#` or `?` part to have two operations at one path."""
    path, _, query = written.strip().partition("#")[0].partition("?")
    if not written.strip().isprintable() or len(written) > _LONGEST_PATH or "://" in path or "\\" in path:
        raise BadDocument("its path is not a path")
    if not {".", ".."}.isdisjoint(unquote(path).split("/")):
        raise BadDocument("its path leads out of the API")
    if re.search(r"(?:^|&)_method=", unquote(query)):
        raise BadDocument("its path asks for another method")
    return "/" + path.lstrip("/"), query


def _prose(operation: Object, item: Object) -> tuple[str, str]:
    """A summary of one line, and the description."""
    summary = as_text(operation.get("summary"))
    description = as_text(operation.get("description"))
    if not (summary or description):
        summary, description = as_text(item.get("summary")), as_text(item.get("description"))
    description = shortened(
        _MARKUP.sub("", description[: 4 * _LONGEST_DESCRIPTION]).strip(), _LONGEST_DESCRIPTION
    )
    return one_line(summary or _SENTENCE_END.split(description, 1)[0], 120), description

"""Each MongoDB tool's arguments as one command, which the same rules then judge."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.connection import timeout_seconds
from remit.apps.calling.styles import as_json
from remit.apps.masking import holder_among, is_secret_in
from remit.apps.paging import MOST_ROWS, SHOWN_ROWS, USUAL_ROWS, counted
from remit.apps.stores import mongodb_rules
from remit.apps.stores.calls import Affected, Answer, Plan, StoreLink, page, with_password
from remit.apps.stores.tools import FREE_FORM
from remit.apps.tool import Tool
from remit.core.errors import ToolError
from remit.core.verdict import Category
from remit.effects.databases.mongo_server import VALUE_MARKS, Document, MongoServer, new_id

_BOOKKEEPING = ("ok", "$clusterTime", "operationTime", "opTime", "electionId")
_REVEAL_NOTHING = VALUE_MARKS - {"$regularExpression"} | {"$exists", "$type", "$eq", "$ne", "$in", "$nin"}
# Their values are names of fields, with no `$` before them.
_NAME_FIELDS = ("field", "$getField")
# The server gives their results in any order, or their ties, so these follow them.
_ORDER_AFTER = {"$group": {"_id": 1}, "$sortByCount": {"count": -1, "_id": 1}}
_PARTLY = "What it had done before the error stays."


class MongoLink(StoreLink):
    def __init__(self, credentials: Credentials) -> None:
        super().__init__(credentials)
        self._database: str = credentials.app.settings["database"]
        self._server: MongoServer | None = None

    def plan(self, tool: Tool, arguments: Mapping[str, Any]) -> Plan:
        action = tool.native.action
        command = _command(action, tool.native.target, arguments)
        category = mongodb_rules.category(command)
        _refuse_unmasking(command, holder := holder_among(_collections(command)))
        if action == "update":
            _refuse_replacement(arguments["update"])

        def run() -> Answer:
            if action == "insert":
                return self._insert(command)
            if action in ("find", "aggregate"):
                return _documents(self._ask(command), arguments)
            return _outcome(action, self._ask(command))

        request = f"db.runCommand({as_json(command)}) in {self._database}"
        look = {"find": tool.native.target, "filter": arguments.get("filter")}
        # A filter that runs code must not run before it is approved.
        if action in ("update", "delete") and mongodb_rules.category(look) is Category.READ_ONLY:
            return Plan(request, category, run, lambda: self._affected(tool.native.target, arguments))
        return Plan(request, category, run, holder=holder)

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _ask(self, command: Document) -> Document:
        if not self._server:
            url = with_password(self.credentials.app.origin, self.credentials.password)
            self._server = MongoServer(url, timeout_seconds())
        return self._server.ask(self._database, command)

    def _affected(self, collection: str, arguments: Mapping[str, Any]) -> Affected:
        def found(**more: Any) -> list[Document]:
            asked = {"find": collection, "filter": arguments["filter"], "singleBatch": True}
            return list(self._ask(asked | more)["cursor"]["firstBatch"])

        if not arguments.get("many"):
            first = found(limit=1)
            return Affected("document", len(first), first, [each.get("_id") for each in first])
        keys = found(projection={"_id": 1}, sort={"_id": 1}, limit=MOST_ROWS, batchSize=MOST_ROWS)
        total = len(keys)
        if total == MOST_ROWS:
            total = _outcome("count", self._ask(_command("count", collection, arguments))).value["count"]
        return Affected("document", total, found(limit=SHOWN_ROWS), keys)

    def _insert(self, command: Document) -> Answer:
        """The server doesn't say which ids it makes up."""
        documents = [each if "_id" in each else {"_id": new_id()} | each for each in command["documents"]]
        reply = self._ask(command | {"documents": documents})
        ids = [each["_id"] for each in documents[: reply["n"]]]
        return _written({"inserted": reply["n"], "ids": ids}, reply)


def _command(action: str, collection: str, arguments: Mapping[str, Any]) -> Document:
    query, many = arguments.get("filter", {}), arguments.get("many", False)
    # One more than a page shows whether there is another.
    offset, limit = int(arguments.get("offset", 0)), int(arguments.get("limit", USUAL_ROWS)) + 1
    match action:
        case "find":
            command = {"find": collection, "filter": query}
            if projection := arguments.get("projection"):
                command["projection"] = projection
            if sort := arguments.get("sort"):
                command["sort"] = _without_ties(sort)
            return command | {"skip": offset, "limit": limit, "batchSize": limit}
        case "count":  # with no query, `count` gives an estimate
            pipeline = [{"$match": query}, {"$count": "count"}]
            return {"aggregate": collection, "pipeline": pipeline, "cursor": {}}
        case "aggregate":
            pipeline = arguments["pipeline"]
            if not any(stage.keys() & {"$out", "$merge"} for stage in pipeline):
                pipeline = [*_in_one_order(pipeline), {"$skip": offset}, {"$limit": limit}]
            return {"aggregate": collection, "pipeline": pipeline, "cursor": {"batchSize": limit}}
        case "insert":
            return {"insert": collection, "documents": arguments["documents"]}
        case "update":
            change = {"q": query, "u": arguments["update"], "multi": many}
            return {"update": collection, "updates": [change | {"upsert": arguments.get("upsert", False)}]}
        case "delete":
            return {"delete": collection, "deletes": [{"q": query, "limit": 0 if many else 1}]}
    assert action == FREE_FORM
    return dict(arguments["command"])


def _without_ties(sort: Document) -> Document:
    """They come in any order, so pages would repeat and miss documents."""
    return sort if sort.keys() & {"_id", "$natural"} else sort | {"_id": 1}


def _in_one_order(pipeline: list[Document]) -> list[Document]:
    """The last stage that orders it gives the same order for each page."""
    for at, stage in reversed([*enumerate(pipeline)]):
        if isinstance(sort := stage.get("$sort"), dict) and sort:
            return [*pipeline[:at], stage | {"$sort": _without_ties(sort)}, *pipeline[at + 1 :]]
        if order := _ORDER_AFTER.get(next(iter(stage), "")):
            return [*pipeline[: at + 1], {"$sort": order}, *pipeline[at + 1 :]]
    return pipeline


def _collections(command: Document) -> list[str]:
    """Its own, and those that it joins."""
    naming = (next(iter(command)), "find", "aggregate", "from", "coll", "$unionWith")
    return [each for name, each in mongodb_rules.fields(command) if name in naming and isinstance(each, str)]


def _refuse_replacement(update: Any) -> None:
    if isinstance(update, dict) and not any(name.startswith("$") for name in update):
        raise ToolError(
            "With no operator, the update would replace the whole document.",
            'Write it as {"$set": {…}}. To replace one, give the pipeline [{"$replaceWith": {…}}].',
        )


def _refuse_unmasking(command: Document, collection: str) -> None:
    """A reply is masked by its fields' names, so a secret field must keep its own."""
    asked = {name: each for name, each in command.items() if name != "documents"}
    if isinstance(updates := asked.get("updates"), list):  # a pipeline can copy a field; operators can't
        asked["updates"] = [
            each | {"u": None} if isinstance(each, dict) and isinstance(each.get("u"), dict) else each
            for each in updates
        ]
    if "distinct" in asked:
        asked["key"] = f"${asked.get('key')}"
    for name, value in mongodb_rules.fields(asked):
        if name == "$objectToArray":
            raise ToolError("$objectToArray would show the values of masked fields.")
        is_path = isinstance(value, str) and (value.startswith("$") or name in _NAME_FIELDS)
        operators = {each for each in value if each.startswith("$")} if isinstance(value, dict) else set()
        is_probe = not operators <= _REVEAL_NOTHING
        path = value if is_path else name if is_probe else ""
        if secret := next(filter(partial(is_secret_in, collection), path.lstrip("$").split(".")), ""):
            raise ToolError(f"`{secret}` is masked, so a query can only compare it with a whole value.")


def _documents(reply: Document, arguments: Mapping[str, Any]) -> Answer:
    batch = reply["cursor"]["firstBatch"]
    rows = page(batch, int(arguments.get("limit", USUAL_ROWS)))
    # A batch also ends at 16 MB, and only its cursor then shows that there is more.
    has_more = len(rows) < len(batch) or bool(rows and reply["cursor"]["id"])
    key = arguments.get("filter", {}).get("_id")
    is_mistyped = not rows and isinstance(key, str) and re.fullmatch(r"[0-9a-f]{24}", key) is not None
    return Answer(
        rows,
        counted(len(rows), "document"),
        (f'An ObjectId is written {{"$oid": "{key}"}}.',) * is_mistyped,
        {"offset": int(arguments.get("offset", 0)) + len(rows)} if has_more else None,
    )


def _outcome(action: str, reply: Document) -> Answer:
    if action == "count":
        return Answer(next(iter(reply["cursor"]["firstBatch"]), {"count": 0}))
    if action == "delete":
        return _written({"deleted": reply["n"]}, reply)
    if action == "update":
        added = [each["_id"] for each in reply.get("upserted", ())]
        counts = {"matched": reply["n"] - len(added), "changed": reply["nModified"]}
        return _written(counts | {"inserted_id": added[0]} if added else counts, reply)
    if cursor := reply.get("cursor"):
        rows = page(cursor.get("firstBatch", []), MOST_ROWS)
        has_more = bool(cursor["id"]) or len(rows) < len(cursor.get("firstBatch", []))
        note = "Cut: there is more. A collection's `find` and `aggregate` give pages."
        return Answer(rows, counted(len(rows), "document"), (note,) * has_more)
    return _written({name: each for name, each in reply.items() if name not in _BOOKKEEPING}, reply)


def _written(value: Document, reply: Document) -> Answer:
    if not (errors := reply.get("writeErrors")):
        return Answer(value)
    value = {name: each for name, each in value.items() if name != "writeErrors"}
    for _, each in mongodb_rules.fields(errors[0]):
        if isinstance(each, dict):  # a validator's report has these under no name that would mask them
            each.pop("consideredValue", None)
            each.pop("consideredValues", None)
    first = {"error": errors[0]["errmsg"]}
    first |= {name: errors[0][name] for name in ("keyValue", "errInfo") if name in errors[0]}
    return Answer(value | first, "the store gave an error", (_PARTLY,), has_failed=True)

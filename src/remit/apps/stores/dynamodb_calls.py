"""Each DynamoDB tool's arguments as one request."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from remit.apps.auth.credentials import Credentials
from remit.apps.auth.tokens import hide
from remit.apps.calling.connection import timeout_seconds
from remit.apps.calling.styles import as_json
from remit.apps.masking import holder_among, is_secret_in
from remit.apps.paging import USUAL_ROWS, counted
from remit.apps.stores.calls import Affected, Answer, Plan, StoreLink, page
from remit.apps.stores.dynamodb import service
from remit.apps.stores.dynamodb_values import plain_item, typed, typed_item
from remit.apps.stores.tools import FREE_FORM
from remit.apps.tool import Binding, Tool
from remit.core.errors import ToolError
from remit.core.verdict import Category
from remit.effects.databases.dynamo_service import DynamoService
from remit.effects.databases.store_failures import Rejected

Request = dict[str, Any]
_LISTING = {
    "key_condition": "KeyConditionExpression",
    "filter": "FilterExpression",
    "index": "IndexName",
}
_UNMET = {
    "put": "The item exists, so nothing was stored. `overwrite` replaces it.",
    "update": "There is no such item, or it does not meet the condition. Nothing was changed.",
    "delete": "There is no such item, or it does not meet the condition. Nothing was deleted.",
}
_TEXT = re.compile(r"'(?:[^']|'')*'")
_TABLE = re.compile(r'\b(?:FROM|UPDATE)\b\s*("[^"]*"|\w+)', re.I)
_WORD = re.compile(r"[#:]?\w+")


class DynamoLink(StoreLink):
    def __init__(self, credentials: Credentials) -> None:
        super().__init__(credentials)
        self._service: DynamoService | None = None

    def plan(self, tool: Tool, arguments: Mapping[str, Any]) -> Plan:
        operation, category, request = _request(tool.native, arguments)

        def run() -> Answer:
            assert self._service
            if category is not Category.READ_ONLY:
                self._service.close()  # a kept connection that has just dropped would leave it unknown
            try:
                return _answer(tool.native, arguments, self._service.ask(operation, request))
            except Rejected as error:
                if str(error).startswith("ConditionalCheckFailed") and tool.native.action in _UNMET:
                    return Answer(None, _UNMET[tool.native.action], has_failed=True)
                raise

        def affected() -> Affected:
            assert self._service
            named = request.get("Key") or request["Item"]
            key = {name: named[name] for name in tool.native.facts["keys"]}
            look = {"TableName": tool.native.target, "Key": key, "ConsistentRead": True}
            item = self._service.ask("GetItem", look).get("Item")
            return Affected("item", int(bool(item)), [plain_item(item)] if item else [], None)

        changes_one = tool.native.action in ("update", "delete") or arguments.get("overwrite")
        holder = _holder_in(request.get("Statement", ""))
        return Plan(
            f"{operation} {as_json(request)}", category, run, affected if changes_one else None, holder
        )

    def get_ready(self) -> None:
        if not self._service:
            self._service = service(self.credentials.app, timeout_seconds())
            hide(self.credentials.record, *self._service.secrets)

    def close(self) -> None:
        if self._service:
            self._service.close()


def statement_category(statement: str) -> Category:
    """DynamoDB runs one statement a request, and no statement holds another."""
    first = re.match(r"\s*([A-Za-z]*)", statement)
    if first and ";" not in _TEXT.sub("", statement).rstrip().removesuffix(";"):
        mild = {"SELECT": Category.READ_ONLY, "INSERT": Category.NETWORK}
        return mild.get(first[1].upper(), Category.DESTRUCTIVE)
    return Category.DESTRUCTIVE


def _request(binding: Binding, arguments: Mapping[str, Any]) -> tuple[str, Category, Request]:
    action, limit = binding.action, int(arguments.get("limit", USUAL_ROWS))
    if action == FREE_FORM:
        return "ExecuteStatement", *_statement(arguments, limit)
    request: Request = {"TableName": binding.target}
    names, values = dict(arguments.get("names", {})), dict(arguments.get("values", {}))
    if "key" in arguments:
        request["Key"] = typed_item(arguments["key"])
    if action == "get":
        return "GetItem", Category.READ_ONLY, request | {"ConsistentRead": True}
    if action in ("query", "scan"):
        _refuse_probing(arguments.get("filter", ""), names, binding.target)
        request |= {theirs: arguments[ours] for ours, theirs in _LISTING.items() if arguments.get(ours)}
        # Limit counts the items that are looked at, so with a filter the service's 1 MB is the limit.
        request |= {} if arguments.get("filter") else {"Limit": limit}
        request |= {"ScanIndexForward": False} if arguments.get("descending") else {}
        request |= {"ExclusiveStartKey": typed_item(arguments["after"])} if arguments.get("after") else {}
        return action.title(), Category.READ_ONLY, request | _terms(names, values)
    if action == "put" and arguments.get("overwrite"):
        return "PutItem", Category.DESTRUCTIVE, request | {"Item": typed_item(arguments["item"])}
    if any(each[1:].startswith("remit") for each in (*names, *values)):
        raise ToolError("Names and values that start with #remit or :remit are remit's own.")
    names["#remit"] = binding.facts["keys"][0]
    # Without it, an update would make an item, and a put would replace one.
    conditions = ["attribute_not_exists(#remit)" if action == "put" else "attribute_exists(#remit)"]
    _refuse_probing(arguments.get("condition", ""), names, binding.target)
    conditions += [_enclosed(arguments["condition"])] if arguments.get("condition") else []
    request["ConditionExpression"] = " AND ".join(conditions)
    if action == "put":
        request["Item"] = typed_item(arguments["item"])
    elif action == "update":
        request |= {"UpdateExpression": _changes(arguments, names, values), "ReturnValues": "ALL_NEW"}
    else:
        request["ReturnValues"] = "ALL_OLD"
    destroys = action == "delete" or arguments.get("remove")
    category = Category.DESTRUCTIVE if destroys else Category.NETWORK
    return f"{action.title()}Item", category, request | _terms(names, values)


def _enclosed(condition: str) -> str:
    """DynamoDB refuses doubled brackets."""
    depth, outside = 0, ""
    for each in condition:
        depth += (each == "(") - (each == ")")
        outside += each if depth == 0 else ""
        if depth < 0:
            raise ToolError("The brackets of `condition` don't match.")
    return condition if outside.strip() == ")" else f"({condition})"


def _statement(arguments: Mapping[str, Any], limit: int) -> tuple[Category, Request]:
    statement = arguments["statement"]
    request: Request = {"Statement": statement}
    if arguments.get("parameters"):
        request["Parameters"] = [typed(each) for each in arguments["parameters"]]
    if (category := statement_category(statement)) is Category.READ_ONLY:
        # The table's own name hides nothing.
        _refuse_probing(_TABLE.sub("", _TEXT.sub("", statement)), {}, _holder_in(statement))
        request |= {"Limit": limit} | ({"NextToken": arguments["cursor"]} if arguments.get("cursor") else {})
    return category, request


def _holder_in(statement: str) -> str:
    return holder_among(_TABLE.findall(_TEXT.sub("", statement)))


def _refuse_probing(expression: str, names: Mapping[str, Any], table: str) -> None:
    used = (str(names.get(word, word)) for word in _WORD.findall(expression) if not word.startswith(":"))
    if secret := next((each for each in used if is_secret_in(table, each)), ""):
        raise ToolError(f"`{secret}` is masked, so a filter, a condition or a SELECT can't name it.")


def _terms(names: Mapping[str, Any], values: Mapping[str, Any]) -> Request:
    """DynamoDB refuses an empty map of either."""
    terms = {"ExpressionAttributeNames": names, "ExpressionAttributeValues": typed_item(values)}
    return {name: each for name, each in terms.items() if each}


def _changes(arguments: Mapping[str, Any], names: dict[str, Any], values: dict[str, Any]) -> str:
    """Each name and value goes into `names` and `values`, and never into the expression."""
    clauses = []
    for verb, form in (("set", "#{0} = :{0}"), ("add", "#{0} :{0}"), ("remove", "#{0}")):
        parts = []
        for number, attribute in enumerate(arguments.get(verb, ())):
            names[f"#{(mark := f'remit_{verb}{number}')}"] = attribute
            if verb != "remove":
                values[f":{mark}"] = arguments[verb][attribute]
            parts.append(form.format(mark))
        clauses += [f"{verb.upper()} {', '.join(parts)}"] if parts else []
    if not clauses:
        raise ToolError("Nothing would change.", "Give `set`, `add` or `remove`.")
    return " ".join(clauses)


def _answer(binding: Binding, arguments: Mapping[str, Any], reply: Request) -> Answer:
    if binding.action == "get":
        return (
            Answer(plain_item(reply["Item"]))
            if "Item" in reply
            else Answer(None, "no such item", has_failed=True)
        )
    if binding.action == "put":
        return Answer({"stored": True})
    if "Attributes" in reply:
        return Answer(plain_item(reply["Attributes"]))
    found = [plain_item(each) for each in reply.get("Items", ())]
    items = page(found, int(arguments.get("limit", USUAL_ROWS)))
    headline, is_cut = counted(len(items), "item"), len(items) < len(found)
    if binding.action == FREE_FORM:
        if is_cut:  # the service's token would skip the rest
            return Answer(items, headline, ("Cut: there is more. Ask again with a lower limit.",))
        return Answer(
            items, headline, next_page={"cursor": reply["NextToken"]} if reply.get("NextToken") else None
        )
    keys: Iterable[str] = {*binding.facts["keys"], *binding.facts["indexes"].get(arguments.get("index"), ())}
    last = (
        {name: items[-1][name] for name in sorted(keys)}
        if is_cut
        else plain_item(reply.get("LastEvaluatedKey", {}))
    )
    if not last:
        return Answer(items, headline)
    is_masked = any(is_secret_in(binding.target, name) for name in last)  # the mark of a page is a key
    return Answer(items, headline, next_page={} if is_masked else {"after": last})

"""The category of a MongoDB command, given as Extended JSON. What is not known is destructive."""

from collections.abc import Iterator
from typing import Any

from remit.apps.names import word_set
from remit.core.errors import ToolError
from remit.core.verdict import Category

Document = dict[str, Any]

_READS = word_set("find count distinct listCollections listIndexes dbStats collStats ping buildInfo")
_READING_STAGES = word_set(
    "$addFields $bucket $bucketAuto $collStats $count $densify $documents $facet $fill $geoNear $graphLookup "
    "$group $indexStats $limit $lookup $match $project $redact $replaceRoot $replaceWith $sample $search "
    "$searchMeta $set $setWindowFields $skip $sort $sortByCount $unionWith $unset $unwind $vectorSearch"
)
_WRITES_OR_RUNS_CODE = word_set("$out $merge $where $function $accumulator")
_EDITS = word_set("$set $setOnInsert $inc $mul $min $max $currentDate $push $addToSet $bit")
_KEY_VALUES = word_set("$oid $uuid $date $binary $numberInt $numberLong $numberDouble $numberDecimal")
# These act on the connection, which remit's next call would share.
_SESSION_COMMANDS = word_set(
    "authenticate saslstart saslcontinue logout getmore startsession committransaction aborttransaction"
)
_REMIT_SETS = word_set("lsid txnNumber startTransaction autocommit maxTimeMS writeConcern tailable awaitData")


def category(command: Document) -> Category:
    """Raises ToolError for what is never sent."""
    name = next(iter(command), "")
    if not name or name.lower() in _SESSION_COMMANDS:
        raise ToolError(f"remit does not send {name or 'an empty command'}: each call stands alone.")
    if taken := [each for each in command if each in _REMIT_SETS or each.startswith("$")]:
        raise ToolError(f"A command can't set {taken[0]}.")
    named = {key for key, _ in fields(command)}
    if "$changeStream" in named:
        raise ToolError("A change stream never ends, so remit does not open one.")
    if named & _WRITES_OR_RUNS_CODE:
        return Category.DESTRUCTIVE
    if name == "explain" and isinstance(command[name], dict):
        return category(command[name])
    if name in _READS or (name == "aggregate" and _only_reads(command.get("pipeline"))):
        return Category.READ_ONLY
    is_mild = name == "insert" or (name == "update" and _edits_one(command.get("updates")))
    return Category.NETWORK if is_mild and "bypassDocumentValidation" not in command else Category.DESTRUCTIVE


def fields(value: object) -> Iterator[tuple[str, Any]]:
    """At any depth. An item of a list has an empty name."""
    pending = [value]
    for each in pending:
        if isinstance(each, dict | list):
            inner = list(each.items()) if isinstance(each, dict) else [("", item) for item in each]
            yield from inner
            pending += (item for _, item in inner)


def _only_reads(pipeline: object) -> bool:
    if not isinstance(pipeline, list):
        return False
    for stage in pipeline:
        if not isinstance(stage, dict) or len(stage) != 1 or not stage.keys() <= _READING_STAGES:
            return False
        [(name, inner)] = stage.items()
        if isinstance(inner, dict) and name in ("$facet", "$lookup", "$unionWith"):
            nested = inner.values() if name == "$facet" else [inner.get("pipeline", [])]
            if not all(map(_only_reads, nested)):
                return False
    return True


def _edits_one(updates: object) -> bool:
    """One document, by its `_id`, with nothing replaced or taken out."""
    match updates:
        case [{"q": {"_id": key}, "u": dict(change), **options}]:
            is_edit = bool(change) and change.keys() <= _EDITS
            trims = any(name == "$slice" for name, _ in fields(change))
            return is_edit and not trims and not options.get("multi") and _is_one_value(key)
    return False


def _is_one_value(key: object) -> bool:
    if isinstance(key, dict) and key.keys() == {"$eq"}:
        return True
    if isinstance(key, dict):
        return not any(name.startswith("$") for name in key) or (len(key) == 1 and key.keys() <= _KEY_VALUES)
    return not isinstance(key, list)

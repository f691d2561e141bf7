"""What Rails and FactoryBot infer from a name."""

import re

from remit.brain.facts import UNKNOWN
from remit.brain.languages.reader import step
from remit.brain.languages.steps import items

FINDERS = frozenset({"find", "find_by", "find_by!", "create", "create!", "first", "last", "instance"})
FACTORIES = frozenset({"create", "build", "build_stubbed"})  # FactoryBot's
ASSOCIATIONS = frozenset({"belongs_to", "has_one", "has_many"})
CALLBACK = re.compile(r"(?:before|after|around)_\w+|validate|helper_method").fullmatch


def associated(macro: str, name: str, text: str) -> str:
    """The records that a Rails association gives, by its naming rule."""
    if re.search(r"\b(?:polymorphic|source):", text):
        return UNKNOWN
    if named := re.search(r"""class_name(?::| =>) *['"](?:::)?(\w+(?:::\w+)*)""", text):
        value = named[1].replace("::", ".") + ".*"
    else:
        value = model(re.sub(r"s$", "", re.sub(r"ies$", "y", name)) if macro == "has_many" else name)
    return items(value) if macro == "has_many" else value


def model(name: str) -> str:
    """An instance of the class that `line_item` names."""
    return step(name.title().replace("_", "") or UNKNOWN, "*")

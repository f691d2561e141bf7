"""What package.json, tsconfig.json and the files that they extend say about imports."""

import json
import re
from typing import Any

from remit.brain.languages.reader import Reader

# A string is matched first, so that nothing inside one is taken for a comment or a trailing comma.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT, _COMMA = _STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", _STRING + r"|,(?=\s*+[}\]])"
_OF_A_PACKAGE = ("name", "source", "types", "module", "main", "exports", "imports")
_OF_THE_COMPILER = ("baseUrl", "paths")


class NodeSettingsReader(Reader):
    def read(self) -> None:
        is_package = self.path.rpartition("/")[2] == "package.json"
        if not (is_package or re.search(rb'"(?:compilerOptions|extends|references)"', self.source)):
            return
        try:
            whole = self._parsed()
            json.dumps(whole, ensure_ascii=False).encode()  # half a surrogate pair can't be stored
        except (ValueError, RecursionError):
            self.facts.has_errors = True
            return
        if isinstance(whole, dict):
            options = whole.get("compilerOptions")
            settings = _picked(whole, _OF_A_PACKAGE if is_package else ("extends", "references"))
            self.facts.settings = settings | _picked(
                options if isinstance(options, dict) else {}, _OF_THE_COMPILER
            )
            name = settings.get("name")
            self.facts.package = f"npm:{name}" if isinstance(name, str) else ""

    def _parsed(self) -> Any:
        text = self.source.decode("utf-8-sig", "replace")
        for pattern in (_COMMENT, _COMMA):
            text = re.sub(pattern, lambda match: match[1] or "\n" * match[0].count("\n"), text)
        return json.loads(text, parse_int=float)


def _picked(values: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: _shallow(values[key], 6) for key in keys if key in values}


def _shallow(value: Any, depth: int) -> Any:
    if isinstance(value, dict) and depth:
        return {key: _shallow(each, depth - 1) for key, each in value.items()}
    if isinstance(value, list) and depth:
        return [_shallow(each, depth - 1) for each in value]
    return value if isinstance(value, str) else None

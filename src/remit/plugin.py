"""What a plugin's entry point yields. See docs/apps/sources.md."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Tool:
    name: str
    run: Callable[..., object]  # gets the arguments by name, and returns text or JSON data
    description: str = ""
    input_schema: Mapping[str, Any] = field(default_factory=dict)
    category: Literal["read-only", "network", "destructive"] = "network"


class Refusal(Exception):
    """Raise it when the tool has changed nothing. After any other error, a write's outcome is unknown."""

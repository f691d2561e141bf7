"""Parse each Python or YAML file under the current folder, and no more: py|yaml."""

import sys
from contextlib import suppress
from pathlib import Path

if sys.argv[1] == "py":
    from ast import parse
else:
    import yaml

    def parse(data):
        return list(yaml.load_all(data, yaml.CSafeLoader))


for path in Path().rglob(f"*.{sys.argv[1]}"):
    with suppress(SyntaxError):  # it may be for a newer Python
        parse(path.read_bytes())

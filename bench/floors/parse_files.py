"""Parse each Python or YAML file under the current folder, and no more: py|yaml."""

import sys
from pathlib import Path

if sys.argv[1] == "py":
    from ast import parse
else:
    import yaml

    def parse(data):
        return list(yaml.load_all(data, yaml.CSafeLoader))


print(sum(bool(parse(path.read_bytes())) for path in Path().rglob(f"*.{sys.argv[1]}")))

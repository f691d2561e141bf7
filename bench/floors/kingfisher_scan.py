"""Kingfisher alone on the text files under the current folder, with its rules cached in CACHE."""

import sys
from pathlib import Path

import kingfisher_sdk

scanner = kingfisher_sdk.Scanner(kingfisher_sdk.Rules(cache_dir=Path(sys.argv[1])))
files = (path.read_bytes() for path in Path().rglob("*") if ".git" not in path.parts and path.is_file())
print(sum(len(scanner.scan(data)) for data in files if b"\0" not in data))

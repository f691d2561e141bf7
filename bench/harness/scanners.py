"""remit's secret scanner and Kingfisher alone, as functions from bytes to the places of their findings."""

from collections.abc import Callable
from pathlib import Path

import kingfisher_sdk

from remit.secrets.scanner import Scanner
from tests.support import fake_secrets

PEER_RULES = "kingfisher-rules"


def scanners(cache: Path) -> dict[str, Callable[[bytes], list[tuple[int, int]]]]:
    known = {fake_secrets.token(shape, "known"): shape for shape in ("anthropic", "github-classic", "npm")}
    (ours := Scanner(known, cache)).spans(b"")
    peer = kingfisher_sdk.Scanner(kingfisher_sdk.Rules(cache_dir=cache / PEER_RULES))
    return {
        "remit": lambda data: [span[:2] for span in ours.spans(data)],
        "Kingfisher": lambda data: [
            (found.location["start_offset"], found.location["end_offset"]) for found in peer.scan(data)
        ],
    }


def text_files(tree: Path) -> dict[Path, bytes]:
    paths = (path for path in sorted(tree.rglob("*")) if ".git" not in path.parts and path.is_file())
    return {path: data for path in paths if b"\0" not in (data := path.read_bytes())}

"""Options that the commands share."""

import argparse
import sys
from pathlib import Path


def absolute(text: str) -> Path:
    return Path(text).absolute()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_remit(parser: argparse.ArgumentParser) -> None:
    default = Path(sys.executable).with_name("remit")
    parser.add_argument("--remit", type=absolute, default=default, metavar="PATH", help="another build")

"""`remit scan`: find secrets in files or in standard input, or print them redacted."""

import os
import secrets
import sys
from collections.abc import Iterator
from typing import BinaryIO

import click

from remit.cli.options import echo_json
from remit.core.errors import RemitError, UsageError
from remit.core.findings import Finding
from remit.core.home import cache_dir
from remit.core.terminal import inert
from remit.secrets.known import from_environment
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.secrets.stream import pieces


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH... | -]", type=click.Path(allow_dash=True, readable=False))
@click.option("--redact", is_flag=True, help="Print the text with a placeholder for each secret.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def scan(paths: tuple[str, ...], redact: bool, as_json: bool) -> None:
    """Find secrets in files, folders or standard input (-).

    Scans the current folder by default. A finding gives the kind and the place, never the value.
    Exits 1 if there is one, except with --redact.
    """
    scanner = Scanner(from_environment(os.environ), cache_dir())
    redactor = Redactor(scanner, secrets.token_bytes())
    if redact and as_json:
        raise UsageError("--redact prints text, not findings.", "Leave out --redact or --json.")
    paths = paths or (".",)
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise UsageError(
                f"{redactor.redact(path)} does not exist.", "Name a file or a folder, or - for stdin."
            )
        if redact and path != "-" and os.path.isdir(path):
            raise UsageError("--redact takes files, not a folder.", "Name a file, or - for stdin.")

    unread: list[OSError] = []
    findings: list[Finding] = []
    for path, source in _sources(paths, unread):
        if redact:
            for piece, kind in pieces(source, redactor.spans):
                sys.stdout.buffer.write(redactor.mask(piece, kind) if kind else piece)
        else:
            findings += _findings(scanner, redactor, path, source)
    if not redact:
        _report(findings, as_json)
    for error in unread:
        click.echo(f"{_printable(redactor.redact(str(error.filename)))}: {error.strerror}", err=True)
    if unread:
        raise RemitError(f"{len(unread)} of the paths could not be read.", "They may hold secrets too.")
    if findings:
        sys.exit(1)


def _findings(scanner: Scanner, redactor: Redactor, path: str, source: BinaryIO) -> list[Finding]:
    places = dict.fromkeys((0, span.kind) for span in scanner.spans(os.fsencode(path)))
    line = 1
    for piece, kind in pieces(source, scanner.spans):
        if kind:
            places[line, kind] = None
        line += piece.count(b"\n")
    shown = _printable(redactor.redact(path)) if places else ""
    return [Finding(shown, line, kind) for line, kind in places]


def _report(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        echo_json(findings)
        return
    for finding in findings:
        click.echo(f"{finding.path}:{finding.line}: {finding.kind}")
    count = len(findings)
    click.echo(f"{count} finding{'s' * (count > 1)}." if count else "No secrets found.", err=True)


def _printable(path: str) -> str:
    return inert(path).replace("\n", "\\n")


def _sources(paths: tuple[str, ...], unread: list[OSError]) -> Iterator[tuple[str, BinaryIO]]:
    for path in paths:
        if path == "-":
            yield path, sys.stdin.buffer
            continue
        for file in _files_under(path, unread) if os.path.isdir(path) else [path]:
            try:
                with open(file, "rb") as source:
                    yield file.removeprefix("./"), source
            except OSError as error:
                unread.append(error)


def _files_under(top: str, unread: list[OSError]) -> Iterator[str]:
    """Regular files only: a link may lead anywhere, and a FIFO or a device may never end."""
    folders = [top]
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                entries = sorted((entry for entry in listing if entry.name != ".git"), key=lambda e: e.name)
        except OSError as error:
            unread.append(error)
            continue
        yield from (entry.path for entry in entries if entry.is_file(follow_symlinks=False))
        folders += [entry.path for entry in reversed(entries) if entry.is_dir(follow_symlinks=False)]

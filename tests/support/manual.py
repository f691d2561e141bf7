"""The manual's pages, as a Markdown parser sees them."""

import re
import shlex
from collections import Counter
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_OPERATORS = {"|", ">", "<", "&", "&&", ";", ">&", "<("}


class Page:
    def __init__(self, path):
        self.path, self.name = path, str(path.relative_to(ROOT))

    @cached_property
    def _tokens(self):
        return _MARKDOWN.parse(self.path.read_text(encoding="utf-8"))

    def _inline(self, *kinds):
        return [each for token in self._tokens for each in token.children or () if each.type in kinds]

    def blocks(self, *languages):
        return [each.content for each in self._tokens if each.type == "fence" and each.info in languages]

    def spans(self):
        return [each.content for each in self._inline("code_inline")]

    def links(self):
        targets = (each.attrs.get("href") or each.attrs["src"] for each in self._inline("link_open", "image"))
        return [each for each in targets if not each.startswith(("http:", "https:"))]

    def anchors(self):
        """As GitHub makes them."""
        titles = (
            title.content for opening, title in pairwise(self._tokens) if opening.type == "heading_open"
        )
        slugs = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
        return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}

    def commands(self):
        """The arguments of each `remit` line in its code blocks."""
        lines = "".join(self.blocks("", "sh", "ini")).replace("\\\n", " ").splitlines()
        lines += [line for line in "".join(self.blocks("console")).splitlines() if line.startswith("$ ")]
        found = (re.match(r"(?:\$ |.*\| |ExecStart=\S*/)?remit (.*)", line) for line in lines)
        return [arguments(each[1]) for each in found if each]


def arguments(line):
    """Up to the shell's first operator or comment."""
    lexer = shlex.shlex(re.sub(r"<\(.*?\)", "/dev/stdin", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(takewhile(lambda word: word not in _OPERATORS, lexer))


PAGES = {
    path: Page(path)
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "bench/README.md"])
}
# The changelog names what earlier releases had.
MANUAL = [page for page in PAGES.values() if page.name != "CHANGELOG.md"]


def page(name):
    return PAGES[ROOT / name]

"""Of an issue's Markdown, only what a browser shows. The rest could instruct a model unseen by the user."""

import re
from collections.abc import Sequence
from html.parser import HTMLParser
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Control characters, and Unicode's default-ignorable ones: tags, selectors, fillers and marks of direction.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_JOINERS = ("\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d")  # scripts and emoji need one at a time
_FOOTNOTE = re.compile(r"^ {0,3}(\[\^[^\]\s]{1,99}\]):.*(?:\n(?:.*\S.*|\s*\n {4}.*))*", re.MULTILINE)
_PLAIN_LINK = re.compile(r"https?://[^?#\s]{1,200}(?![^?#])(?:#L[\dLC-]{1,20}$)?")
_UNSHOWN = frozenset(
    {"script", "style", "template", "noscript", "svg", "math", "video", "audio", "object", "rp"}
    | {"iframe", "noembed", "noframes", "title"}
)
# GitHub shows these tags as text, so an issue about one goes on after it.
_SHOWN_BY_GITHUB = re.compile(
    r"<(?=/?(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)[\s/>])", re.I
)
_VOID = ("br", "hr", "img", "input", "source", "wbr", "col", "meta", "link", "embed", "area", "track")
_BLOCKS = (
    "p",
    "div",
    "details",
    "summary",
    "table",
    "blockquote",
    "dl",
    "hr",
    *(f"h{n}" for n in range(1, 7)),
)
_OPENINGS = {
    "blockquote": "[quote]",
    "br": "\n",
    "tr": "\n",
    "dt": "\n",
    "dd": "\n",
    "td": "| ",
    "th": "| ",
    "del": "~~",
    "s": "~~",
}
_CLOSINGS = {"blockquote": "[end of quote]\n", "td": " ", "th": " ", "del": "~~", "s": "~~"}


class Reader:
    def __init__(self, *, is_github: bool = False) -> None:
        self._is_github = is_github
        self.has_hidden = False  # whether anything was left out
        self._parser = MarkdownIt("commonmark").enable("table")
        for rule in ("em_open", "em_close", "strong_open", "strong_close"):
            self._parser.add_render_rule(rule, _as_typed)

    def line(self, text: str) -> str:
        return " ".join(self._without_invisible(text).split())

    def markdown(self, source: str) -> str:
        source, page = source.replace("\r\n", "\n"), _Page()
        cited = set(re.findall(r"\[\^[^\]\s]{1,99}\](?!:)", source))
        shown = _FOOTNOTE.sub(lambda note: note[0] if note[1] in cited else "", source)
        html = self._parser.render(shown, found := dict[str, Any]())
        page.feed(_SHOWN_BY_GITHUB.sub("&lt;", html) if self._is_github else html)
        page.feed("-->")  # a comment that is never closed hides all that follows it
        page.close()
        self.has_hidden |= page.has_hidden or shown != source or bool(found.get("references"))
        return self._without_invisible("".join(page.pieces).removesuffix("-->")).strip()

    def _without_invisible(self, text: str) -> str:
        def kept(run: re.Match[str]) -> str:
            if run[0] in _JOINERS and not text[max(0, run.start() - 1) : run.start()].isascii():
                return run[0]
            self.has_hidden = True
            return ""

        return _INVISIBLE.sub(kept, text)


def _as_typed(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """So that `__init__` stays a name, and a password with stars in it one that the redactor knows."""
    return tokens[index].markup


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.has_hidden = False
        self._unshown: list[str] = []  # the open elements from a hidden one on
        self._lists: list[int | None] = []  # the next number of each, if it has numbers
        self._link, self._link_start, self._in_pre = "", 0, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        is_styled_away = re.search(
            r"display\s*:\s*none|visibility\s*:\s*hidden", given.get("style") or "", re.I
        )
        if self._unshown or tag in _UNSHOWN or "hidden" in given or is_styled_away:
            self.has_hidden = True
            self._unshown += [tag] * (tag not in _VOID)
        elif tag == "a":
            link = _PLAIN_LINK.match(given.get("href") or "")
            self._link, self._link_start = link[0] if link else "", len(self.pieces)
        elif tag == "img":
            self.pieces.append("[an image, not fetched]")
        elif tag in ("ul", "ol"):
            self._lists.append(1 if tag == "ol" else None)
        elif tag == "li":
            self._begin_item()
        elif tag == "pre":
            self._break(2)
            self.pieces.append("```\n")
            self._in_pre = True
        elif tag in _BLOCKS and not (tag == "p" and self._lists):
            self._break(2)
            self.pieces.append("#" * int(tag[1]) + " " if tag[1:].isdigit() else _OPENINGS.get(tag, ""))
        else:
            self.pieces.append("`" if tag == "code" and not self._in_pre else _OPENINGS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if self._unshown:
            if tag == self._unshown[-1] or tag == self._unshown[0]:
                del self._unshown[len(self._unshown) - 1 - self._unshown[::-1].index(tag) :]
        elif tag == "a":
            label = "".join(self.pieces[self._link_start :]) if self._link else ""
            if label.strip() and not label.startswith(self._link):
                self.pieces.append(f" ({self._link})")
            self._link = ""
        elif tag in ("ul", "ol"):
            del self._lists[-1:]
        elif tag == "pre":
            self._break(1)
            self.pieces.append("```\n")
            self._in_pre = False
        elif tag in _BLOCKS:
            self._break(1)
            self.pieces.append(_CLOSINGS.get(tag, ""))
        else:
            self.pieces.append("`" if tag == "code" and not self._in_pre else _CLOSINGS.get(tag, ""))

    def handle_data(self, data: str) -> None:
        is_layout = data.isspace() and "\n" in data and not self._in_pre
        if not self._unshown and not (is_layout and self._last().endswith(("\n", " "))):
            self.pieces.append(data)

    def handle_comment(self, data: str) -> None:
        self.has_hidden = True

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def _begin_item(self) -> None:
        self._break(1)
        number = self._lists[-1] if self._lists else None
        self.pieces.append("  " * min(len(self._lists) - 1, 8) + (f"{number}. " if number else "- "))
        if number:
            self._lists[-1] = number + 1

    def _last(self) -> str:
        return "".join(self.pieces[-4:])

    def _break(self, lines: int) -> None:
        last = self._last()
        self.pieces.append("\n" * max(0, lines - (len(last) - len(last.rstrip("\n")))))

"""Seeded trees and changes to them, with files as people save them."""

import codecs
import sys

from tests.patches.desk import file, link

NAMES = [
    "a.py",
    "b c.txt",
    "-dash",
    "naïve",
    "日本語",
    'q"uote',
    "back\\slash",
    "new\nline",
    "tab\t",
    ":(top)*",
    "x" * 250,
]
NAMES += ["caf\udce9"] if sys.platform == "linux" else []
UTF_8 = [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8")]
FORMS = [*UTF_8, (b"", "latin-1"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")]
MODES = [0o644, 0o755, 0o600, 0o444, 0o750]
_LINES = ["", "}", "café", "-- x", "++ y", "\\ z", "\f", *(f"line {n}" for n in range(20))]


def saved(lines, form, end, is_closed=True):
    return form[0] + (end.join(lines) + end * is_closed).encode(form[1])


def tree_and_changes(rng, forms=FORMS, modes=MODES):
    def path():
        return "/".join([*rng.choices(["d", "e f", "a.py"], k=rng.randrange(3)), rng.choice(NAMES)])

    def fresh(base=None):
        if rng.random() < 0.15:
            return link(f"target {rng.randrange(9)}"), None
        lines, form, end = base or (
            rng.choices(_LINES, k=rng.randrange(60)),
            rng.choice(forms),
            rng.choice(["\n", "\r\n"]),
        )
        lines = list(lines)
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(3)] = rng.choices(_LINES, k=rng.randrange(3))
        data = saved(lines, form, end, rng.random() < 0.7) if rng.random() < 0.95 else b""
        return file(data, rng.choice(modes)), (lines, form, end)

    def fits(name, tree):
        return not any(f"{a}/".startswith(f"{b}/") for each in tree for a, b in ((name, each), (each, name)))

    before, sources = {}, {}
    for _ in range(rng.randrange(1, 9)):
        if fits(name := path(), before):
            before[name], sources[name] = fresh()
    after = dict(before)
    for name in before:
        action = rng.choice(["keep", "edit", "edit", "delete", "move", "move and edit"])
        if action == "edit":
            after[name] = fresh(sources[name])[0]
        elif action != "keep":
            del after[name]
            if action != "delete" and fits(new := path(), after) and new not in before:
                after[new] = before[name] if action == "move" else fresh(sources[name])[0]
    for _ in range(rng.randrange(3)):
        if fits(name := path(), after):
            after[name] = fresh()[0]
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    return before, after, {name: after.get(name) for name in changed}

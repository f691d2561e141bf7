"""A picture of the whole within a token limit: a ranked outline, or the modules in Mermaid."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable

from remit.brain.edges import Edges
from remit.brain.entries import Role
from remit.brain.facts import HOLDERS
from remit.brain.languages.table import is_test
from remit.brain.resolve import DEFINED, Value
from remit.brain.words import keywords, stems

BYTES_PER_TOKEN = 3  # identifiers and paths take more tokens than prose
_MOST_MODULES = 30
_LONGEST_SIGNATURE = 60


def ranked_outline(edges: Edges, tokens: int, focus: str) -> str:
    room = tokens * BYTES_PER_TOKEN
    shown: dict[str, dict[int, str]] = {}
    for value in _ranked(edges, focus, max(tokens // 10, 20)):
        lines, known = _lines(edges, value), shown.get(value.path, {})
        cost = sum(len(line.encode()) + 1 for number, line in lines.items() if number not in known)
        cost += 0 if known else len(value.path.encode()) + 1
        if cost <= room:
            room -= cost
            shown[value.path] = known | lines
        elif room < 20:
            break
    return "".join(
        "\n".join([path, *(lines[n] for n in sorted(lines, key=lambda n: _place(edges, path, n))), ""])
        for path, lines in shown.items()
    )


def _place(edges: Edges, path: str, number: int) -> tuple[int, int]:
    return edges.view.facts(path).definitions[number].line, number


def _lines(edges: Edges, value: Value) -> dict[int, str]:
    """A definition's line, and those of the definitions around it."""
    chain = [value]
    while (around := edges.container(chain[-1])) and around.path == value.path and around not in chain:
        chain.append(around)
    lines = {}
    for depth, link in enumerate(reversed(chain), 1):
        each = edges.resolver.definition(link)
        signature = each.signature if len(each.signature) <= _LONGEST_SIGNATURE else "(…)"
        lines[link.what] = f"{' ' * depth}{each.line} {each.kind} {each.name}{signature}"
    return lines


def _ranked(edges: Edges, focus: str, most_files: int) -> list[Value]:
    """A definition weighs by how many files name it, how central its file is, and how it fits the focus."""
    view = edges.view
    defined = sorted(view.names(Role.DEFINES))
    definers = Counter(name for name, _ in defined)
    mentions = Counter(name for name, _ in view.names(Role.MENTIONS))
    name_fit = _fits(focus, definers, lambda name: name)
    path_fit = _fits(focus, Counter(view.paths), lambda path: path.rpartition(".")[0])
    central = _centrality(edges)
    file_weight = {path: central[path] ** 0.5 * (0.1 if is_test(path) else 1) for path in view.paths}

    def weight(name: str, path: str) -> float:
        usual = math.log2(2 + mentions[name] / definers[name]) * (0.3 if name[:1] == "_" else 1)
        fit = name_fit.get(name, 0) + path_fit.get(path, 0)
        return float(usual * file_weight[path] * (1 + fit) ** 2)

    best: dict[str, float] = defaultdict(float)
    for name, path in defined:
        best[path] = max(best[path], weight(name, path))
    weighed = []
    for path in sorted(best, key=lambda path: (-best[path], path))[:most_files]:
        facts, own = view.facts(path), []
        for number, each in enumerate(facts.definitions):
            if each.scope and not facts.scopes[each.scope].has_members and each.name not in name_fit:
                continue
            share = (0.5 if each.scope else 1) * (0.4 if each.kind in HOLDERS else 1)
            own.append((weight(each.name, path) * share, number))
        # Each further definition of a file counts for less, so that no file takes all the room.
        for place, (score, number) in enumerate(sorted(own, reverse=True)):
            weighed.append((-score / (1 + place / 4), path, number))
    return [Value(DEFINED, path, number) for _, path, number in sorted(weighed)]


def _fits(focus: str, counts: Counter[str], words_of: Callable[[str], str]) -> dict[str, float]:
    """How well each text fits the focus: by its rare words, and above all by being named in it."""
    wanted = set(keywords(focus))
    named = {each.strip("./") for each in (*re.findall(r"[\w./-]+", focus), *re.findall(r"\w+", focus))}
    quick = re.compile("|".join(map(re.escape, sorted(wanted))) or r"\b\B").search
    words = {text: set(stems(words_of(text))) for text in counts if text in named or quick(text.lower())}
    spread = Counter(word for each in words.values() for word in each & wanted)
    fits = {}
    for text, own in words.items():
        rarity = sum(math.log(1 + len(counts) / spread[word]) for word in sorted(own & wanted))
        fit = rarity * (len(own & wanted) / max(len(own), 1)) ** 0.5
        is_plain = text.isalpha() and text.islower()
        fits[text] = (fit + 30 * (text in named and not is_plain)) / counts[text] ** 0.5
    return {text: fit for text, fit in fits.items() if fit}


def _centrality(edges: Edges) -> dict[str, float]:
    """PageRank over the imports."""
    rank = dict.fromkeys(edges.view.paths, 1.0)
    for _ in range(8):
        passed = dict.fromkeys(rank, 1.0)
        for path, files in edges.imported.items():
            share = 0.7 * rank[path] / (len(files) or 1)
            for file in files:
                passed[file] += share
        rank = passed
    return rank


def module_picture(edges: Edges, tokens: int) -> str:
    """Files are grouped into folders until few are left. The heaviest links come first, as many as fit."""
    declared = _declared_modules(edges)
    built = (".kt", ".java", ".xml", ".dart") * bool(declared) + (".gradle", ".gradle.kts", "pubspec.yaml")
    links = [
        (a, b)
        for a, files in edges.imported.items()
        for b in files
        if not (is_test(a) or is_test(b) or a.endswith(built))
    ]
    paths = {path for link in links for path in link}

    def group(path: str, depth: int) -> str:
        return "/".join(path.split("/")[:depth])

    depth, deepest = 1, max((path.count("/") + 1 for path in paths), default=1)
    while depth < deepest:
        now, finer = (len({group(path, each) for path in paths}) for each in (depth, depth + 1))
        if finer > _MOST_MODULES and now > 3:
            break
        depth += 1
    weights = Counter((group(a, depth), group(b, depth)) for a, b in links)
    text, numbers = "flowchart LR\n", dict[str, int]()
    counted = sorted(weights.items(), key=lambda item: (-item[1], item[0]))
    for (source, target), weight in (*((link, 0) for link in declared), *counted):
        if source == target:
            continue
        new = {
            name: len(numbers) + n for n, name in enumerate(x for x in (source, target) if x not in numbers)
        }
        known = numbers | new
        lines = "".join(f'  m{number}["{_label(name)}"]\n' for name, number in new.items())
        lines += f"  m{known[source]} -->{f'|{weight}|' if weight else ''} m{known[target]}\n"
        if len((text + lines).encode()) > tokens * BYTES_PER_TOKEN:
            break
        text, numbers = text + lines, known
    return text


def _declared_modules(edges: Edges) -> list[tuple[str, str]]:
    """What Gradle modules and Dart packages say that they depend on, other than for tests."""
    view, resolver, links = edges.view, edges.resolver, set[tuple[str, str]]()
    for kind in ("gradle_module", "package"):
        for path in view.files_with(Role.HAS_KIND, kind):
            for reference in view.facts(path).references:
                source = edges.owner(path, reference[4])
                if reference[0][0] == "#" and source.what >= 0 and "test" not in reference[1].lower():
                    found = map(resolver.definition, edges.targets(path, reference)[0])
                    links |= {(resolver.definition(source).name, x.name) for x in found if x.kind == kind}
    return sorted(links)


def _label(name: str) -> str:
    """In Mermaid's entity codes, so that a file's name stays text."""
    return re.sub(r"[^\w .:/-]", lambda match: f"#{ord(match[0])};", name)

"""The results, and the Markdown table of them."""

from statistics import median

from msgspec import Struct, field

SIZES = SMALL, LARGE = "small", "large"
PEERS = {"pi", "Codex", "mini-swe-agent", "codegraph", "FastMCP", "SQLAlchemy", "Kingfisher", "Playwright"}
HEADINGS = ["Measure", "Via", "Beside", "Small", "Large", "Growth", "Target"]


class Figure(Struct):
    name: str
    unit: str
    samples: list[float]

    @property
    def median(self) -> float:
        return median(self.samples)


class Cell(Struct):
    ours: Figure
    beside: Figure | None = None
    ratio_limit: float | None = None
    limit: float | None = None  # in the figure's unit

    @property
    def ratio(self) -> float | None:
        return self.ours.median / self.beside.median if self.beside else None


class Row(Struct):
    measure: str
    via: str
    cells: dict[str, Cell] = field(default_factory=dict)
    growth_limit: float | None = None

    @property
    def growth(self) -> float | None:
        small, large = (self.cells[size].ours.median if size in self.cells else 0 for size in SIZES)
        return large / small if small > 0 and large > 0 else None

    def targets(self) -> dict[str, list[float | None]]:
        """For each one's wording, the figures as shares of its limit. None was not measured."""
        found: dict[str, list[float | None]] = {}
        for cell in self.cells.values():
            if cell.ratio_limit:
                share = cell.ratio and cell.ratio / cell.ratio_limit
                found.setdefault(f"ratio {number(cell.ratio_limit)}", []).append(share)
            if cell.limit is not None:
                share = cell.ours.median / cell.limit if cell.limit else 2 * cell.ours.median
                found.setdefault(quantity(cell.ours.unit, cell.limit), []).append(share)
        if self.growth_limit:
            found[f"growth {number(self.growth_limit)}"] = [self.growth and self.growth / self.growth_limit]
        return found


class Section(Struct):
    name: str
    inputs: str = ""
    rows: list[Row] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"


def quantity(unit: str, *values: float) -> str:
    if unit == "s" and min(values) < 1:
        unit, values = "ms", tuple(each * 1000 for each in values)
    return f"{' / '.join(map(number, values))} {unit}".strip()


def grid(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def verdict(shares: list[float | None]) -> str:
    if any(share and share > 1 for share in shares):
        return "**missed**"
    return "not measured" if None in shares else "met"


def markdown(sections: list[Section]) -> str:
    cells = [cell for section in sections for row in section.rows for cell in row.cells.values()]
    worst = {}
    for kind, is_peer in {"peer": True, "floor": False}.items():
        if field := [cell for cell in cells if cell.beside and (cell.beside.name in PEERS) == is_peer]:
            worst[id(max(field, key=lambda cell: cell.ratio))] = f", **the worst beside a {kind}**"

    def shown(cell: Cell | None) -> str:
        if not cell or not cell.beside:
            return quantity(cell.ours.unit, cell.ours.median) if cell else ""
        both = quantity(cell.ours.unit, cell.ours.median, cell.beside.median)
        return f"{both} = {number(cell.ratio)}{worst.get(id(cell), '')}"

    lines, verdicts = [HEADINGS], []
    for section in sections:
        lines.append([f"**{section.name}.** {section.inputs}", *[""] * (len(HEADINGS) - 1)])
        for row in section.rows:
            beside = dict.fromkeys(cell.beside.name for cell in row.cells.values() if cell.beside)
            targets = {name: verdict(shares) for name, shares in row.targets().items()}
            verdicts += targets.values()
            line = [row.measure, row.via, "; ".join(beside), *(shown(row.cells.get(size)) for size in SIZES)]
            line += [number(row.growth) if row.growth else "", "; ".join(map(" ".join, targets.items()))]
            lines.append(line)
    notes = [f"\n{verdicts.count('met')} of {len(verdicts)} targets are met."]
    if problems := [f"- {section.name}: {each}" for section in sections for each in section.problems]:
        notes += ["\nNot measured:\n", *problems]
    return "\n".join([grid(lines), *notes])

"""Tables and sentences as text for a terminal."""

import textwrap
from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.table import Column, Table

from valuelab.experiments.summary import table
from valuelab.experiments.summary.findings import findings
from valuelab.experiments.summary.standings import Standings

WIDTH = 80


def comparison_text(standings: Standings) -> str:
    headings, remarks = table.headings(standings), table.legend(standings) + findings(standings)
    body = [rendered(_table(standings)), ""] if standings.results else []
    return "\n".join([*wrapped(headings), *body, *wrapped(remarks)]).rstrip()


def rendered(*parts: RenderableType) -> str:
    """Users' names stay text: one in square brackets is not markup."""
    console = Console(markup=False, emoji=False, color_system=None, width=WIDTH, force_jupyter=False)
    with console.capture() as captured:
        console.print(*parts)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def wrapped(sentences: Iterable[str]) -> list[str]:
    return [textwrap.fill(one, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for one in sentences]


def _table(standings: Standings) -> Table:
    """A row for each agent in each environment, drawn closer together where names or numbers are long."""
    names = [name for name in table.columns(standings) if name != table.SETTLED]
    sections, rows = table.sections(standings), []
    for heading, section in sections:
        cells = [[row.get(name, "") for name in names] for row in section]
        if len(sections) > 1:
            cells = [[heading] + [""] * len(names[1:])] + [[f" {first}", *rest] for first, *rest in cells]
        rows += cells
    width = sum(max(map(len, column)) + 2 for column in zip(names, *rows, strict=True)) - 2
    if width - len(names[1:]) > WIDTH:
        names[1] = names[1].replace(" ", "\n")
    numbers = (Column(name, justify="right", no_wrap=True) for name in names[1:])
    padding = (0, 2 if width <= WIDTH else 1, 0, 0)
    drawn = Table(Column(names[0], overflow="fold"), *numbers, box=None, pad_edge=False, padding=padding)
    for row in rows:
        drawn.add_row(*row)
    return drawn

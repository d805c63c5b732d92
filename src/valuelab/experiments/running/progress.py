"""Progress bars and remarks, on standard error."""

import contextlib
import math
import sys
from collections.abc import Iterator, Mapping

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from valuelab.experiments.running.board import Board
from valuelab.mdp.verdict import figure


def stderr(quiet: bool = False) -> Console:
    """Whatever it prints stays text: a name in square brackets is not markup."""
    return Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False)


def say(remark: str) -> None:
    print(remark, file=sys.stderr)


@contextlib.contextmanager
def progress_bars(console: Console, board: Board, groups: Mapping[str, slice]) -> Iterator[None]:
    """A bar for each group of runs, with its steps a second and its current gap."""

    def draw() -> Table:
        table = Table.grid(padding=(0, 2))
        for label, runs in groups.items():
            share, rate, gap = board.progress(runs)
            table.add_row(
                label,
                ProgressBar(total=1, completed=share, width=20),
                f"{math.floor(100 * share):3}%",
                f"{rate:,.0f} steps/s" if rate else "",
                "" if math.isnan(gap) else f"gap {figure(gap)}",
            )
        return table

    if console.quiet:
        yield
        return
    try:
        with Live(console=console, get_renderable=draw, redirect_stdout=False):
            yield
    finally:
        if not console.is_terminal:
            console.line()

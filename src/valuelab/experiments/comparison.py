"""The runs of several agents over seeds, and the table that sums them up."""

import dataclasses
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Column, Table

from valuelab.mdp.verdict import figure, percent
from valuelab.training.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(eq=False, repr=False)
class Comparison:
    groups: dict[str, list[Run]]  # Each agent's runs under its label, by seed.
    path: Path | None = None

    def __repr__(self) -> str:
        console = Console(markup=False, emoji=False, color_system=None, width=120)
        with console.capture() as captured:
            console.print(self.table())
        return captured.get().rstrip()

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.groups.values() for run in runs]

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON."""
        return {"runs": [run.summary() for run in self.runs]}

    def table(self) -> Table:
        """A row an agent, with means over its seeds."""
        numbers = ("seeds optimal", "gap", "return", "success", "steps", "time")
        table = Table("agent", *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)
        for label, runs in self.groups.items():
            grades = [run.grade for run in runs]
            is_known = any(grade.optimal_value is not None for grade in grades)
            table.add_row(
                label,
                f"{sum(grade.gap == 0 for grade in grades)}/{len(runs)}" if is_known else "–",
                figure(_mean(grade.gap for grade in grades)),
                figure(_mean(grade.mean_return for grade in grades)),
                percent(_mean(grade.success_rate for grade in grades)),
                f"{statistics.fmean(run.steps for run in runs):,.0f}",
                f"{statistics.fmean(run.train_seconds for run in runs):.3g} s",
            )
        return table

    def typical(self) -> dict[str, Run]:
        """Each agent's middling run, by value: the worse of two, so that no picture flatters."""
        return {label: sorted(runs, key=_badness)[len(runs) // 2] for label, runs in self.groups.items()}

    def plot_curves(self) -> "Figure":
        from valuelab.views.runs import curves

        return curves(self.groups)


def _badness(run: Run) -> tuple[bool, float]:
    return run.grade.value is None, -(run.grade.value or 0)


def _mean(figures: Iterable[float | None]) -> float | None:
    known = [number for number in figures if number is not None]
    return statistics.fmean(known) if known else None

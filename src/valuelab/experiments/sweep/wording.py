"""A sweep as a table's cells and as plain sentences, for the terminal and the report alike."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from valuelab.experiments.folder import RESULTS_FILE
from valuelab.experiments.summary.statistics import LEVEL, holm, p_value
from valuelab.experiments.summary.wording import INTERVAL, SETTLED, UNKNOWN, count, interval, listed, score
from valuelab.experiments.sweep.axes import is_numeric
from valuelab.experiments.sweep.table import Shape

if TYPE_CHECKING:
    from valuelab.experiments.sweep.outcome import Sweep

_WHY = f"The problem column of {RESULTS_FILE} says why."


def spelt(value: Any) -> str:
    """A value as a sweep file has it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(list(value) if isinstance(value, tuple) else value)


def _assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {spelt(value)}" for name, value in values.items())


def extent(shape: Shape) -> str:
    """Such as: 600 runs: 20 combinations × 3 mazes × 10 seeds."""
    sizes = {"trial" if shape.is_search else "combination": shape.combinations, "maze": shape.mazes}
    sizes = {noun: size for noun, size in sizes.items() if size > 1} | {"seed": shape.seeds}
    return (
        f"{_counted(shape.runs, 'run')}: {' × '.join(_counted(size, noun) for noun, size in sizes.items())}"
    )


def table(sweep: "Sweep", with_settling: bool = True) -> list[list[str]]:
    """The heading, and a row for each leader. A column with nothing to say is left out."""
    measure, rows = sweep.measure, list[dict[str, str]]()
    for rank, leader in enumerate(sweep.leaders, 1):
        settled = np.median(sweep.table.settled[leader.combination])
        rows.append(
            {
                "rank": str(rank),
                **{name: spelt(leader.settings.get(name, UNKNOWN)) for name in sweep.shape.settings},
                measure.name: score(leader.score.value, unit=measure.unit),
                INTERVAL: interval(leader.score, measure.unit),
                SETTLED: count(settled) if with_settling and math.isfinite(settled) else UNKNOWN,
                "failed": f"{leader.failed:,}" if leader.failed else UNKNOWN,
            }
        )
    names = [name for name in rows[0] if any(row[name] != UNKNOWN for row in rows)]
    return [names, *([row[name] for name in names] for row in rows)]


def findings(sweep: "Sweep") -> list[str]:
    if sweep.winner is None:
        return [f"Every run failed, so there is no winner. {_WHY}"]
    found = [*_winner(sweep), _rivals(sweep), _edges(sweep), _failures(sweep)]
    return [*filter(None, found), f"Scores are by {sweep.measure.name}: {sweep.measure.meaning}."]


def _winner(sweep: "Sweep") -> list[str]:
    measure, shape = sweep.measure, sweep.shape
    fresh = sweep.winner.standings.results if sweep.winner else []
    across = f", across {listed(shape.rules)}" if shape.mazes > 1 else ""
    line = f"On {_counted(len(fresh) // shape.mazes, 'fresh seed')}{across}: {measure.name} "
    line += score(sweep.score.value, unit=measure.unit)
    if (ends := interval(sweep.score, measure.unit)) != UNKNOWN:
        line += f" ({INTERVAL} {ends})"
    if any(result.grade.gap is not None for result in fresh):
        optimal = sum(result.grade.gap == 0 for result in fresh)
        line += f", optimal in {optimal:,} of {_counted(len(fresh), 'run')}"
    if failed := sum(result.failure is not None for result in fresh):
        line += f", {failed:,} failed"
    if shape.combinations == 1:
        return [f"{line}."]
    chosen = score(sweep.leaders[0].score.value, unit=measure.unit)
    return [f"Winner: {_assignments(sweep.best)}.", f"{line}. On the seeds that chose it: {chosen}."]


def _rivals(sweep: "Sweep") -> str | None:
    ours, *others = (list(sweep.table.losses[leader.combination]) for leader in sweep.leaders)
    close = int(np.sum(holm([p_value(ours, theirs) for theirs in others]) >= LEVEL))
    if not close:
        return None
    rivals = "the runner-up" if len(others) == 1 else f"{close} of the {len(others)} runners-up"
    return f"The data cannot tell the winner's {sweep.measure.name} apart from that of {rivals}."


def _edges(sweep: "Sweep") -> str | None:
    """Only where a better score is to be had."""
    if sweep.measure.sign > 0 and sweep.leaders[0].score.value == 0:
        return None
    edges = []
    for name, value in sweep.best.items():
        tried = {settings[name] for settings in sweep.table.settings.values() if name in settings}
        if len(tried) > 2 and is_numeric(tried) and value in (min(tried), max(tried)):
            edges.append(f"{name} ({'lowest' if value == min(tried) else 'highest'})")
    return f"The winner is at the edge of what was tried for {listed(edges)}." if edges else None


def _failures(sweep: "Sweep") -> str | None:
    failed = sweep.table.failed
    line = f"{failed:,} of {sweep.shape.runs:,} runs failed, and rank below every other."
    return f"{line} {_WHY}" if failed else None


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

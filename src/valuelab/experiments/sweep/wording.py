"""A sweep as a table's cells and as plain sentences, for the terminal and the report alike."""

import math
from collections.abc import Mapping
from typing import Any

from valuelab.experiments.log import RESULTS_FILE
from valuelab.experiments.summary.findings import notes
from valuelab.experiments.summary.formatting import (
    INTERVAL,
    UNKNOWN,
    at_most,
    counted,
    interval,
    listed,
    optimal_of,
    score,
)
from valuelab.experiments.summary.standings import duels_of, optimal_runs
from valuelab.experiments.summary.table import SETTLED
from valuelab.experiments.sweep.axes import is_numeric
from valuelab.experiments.sweep.standings import SweepStandings
from valuelab.experiments.sweep.table import Shape

_WHY = f"The problem column of {RESULTS_FILE} says why."


def as_toml(value: Any) -> str:
    """A value as a sweep file has it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(list(value) if isinstance(value, tuple) else value)


def _assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {as_toml(value)}" for name, value in values.items())


def extent(shape: Shape) -> str:
    """Such as: 600 runs: 20 combinations × 3 mazes × 10 seeds."""
    sizes = {"trial" if shape.is_search else "combination": shape.combinations, "maze": shape.mazes}
    sizes = {noun: size for noun, size in sizes.items() if size > 1} | {"seed": shape.seeds}
    return f"{counted(shape.runs, 'run')}: {' × '.join(counted(size, noun) for noun, size in sizes.items())}"


def table(sweep: SweepStandings, with_settling: bool = True) -> list[list[str]]:
    """The heading, and a row for each leader. A column with nothing to say is left out."""
    measure, steps, rows = sweep.measure, sweep.table.steps_to_settle(), list[dict[str, str]]()
    for rank, leader in enumerate(sweep.leaders, 1):
        settled = steps[leader.combination]
        rows.append(
            {
                "rank": str(rank),
                **{name: as_toml(leader.settings.get(name, UNKNOWN)) for name in sweep.shape.settings},
                measure.name: score(leader.score.value, unit=measure.unit),
                INTERVAL: interval(leader.score, measure.unit),
                SETTLED: at_most(settled) if with_settling and math.isfinite(settled) else UNKNOWN,
                "failed": f"{leader.failed:,}" if leader.failed else UNKNOWN,
            }
        )
    names = [name for name in rows[0] if any(row[name] != UNKNOWN for row in rows)]
    return [names, *([row[name] for name in names] for row in rows)]


def findings(sweep: SweepStandings) -> list[str]:
    if sweep.winner is None:
        return [f"Every run failed, so there is no winner. {_WHY}"]
    found = [*_winner(sweep), *_rivals(sweep), _edges(sweep), _failures(sweep)]
    found.append(f"Settings are ranked by {sweep.measure.name}: {sweep.measure.meaning}.")
    found += notes(sweep.winner.standings)
    return [sentence for sentence in dict.fromkeys(found) if sentence]


def _winner(sweep: SweepStandings) -> list[str]:
    measure, shape = sweep.fresh_measure, sweep.shape
    fresh = sweep.winner.standings.results if sweep.winner else []
    across = f" for each value of {listed(shape.rules)}" if shape.mazes > 1 else ""
    line = f"Trained again on {counted(len(fresh) // shape.mazes, 'fresh seed')}{across}: {measure.name} "
    line += score(sweep.score.value, unit=measure.unit)
    if (ends := interval(sweep.score, measure.unit)) != UNKNOWN:
        line += f" ({INTERVAL} {ends})"
    optimal, undecided = optimal_runs(fresh)
    if optimal is not None:
        line += f", optimal in {optimal_of(optimal, undecided)} of {counted(len(fresh), 'run')}"
    if failed := sum(result.failure is not None for result in fresh):
        line += f", {failed:,} failed"
    if shape.combinations == 1:
        return [f"{line}."]
    chosen = score(sweep.leaders[0].score.value, unit=sweep.measure.unit)
    if measure != sweep.measure:
        chosen = f"{sweep.measure.name} {chosen}"
    line += f". On the sweep's own seeds, where luck may have helped it, it scored {chosen}."
    return [f"Winner: {_assignments(sweep.best)}.", line]


def _rivals(sweep: SweepStandings) -> list[str]:
    """Of the runners-up that the winner does not clearly beat."""
    ours, *others = (list(-sweep.table.losses[leader.combination]) for leader in sweep.leaders)
    duels = duels_of({("winner", str(place)): (ours, theirs) for place, theirs in enumerate(others)})
    close = [duel for duel in duels if not duel.is_decided]
    led = [duel.seeds_to_decide for duel in close if duel.seeds_to_decide and duel.agent == "winner"]

    def rivals(number: int) -> str:
        return "the runner-up" if len(others) == 1 else f"{number} of the {len(others)} runners-up"

    lines = []
    if level := len(close) - len(led):
        lines.append(
            f"The data cannot tell the winner's {sweep.measure.name} apart from that of {rivals(level)}."
        )
    if led:
        lines.append(
            f"The winner's lead over {rivals(len(led))} may be luck: {max(led):,} seeds could decide it."
        )
    return lines


def _edges(sweep: SweepStandings) -> str | None:
    """Only where a better score is to be had."""
    if sweep.measure.sign > 0 and sweep.leaders[0].score.value == 0:
        return None
    edges = []
    for name, value in sweep.best.items():
        tried = {settings[name] for settings in sweep.table.settings.values() if name in settings}
        if len(tried) > 2 and is_numeric(tried) and value in (min(tried), max(tried)):
            edges.append(f"the {'lowest' if value == min(tried) else 'highest'} value of {name}")
    return f"The winner has {listed(edges)} that was tried: going further may help." if edges else None


def _failures(sweep: SweepStandings) -> str | None:
    failed = sweep.table.failed
    line = f"{failed:,} of {sweep.shape.runs:,} runs failed, and rank below every other."
    return f"{line} {_WHY}" if failed else None

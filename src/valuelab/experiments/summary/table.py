"""The table of a comparison, cell by cell, for the terminal and the report alike."""

import math

from valuelab.experiments.summary.formatting import (
    INTERVAL,
    UNKNOWN,
    as_sure_as,
    at_most,
    count,
    interval,
    optima,
    optimal_of,
    score,
)
from valuelab.experiments.summary.standings import Overall, Standing, Standings
from valuelab.experiments.summary.statistics import Aggregate
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import figure, percent

OVERALL = "all environments"
SETTLED = "near-optimal after"
UNDECIDED = 'A range under "seeds optimal" means that some seeds may or may not be optimal.'

Row = dict[str, str]


def sections(standings: Standings) -> list[tuple[str, list[Row]]]:
    """Each environment's rows, and then those across environments. The interval follows its figure."""
    found = [
        (name, [cells(row, standings) for row in standings.rows if row.environment == name])
        for name in standings.tables
    ]
    overall = [_overall_row(row, standings) for row in standings.overall]
    return [*found, (OVERALL, overall)] if overall else found


def columns(standings: Standings) -> list[str]:
    names = ["agent", "seeds optimal", "gap", "return", "success", SETTLED, "steps", "time"]
    if has_seeds(standings) or any(math.isfinite(_ranked(row, standings).low) for row in standings.rows):
        names.insert(names.index(standings.measure) + 1, INTERVAL)
    return names


def has_seeds(standings: Standings) -> bool:
    return any(row.seeds > 1 for row in standings.rows)


def has_undecided(standings: Standings) -> bool:
    return any(row.undecided and row.optimal is not None for row in standings.rows)


def headings(standings: Standings) -> list[str]:
    """What the runs are measured against: a line for each environment and γ."""
    places: dict[str, list[Grade]] = {}
    for result in standings.results:
        if result.grade.mean_return is not None:
            places.setdefault(f"{result.environment} at γ {result.gamma}", []).append(result.grade)
    return [f"{place}: {optima(grades)}" for place, grades in places.items()]


def legend(standings: Standings) -> list[str]:
    """How to read the table."""
    lines = []
    if has_seeds(standings):
        lines.append(
            "Gap and return are interquartile means: the mean of the middle half of the seeds. "
            f"The interval is for the {standings.measure}."
        )
    if has_undecided(standings):
        lines.append(UNDECIDED)
    if standings.overall:
        lines.append(f'Under "{OVERALL}", a percentage is the mean shortfall from the best known score.')
    return lines


def cells(row: Standing, standings: Standings) -> Row:
    grades = [result.grade for result in standings.tables[row.environment][row.agent]]
    return {
        "agent": row.agent,
        "seeds optimal": _optimal(row),
        "gap": as_sure_as(grades, "gap", row.gap.value),
        "return": as_sure_as(grades, "mean_return", row.mean_return.value),
        INTERVAL: interval(_ranked(row, standings)),
        "success": percent(None if math.isnan(row.success_rate) else row.success_rate),
        SETTLED: _settled(row),
        "steps": count(row.steps),
        "time": _seconds(row.train_seconds),
    }


def _overall_row(row: Overall, standings: Standings) -> Row:
    """Under return, a shortfall has a minus sign: less is worse, as in the rest of the column."""
    value, low, high = (100 * share for share in row.shortfall)
    shown = Aggregate(value, low, high) if standings.measure == "gap" else Aggregate(-value, -high, -low)
    return {
        "agent": row.agent,
        "seeds optimal": _optimal(row),
        standings.measure: score(shown.value, 3, "%"),
        INTERVAL: interval(shown, "%"),
    }


def _ranked(row: Standing, standings: Standings) -> Aggregate:
    return row.gap if standings.measure == "gap" else row.mean_return


def _settled(row: Standing) -> str:
    steps = row.steps_to_near_optimal
    if not math.isfinite(steps):
        return UNKNOWN if math.isnan(steps) else "not reached"
    return at_most(steps) if row.near_optimal_at_first_point else count(steps)


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 0.1 else f"{figure(seconds, 2)} s"


def _optimal(row: Standing | Overall) -> str:
    return UNKNOWN if row.optimal is None else f"{optimal_of(row.optimal, row.undecided)}/{row.seeds}"

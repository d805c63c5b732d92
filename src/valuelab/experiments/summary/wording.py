"""Standings as a table's cells and as plain sentences, for the terminal and the report alike."""

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from valuelab.experiments.summary.results import NEAR, Result
from valuelab.experiments.summary.standings import Duel, Overall, Standing, Standings
from valuelab.experiments.summary.statistics import Aggregate
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import estimate, figure, percent, verdict

OVERALL = "all environments"
INTERVAL, SETTLED = "95% interval", "near-optimal after"
UNKNOWN = "–"
UNDECIDED = 'A range under "seeds optimal" means that some seeds may or may not be optimal.'
FEW_SEEDS = 5

_UNEQUAL = 1.25  # Budgets within this ratio are a fair contest.

Row = dict[str, str]


def sections(standings: Standings) -> list[tuple[str, list[Row]]]:
    """Each environment's rows, and then those across environments. The interval follows its figure."""
    found = [
        (name, [_row(row, standings) for row in standings.rows if row.environment == name])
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
    return [f"{place}: {_optima(grades)}" for place, grades in places.items()]


def optimum(grades: Sequence[Grade], field: str) -> str:
    """Such as "47.6956", "about 3.1" or "2 to 7 by seed"."""
    known = [grade for grade in grades if getattr(grade, field) is not None]
    if not known:
        return UNKNOWN
    ordered = sorted(known, key=lambda grade: getattr(grade, field))
    noise = max(_width(grade, field) for grade in known)
    if getattr(ordered[-1], field) - getattr(ordered[0], field) <= 2 * noise:  # Estimates of one optimum.
        ordered = [ordered[len(ordered) // 2]]
    least, most = (estimate(ordered[end], field, 6) for end in (0, -1))
    span = least if least == most else f"{least} to {most} by seed"
    return "about " * (noise > 0) + span + " where known" * (len(known) < len(grades))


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


def findings(standings: Standings) -> list[str]:
    """What the runs show, and what stands in the way of believing it."""
    found: list[str | None] = [*_verdicts(standings), *_settling(standings), *_failures(standings)]
    found += [
        _why_return(standings),
        _kept(standings),
        _budgets(standings),
        _finished_early(standings),
        *_stopped(standings),
        *notes(standings),
    ]
    return [sentence for sentence in dict.fromkeys(found) if sentence]


def notes(standings: Standings) -> list[str]:
    """What the grades say, such as that success is a guess. Of notes that begin alike, the first will do."""
    said, places = set[tuple[str, str]](), dict[str, list[str]]()
    for result in standings.results:
        note, name = "" if result.outcome.problem else result.grade.note or "", result.environment
        sentences = {(name, one.partition(":")[0]): one for one in re.split(r"(?<=\.) ", note) if one}
        if new := [sentence for topic, sentence in sentences.items() if topic not in said]:
            places.setdefault(" ".join(new), []).append(name)
        said |= sentences.keys()
    everywhere = len(standings.tables)
    return [
        note if len(names) == everywhere else f"{listed(names)}: {note}" for note, names in places.items()
    ]


def scores(standings: Standings) -> list[str]:
    """How each agent did, for where there is no rival to speak of."""
    lines = []
    for row in standings.rows:
        if row.seeds == 1:
            result = standings.tables[row.environment][row.agent][0]
            how = result.failure or verdict(result.grade)
        else:
            optimal = (
                ""
                if row.optimal is None
                else f"optimal on {optimal_of(row.optimal, row.undecided)} of {row.seeds} seeds, "
            )
            how = f"{optimal}return {_row(row, standings)['return']}"
        lines.append(f"{row.agent} on {row.environment}: {how}.")
    return lines


def optimal_of(optimal: int, undecided: int) -> str:
    return f"{optimal:,}–{optimal + undecided:,}" if undecided else f"{optimal:,}"


def score(number: float, digits: int = 4, unit: str = "") -> str:
    """NaN is unknown, and an infinite figure is that of failed runs."""
    if not math.isfinite(number):
        return UNKNOWN if math.isnan(number) else "failed"
    return figure(number + 0.0, digits - (abs(number) < 0.01)) + unit  # Zeros or an exponent take up room.


def interval(estimate: Aggregate, unit: str = "") -> str:
    """There is none with one seed, or where failed runs reach both of its ends."""
    _, low, high = estimate
    if not (math.isfinite(low) or math.isfinite(high)):
        return UNKNOWN
    digits = 4 if score(low, 3) == score(high, 3) and not unit else 3
    return f"{score(low, digits, '' if math.isfinite(high) else unit)} to {score(high, digits, unit)}"


def count(steps: float) -> str:
    """Such as 950, 42.5k or 3M."""
    rounded = float(f"{steps:.3g}")
    size, suffix = next(unit for unit in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if rounded >= unit[0])
    return f"{rounded / (size or 1):g}{suffix}"


def at_most(steps: float) -> str:
    return f"at most {count(steps)}" if steps else "0"


def listed(words: Iterable[str], joint: str = "and") -> str:
    *most, last = words
    return f"{', '.join(most)} {joint} {last}" if most else last


def _optima(grades: Sequence[Grade]) -> str:
    if all(grade.optimal_return is None for grade in grades):
        return "graded on sampled episodes, so the optimum is unknown"
    source = "" if all(grade.exact for grade in grades) else ", on an inferred model"
    value, plain = optimum(grades, "optimal_value"), optimum(grades, "optimal_return")
    return f"optimal value {value}, optimal return {plain}{source}"


def _width(grade: Grade, field: str) -> float:
    low, high = grade.intervals.get(field, (0, 0))
    return high - low


def _as_sure_as(results: Sequence[Result], field: str, number: float) -> str:
    """A figure over these runs, with no more digits than the least sure of them has."""
    grade = max((result.grade for result in results), key=lambda grade: _width(grade, field))
    if not (_width(grade, field) and math.isfinite(number)):
        return score(number)
    changes: dict[str, Any] = {field: number}
    return estimate(dataclasses.replace(grade, **changes), field)


def _ranked(row: Standing, standings: Standings) -> Aggregate:
    return row.gap if standings.measure == "gap" else row.mean_return


def _row(row: Standing, standings: Standings) -> Row:
    results = standings.tables[row.environment][row.agent]
    return {
        "agent": row.agent,
        "seeds optimal": _optimal(row),
        "gap": _as_sure_as(results, "gap", row.gap.value),
        "return": _as_sure_as(results, "mean_return", row.mean_return.value),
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


def _settled(row: Standing) -> str:
    steps = row.steps_to_near_optimal
    if not math.isfinite(steps):
        return UNKNOWN if math.isnan(steps) else "not reached"
    return at_most(steps) if row.near_optimal_at_first_point else count(steps)


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 0.1 else f"{figure(seconds, 2)} s"


def _optimal(row: Standing | Overall) -> str:
    return UNKNOWN if row.optimal is None else f"{optimal_of(row.optimal, row.undecided)}/{row.seeds}"


def _verdicts(standings: Standings) -> list[str]:
    """The leader against each of the others."""
    if not standings.duels:
        return []
    leader, where = standings.ranking[0], " across environments" * (len(standings.tables) > 1)
    flawless = [agent for agent in standings.ranking if _is_always_optimal(standings, agent)]
    # More seeds would not part these: there is nothing better than the optimum.
    tied = flawless if len(flawless) > 1 and leader in flawless else []
    duels = [duel for duel in standings.duels if leader in duel[:2] and not {*duel[:2]} <= {*tied}]
    lines = [f"The data cannot tell {listed(tied)} apart: each is optimal on every seed."] if tied else []
    if won := [duel for duel in duels if duel.is_decided and duel.agent == leader]:
        lines.append(f"{leader} beats {_rivals(leader, won, 'and')}{where}.")
    if lost := [duel.agent for duel in duels if duel.is_decided and duel.rival == leader]:
        lines.append(f"{leader} leads overall, yet loses to {listed(lost)}.")
    if led := [duel for duel in duels if duel.seeds_to_decide and duel.agent == leader]:
        rivals = _rivals(leader, led, "and") if has_seeds(standings) else listed(duel.rival for duel in led)
        seeds = max(duel.seeds_to_decide or 0 for duel in led)
        doubt = "these seeds are too few to" if has_seeds(standings) else "one seed cannot"
        lines.append(
            f"{leader} did better than {rivals}{where}, but {doubt} rule out luck: "
            f"{seeds:,} seeds could decide it."
        )
    if behind := [duel.agent for duel in duels if duel.seeds_to_decide and duel.rival == leader]:
        lines.append(f"{leader} leads overall, yet did worse than {listed(behind)}.")
    if level := [duel for duel in duels if not (duel.is_decided or duel.seeds_to_decide)]:
        advice = " Use more seeds." * (min(row.seeds for row in standings.rows) < FEW_SEEDS and not led)
        lines.append(
            f"The data cannot tell {leader} apart from {_rivals(leader, level, 'or')}{where}.{advice}"
        )
    return lines


def _is_always_optimal(standings: Standings, agent: str) -> bool:
    """By the measure that agents are ranked by."""
    grades = [result.grade for result in standings.results if result.agent == agent]
    return all(grade.optimal and grade.judged_on == standings.judged_on for grade in grades)


def _rivals(leader: str, duels: list[Duel], joint: str) -> str:
    """Such as "dqn (probability of beating it: 85%) and q-learning (90%)"."""
    words: list[str] = []
    for duel in duels:
        is_ahead = duel.agent == leader
        rival, chance = (duel.rival, duel.probability) if is_ahead else (duel.agent, 1 - duel.probability)
        words.append(f"{rival} ({'' if words else 'probability of beating it: '}{percent(chance)})")
    return listed(words, joint)


def _settling(standings: Standings) -> list[str]:
    lines = []
    for name, rows in sections(standings)[: len(standings.tables)]:
        if known := [f"{row['agent']} ({row[SETTLED]})" for row in rows if row[SETTLED] != UNKNOWN]:
            where = f" on {name}" * (len(standings.tables) > 1)
            lines.append(
                f"Steps to get and stay within {percent(NEAR)} of optimal{where}: {', '.join(known)}."
            )
    return lines


def _failures(standings: Standings) -> list[str]:
    totals = Counter(result.agent for result in standings.results)
    failed = Counter((result.agent, result.failure) for result in standings.results if result.failure)
    parts = [f"{number} of {totals[agent]} {agent} runs {how}" for (agent, how), number in failed.items()]
    return [f"{listed(parts)}. They count as failures."] if parts and len(standings.results) > 1 else []


def _why_return(standings: Standings) -> str | None:
    """Where no run is judged on its gap, the heading or the grades' own note says why."""
    if not standings.has_one_gamma:
        gammas = ", ".join(dict.fromkeys(f"{result.agent} {result.gamma}" for result in standings.results))
        return (
            f"The agents differ in γ ({gammas}), so their gaps are not comparable: they are ranked by return."
        )
    by_gap = any(result.grade.judged_on == "value" and not result.failure for result in standings.results)
    is_mixed = by_gap and standings.duels and standings.judged_on == "return"
    return "Some runs have no reliable gap, so the agents are ranked by return." if is_mixed else None


def _kept(standings: Standings) -> str | None:
    parts = []
    for agent in standings.agents:
        kept = [result.outcome.kept_step for result in standings.results if result.agent == agent]
        if steps := sorted(step for step in kept if step is not None):
            when = " to ".join(dict.fromkeys(map(count, (steps[0], steps[-1]))))
            runs = f"{len(steps)} of {len(kept)} runs of " * (len(kept) > 1)
            parts.append(f"{runs}{agent} (from step {when})")
    return f"An earlier policy did better than the last, and was kept, in {listed(parts)}." if parts else None


def _budgets(standings: Standings) -> str | None:
    """Each agent's default is the budget that suits it, so only one that the user chose is unfair."""
    spreads = []
    for name, table in standings.tables.items():
        # A planner takes no steps at all.
        budgets = [(row.steps, row.agent) for row in standings.rows if row.environment == name and row.steps]
        if not all(table[agent][0].has_default_budget for _, agent in budgets):
            (most, richest), (least, poorest) = max(budgets), min(budgets)
            spreads.append((most / least, richest, poorest, name))
    ratio, richest, poorest, name = max(spreads, default=(1, "", "", ""))
    if ratio < _UNEQUAL:
        return None
    where = f" on {name}" * (len(standings.tables) > 1)
    return f"Unequal budgets: {richest} had {figure(ratio, 2)}× the steps of {poorest}{where} (see --steps)."


def _finished_early(standings: Standings) -> str | None:
    """The table gives budgets, so it is said where less was needed."""
    taken: dict[str, list[int]] = {}
    for result in standings.results:
        if result.outcome.status == "finished" and result.outcome.steps < (result.budget or 0):
            taken.setdefault(result.agent, []).append(result.outcome.steps)
    means = [f"{agent} ({count(sum(steps) / len(steps))})" for agent, steps in taken.items()]
    line = f"Some runs had no more to gain and ended early. Their mean steps: {', '.join(means)}."
    return line if means else None


def _stopped(standings: Standings) -> list[str]:
    stopped = sum(result.outcome.status == "interrupted" for result in standings.results)
    total = len(standings.results) + standings.unfinished
    lines = [f"{stopped} of {total} runs were stopped early, and are graded as they stood."] * bool(stopped)
    if standings.unfinished:
        lines.append(
            f"{standings.unfinished} of {total} runs were stopped before they were graded, and are left out."
        )
    return lines

"""Standings as a table's cells and as plain sentences, for the terminal and the report alike."""

import math
from collections import Counter
from collections.abc import Iterable

from valuelab.experiments.summary.results import NEAR
from valuelab.experiments.summary.standings import Duel, Overall, Standing, Standings
from valuelab.experiments.summary.statistics import Estimate
from valuelab.mdp.verdict import figure, percent, verdict

OVERALL = "all environments"
INTERVAL, SETTLED = "95% interval", "near-optimal after"
UNKNOWN = "–"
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
    if any(row.seeds > 1 for row in standings.rows):
        names.insert(names.index(standings.measure) + 1, INTERVAL)
    return names


def headings(standings: Standings) -> list[str]:
    """What the runs are measured against: a line for each environment and γ."""
    lines = {}
    for result in standings.results:
        grade, place = result.grade, f"{result.environment} at γ {result.gamma}"
        if grade.optimal_return is not None:
            source = "" if grade.exact else ", on an inferred model"
            value, plain = figure(grade.optimal_value, 6), figure(grade.optimal_return, 6)
            lines[place] = f"{place}: optimal value {value}, optimal return {plain}{source}"
        elif grade.mean_return is not None:
            lines[place] = f"{place}: graded on sampled episodes, so the optimum is unknown"
    return list(lines.values())


def legend(standings: Standings) -> list[str]:
    """How to read the table."""
    lines = []
    if INTERVAL in columns(standings):
        lines.append(f"Gap and return are interquartile means; the interval is the {standings.measure}'s.")
    if standings.overall:
        lines.append("Across environments, a percentage is the shortfall from the best known.")
    return lines


def findings(standings: Standings) -> list[str]:
    """What the runs show, and what stands in the way of believing it."""
    notes = [result.grade.note for result in standings.results if not result.outcome.problem]
    found: list[str | None] = [*_verdicts(standings), *_settling(standings), *_failures(standings)]
    found += [
        _gammas(standings),
        _budgets(standings),
        _finished_early(standings),
        _stopped(standings),
        *notes,
    ]
    return [sentence for sentence in dict.fromkeys(found) if sentence]


def scores(standings: Standings) -> list[str]:
    """How each agent did, for where there is no rival to speak of."""
    lines = []
    for row in standings.rows:
        if row.seeds == 1:
            result = standings.tables[row.environment][row.agent][0]
            how = result.failure or verdict(result.grade)
        else:
            optimal = f"optimal on {row.optimal} of {row.seeds} seeds, " * (row.optimal is not None)
            how = f"{optimal}return {score(row.mean_return.value)}"
        lines.append(f"{row.agent} on {row.environment}: {how}.")
    return lines


def score(number: float, digits: int = 4, unit: str = "") -> str:
    """NaN is unknown, and an infinite figure is that of failed runs."""
    if not math.isfinite(number):
        return UNKNOWN if math.isnan(number) else "failed"
    return figure(number + 0.0, max(1, digits - 2 * (abs(number) < 0.01))) + unit


def interval(estimate: Estimate, unit: str = "") -> str:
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


def listed(words: Iterable[str], joint: str = "and") -> str:
    *most, last = words
    return f"{', '.join(most)} {joint} {last}" if most else last


def _row(row: Standing, standings: Standings) -> Row:
    settled = row.steps_to_near_optimal
    return {
        "agent": row.agent,
        "seeds optimal": _optimal(row),
        "gap": score(row.gap.value),
        "return": score(row.mean_return.value),
        INTERVAL: interval(row.gap if standings.measure == "gap" else row.mean_return),
        "success": percent(None if math.isnan(row.success_rate) else row.success_rate),
        SETTLED: UNKNOWN if math.isnan(settled) else "not reached" if settled == math.inf else count(settled),
        "steps": count(row.steps),
        "time": _seconds(row.train_seconds),
    }


def _overall_row(row: Overall, standings: Standings) -> Row:
    """Under return, a shortfall has a minus sign: less is worse, as in the rest of the column."""
    value, low, high = (100 * share for share in row.shortfall)
    shown = Estimate(value, low, high) if standings.measure == "gap" else Estimate(-value, -high, -low)
    return {
        "agent": row.agent,
        "seeds optimal": _optimal(row),
        standings.measure: score(shown.value, 3, "%"),
        INTERVAL: interval(shown, "%"),
    }


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 0.1 else f"{figure(seconds, 2)} s"


def _optimal(row: Standing | Overall) -> str:
    return UNKNOWN if row.optimal is None else f"{row.optimal}/{row.seeds}"


def _verdicts(standings: Standings) -> list[str]:
    """The leader against each of the others."""
    if not standings.duels:
        return []
    leader, where = standings.ranking[0], " across environments" * (len(standings.tables) > 1)
    duels = [duel for duel in standings.duels if leader in (duel.agent, duel.rival)]
    won = [duel for duel in duels if duel.is_decided and duel.agent == leader]
    flawless = [agent for agent in standings.ranking if _is_always_optimal(standings, agent)]
    # More seeds would not part these: there is nothing better than the optimum.
    tied = flawless if len(flawless) > 1 and leader in flawless and standings.measure == "gap" else []
    open_ = [duel for duel in duels if not (duel.is_decided or {duel.agent, duel.rival} <= {*tied})]
    lines = [f"The data cannot tell {listed(tied)} apart: each is optimal on every seed."] if tied else []
    if won:
        lines.append(f"{leader} beats {_rivals(leader, won, 'and')}{where}.")
    if lost := [duel.agent for duel in duels if duel.is_decided and duel.rival == leader]:
        lines.append(f"{leader} leads overall, yet loses to {listed(lost)}.")
    if open_:
        is_few = min(row.seeds for row in standings.rows) < FEW_SEEDS
        advice = " Use more seeds." * is_few
        lines.append(
            f"The data cannot tell {leader} apart from {_rivals(leader, open_, 'or')}{where}.{advice}"
        )
    return lines


def _is_always_optimal(standings: Standings, agent: str) -> bool:
    return all(row.optimal == row.seeds for row in standings.rows if row.agent == agent)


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
            lines.append(f"Steps to stay within {percent(NEAR)} of optimal{where}: {', '.join(known)}.")
    return lines


def _failures(standings: Standings) -> list[str]:
    totals = Counter(result.agent for result in standings.results)
    failed = Counter((result.agent, result.failure) for result in standings.results if result.failure)
    parts = [f"{number} of {totals[agent]} {agent} runs {how}" for (agent, how), number in failed.items()]
    return [f"{listed(parts)}. They count as failures."] if parts and len(standings.results) > 1 else []


def _gammas(standings: Standings) -> str | None:
    if standings.has_one_gamma:
        return None
    gammas = ", ".join(dict.fromkeys(f"{result.agent} {result.gamma}" for result in standings.results))
    return f"The agents differ in γ ({gammas}), so their gaps are not comparable: they are ranked by return."


def _budgets(standings: Standings) -> str | None:
    spreads = []
    for name in standings.tables:
        # A planner takes no steps at all.
        if budgets := [
            (row.steps, row.agent) for row in standings.rows if row.environment == name and row.steps
        ]:
            (most, richest), (least, poorest) = max(budgets), min(budgets)
            spreads.append((most / least, richest, poorest, name))
    ratio, richest, poorest, name = max(spreads, default=(1, "", "", ""))
    if ratio < _UNEQUAL:
        return None
    where = f" on {name}" * (len(spreads) > 1)
    return f"Unequal budgets: {richest} had {figure(ratio, 2)}× the steps of {poorest}{where} (see --steps)."


def _finished_early(standings: Standings) -> str | None:
    """The table gives budgets, so it is said where less was needed."""
    taken: dict[str, list[int]] = {}
    for result in standings.results:
        if result.outcome.status == "finished" and result.outcome.steps < (result.budget or 0):
            taken.setdefault(result.agent, []).append(result.outcome.steps)
    means = [f"{agent} ({count(sum(steps) / len(steps))})" for agent, steps in taken.items()]
    return f"Steps of the runs that ended early, with no more to gain: {', '.join(means)}." if means else None


def _stopped(standings: Standings) -> str | None:
    stopped = sum(result.outcome.status == "interrupted" for result in standings.results)
    total = len(standings.results)
    return f"Stopped before the end of the budget: {stopped} of {total} runs." if stopped else None

"""What a comparison shows, in plain sentences: who beats whom, and what to beware of."""

import re
from collections import Counter

from valuelab.experiments.summary.formatting import (
    UNKNOWN,
    count,
    listed,
    optimal_of,
)
from valuelab.experiments.summary.results import NEAR
from valuelab.experiments.summary.standings import Duel, Standings
from valuelab.experiments.summary.table import SETTLED, cells, has_seeds, sections
from valuelab.mdp.verdict import figure, percent, verdict

FEW_SEEDS = 5

_UNEQUAL = 1.25  # Budgets within this ratio are fair.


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


def each_score(standings: Standings) -> list[str]:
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
            how = f"{optimal}return {cells(row, standings)['return']}"
        lines.append(f"{row.agent} on {row.environment}: {how}.")
    return lines


def _verdicts(standings: Standings) -> list[str]:
    """The leader against each of the others."""
    if not standings.duels:
        return []
    leader, where = standings.ranking[0], " across environments" * (len(standings.tables) > 1)
    always_optimal = [agent for agent in standings.ranking if _is_always_optimal(standings, agent)]
    # More seeds would not separate these: there is nothing better than the optimum.
    tied = always_optimal if len(always_optimal) > 1 and leader in always_optimal else []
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
            (most, ahead), (least, behind) = max(budgets), min(budgets)
            spreads.append((most / least, ahead, behind, name))
    ratio, ahead, behind, name = max(spreads, default=(1, "", "", ""))
    if ratio < _UNEQUAL:
        return None
    where = f" on {name}" * (len(standings.tables) > 1)
    return f"Unequal budgets: {ahead} had {figure(ratio, 2)}× the steps of {behind}{where} (see --steps)."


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

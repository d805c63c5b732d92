"""Telling hidden state from chance: with chance alone, an outcome never depends on what came before."""

import functools
import math
from collections.abc import Callable

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.exploring.recorder import Recorder
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.python.faults.pooled_evidence import pooled_evidence
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.spaces import describe
from valuelab.mdp.findings import Finding

_SUSPECTS, _REPLAYS, _RESETS = 6, 12, 500  # Chance passes the replays less than once in a million.
_FEWEST_RESETS = 5  # Fewer might begin at the last ending by chance.
_FALSE_ALARMS = 1e-4
_LEAST_SHIFT = 0.25  # Of the chances of the outcomes. A smaller effect is not worth giving up the model.
_MAX_KINDS, _MAX_LANDMARK_CELLS = 8, 10_000_000


def across_resets(walk: RandomWalk) -> Finding | None:
    """A reset that leaves the agent where it was would otherwise pass for a random start."""
    resets = np.flatnonzero(walk.step == 0)[1:]
    starts, endings = walk.numbers[resets], walk.numbers[resets - 1]
    moved = starts[(starts != walk.numbers[0]).any(axis=1)]
    if len(moved) < _FEWEST_RESETS or not np.array_equal(starts, endings):
        return None
    return Finding(
        "hidden-state",
        f"reset() does not go back to the start, {describe(walk.numbers[0])}: all {len(resets):,} later "
        f"episodes began where the one before had ended, such as at {describe(moved[0])}. Restore the state "
        "in reset(), from a copy if step() changes it in place: self.state = self.start.copy().",
    )


def by_replays(record: Recorder, open_fresh: Callable[[], Adapter]) -> Finding | None:
    """Two histories that lead to one observation, after which one action always does different things."""
    seen = record.transitions()

    def always(entry: int, open_env: Callable[[], Adapter]) -> bool:
        return all(_replays(record, seen, entry, open_env(), seed) for seed in range(1, _REPLAYS + 1))

    suspects = sorted(
        (_shortest_two(seen, tries) for tries in seen.varying), key=lambda two: seen.step[two[1]]
    )
    for two in suspects[:_SUSPECTS]:
        holds = [always(entry, lambda: record.env) for entry in two]
        if all(holds):
            one, other = (f"{seen.result(entry)} {_after(seen, entry)}" for entry in two)
            evidence = f"Every time in {_REPLAYS} replays, {seen.attempt(two[0])} {one}, but {other}."
            return _finding(evidence + _clue(seen, two[1]), _fix(seen, two[1]))
        fresh, used = two if holds[1] else two[::-1]
        if any(holds) and always(fresh, open_fresh):
            return _finding(
                f"In a newly built environment {seen.attempt(fresh)} always {seen.result(fresh)}, but in a "
                f"used one, even after reset(), it always {seen.result(used)}.",
                "Make reset() restore everything that step() changes.",
            )
    return None


def _shortest_two(seen: Transitions, tries: Ints) -> tuple[int, int]:
    """The two different outcomes that take the fewest steps to replay."""
    in_order = tries[np.argsort(seen.step[tries], kind="stable")]
    return int(in_order[0]), int(in_order[np.argmax(seen.outcome[in_order] != seen.outcome[in_order[0]])])


def _replays(record: Recorder, seen: Transitions, entry: int, env: Adapter, seed: int) -> bool:
    """Whether the same actions, with other random numbers, come to the same state and outcome."""
    history = seen.history(entry)
    observation, info = env.reset(seed)
    reader = Reader(env, observation)

    def is_at(state: int) -> bool:
        return np.array_equal(reader.numbers, seen.observations[state])

    for _ in range(_RESETS):
        if is_at(seen.state[history.start]):
            break
        observation, info = env.reset()
        reader.read(observation, info)
    reader.read(observation, info)
    before, paid, is_over = 0.0, 0.0, False
    for state, action in zip(seen.state[history], seen.action[history].tolist(), strict=True):
        if is_over or not is_at(state) or not reader.allowed[action]:
            return False
        observation, reward, terminated, truncated, info = env.step(action)
        reader.read(observation, info, terminated)
        before, paid, is_over = paid * record.undo_totals, reader.reward(reward), terminated or truncated
    is_cut = not terminated and env.steps == record.own_limit
    ends_alike = is_over if seen.ends[entry] else is_cut or not is_over
    error = min(abs(own - seen.reward[entry]) for own in (paid, paid - before))  # A total is set or added to.
    pays_alike = error <= 1e-7 * abs(seen.reward[history]).max()
    return bool(is_at(seen.arrival[entry]) and ends_alike and pays_alike)


def _clue(seen: Transitions, entry: int) -> str:
    """A fact about the past that tells this entry's outcome from the others without fail, if there is one."""
    tries, past = np.flatnonzero(seen.pair == seen.pair[entry]), _Past(seen)
    agrees = past.facts(tries) == (seen.outcome[tries] == seen.outcome[entry])[:, None]
    for which, fits in (("second", agrees.all(axis=0)), ("first", ~agrees.any(axis=0))):
        if 0 < fits.sum() <= 3:
            return f" In {len(tries):,} tries, the {which} happened only {past.names[fits.argmax()]}."
    return ""


def _after(seen: Transitions, entry: int) -> str:
    names = [seen.name(state) for state in seen.state[seen.history(entry)]]
    if len(names) == 1:
        return "as the first step"
    return f"as step {len(names)}, after {' → '.join(names if len(names) <= 6 else ['…', *names[-5:]])}"


def by_statistics(seen: Transitions) -> Finding | None:
    """Outcomes that depend on the past more than chance explains: at one action, or over all together."""
    if found := _at_one_action(seen):
        return found
    fix = "Add what the episode remembers or drew at reset, such as a goal's place, to the observation."
    return _finding(evidence, fix) if (evidence := pooled_evidence(seen)) else None


def _at_one_action(seen: Transitions) -> Finding | None:
    """An action whose outcomes are predicted far better by some fact about the past than by any fixed odds.

    The evidence is a likelihood ratio that holds however the steps were chosen (Wasserman, Ramdas and
    Balakrishnan, 2020), so the threshold can be set by the number of facts tried.
    """
    past, best, found = _Past(seen), 0.0, None
    threshold = math.log(max(1, len(seen.varying)) * len(past.names) / _FALSE_ALARMS)
    for tries in seen.varying:
        kinds, facts = _kinds(seen, tries), past.facts(tries)
        with_fact = np.eye(kinds.max() + 1, dtype=np.float32)[kinds].T @ facts  # [kind, fact]
        totals = np.bincount(kinds)[:, None]
        without = totals - with_fact
        at_fixed_odds = (totals * np.log(totals / len(kinds))).sum()
        evidence = _log_chance(with_fact) + _log_chance(without) - at_fixed_odds
        shifts = with_fact / with_fact.sum(axis=0).clip(1) - without / without.sum(axis=0).clip(1)
        evidence[abs(shifts).sum(axis=0) / 2 < _LEAST_SHIFT] = 0
        fact = evidence.argmax()
        if evidence[fact] > max(threshold, best):
            kind, holds = shifts[:, fact].argmax(), facts[:, fact]
            best, entry = evidence[fact], tries[np.argmax((kinds == kind) & holds)]
            found = _finding(
                f"{seen.attempt(entry).capitalize()} {seen.result(entry)}, or the like, in "
                f"{with_fact[kind, fact]:.0f} of {holds.sum()} tries {past.names[fact]}, but in "
                f"{without[kind, fact]:.0f} of the other {(~holds).sum()}. Chance does not explain that.",
                _fix(seen, entry),
            )
    return found


def _kinds(seen: Transitions, tries: Ints) -> Ints:
    """The outcomes in a few classes. Rewards that take many values count only as high or low."""
    classes = seen.outcome[tries]
    if len(np.unique(classes)) > _MAX_KINDS:
        classes = 2 * seen.move[tries] + (seen.reward[tries] > np.median(seen.reward[tries]))
    _, kind, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts))[kind], _MAX_KINDS - 1)


def _log_chance(counts: Floats) -> Floats:
    """The log chance of these outcomes when each is predicted from those before it (Krichevsky–Trofimov)."""
    half, counts, gammaln = len(counts) / 2, counts.astype(float), scipy.special.gammaln
    each = (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=0)
    return np.asarray(each + gammaln(half) - gammaln(counts.sum(axis=0) + half))


class _Past:
    """Yes-or-no facts about what came before a step."""

    def __init__(self, seen: Transitions) -> None:
        self.seen = seen
        self.steps = np.unique([*2 ** np.arange(1, 11), seen.step.max()])
        self.actions = np.arange(min(seen.allowed.shape[1], 32))
        self.landmarks = min(len(seen.observations), _MAX_LANDMARK_CELLS // (seen.episode[-1] + 1))
        self.names = [
            *(f"when the episode had been at {seen.name(state)} before" for state in range(self.landmarks)),
            *(f"just after action {seen.action_set.name(action)}" for action in self.actions.tolist()),
            *(f"at step {step} or later" for step in self.steps),
            "at an odd step",
            "in the later half of the exploration",
        ]

    @functools.cached_property
    def first_visit(self) -> Ints:
        """[episode, landmark]: the step that first left it."""
        seen, among = self.seen, self.seen.state < self.landmarks
        first = np.full((seen.episode[-1] + 1, self.landmarks), np.iinfo(np.int16).max, np.int16)
        np.minimum.at(first, (seen.episode[among], seen.state[among]), seen.step[among].clip(max=32_000))
        return first

    def facts(self, entries: Ints) -> Bools:
        """[entry, fact], in the order of `names`."""
        seen, step = self.seen, self.seen.step[entries, None]
        visited = self.first_visit[seen.episode[entries]] < step
        follows = (seen.action[entries - 1, None] == self.actions) & (step > 1)
        is_late = entries[:, None] > len(seen.step) / 2
        return np.hstack([visited, follows, step >= self.steps, step % 2 == 1, is_late])


def _fix(seen: Transitions, entry: int) -> str:
    if seen.timed_out[entry]:
        return f"If step {seen.step[entry]:,} is a time limit, report it as truncated, not as terminated."
    return (
        "Agents cannot tell these situations apart. Add what differs, such as items collected or steps "
        "taken, to the observation."
    )


def _finding(evidence: str, fix: str) -> Finding:
    return Finding(
        "hidden-state", f"The observation hides something that changes the outcome. {evidence} {fix}"
    )

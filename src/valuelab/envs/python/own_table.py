"""A user's own toy-text table, P[state][action] = [(probability, next state, reward, terminated), …].

It is only a claim. It becomes the model once every move in it has been tried, and all went as it says.
"""

import collections
import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Floats, Ints
from valuelab.envs.fingerprint import model_summary
from valuelab.envs.indexer import fits_a_table
from valuelab.envs.model_task import ModelTask
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.python.faults.report import findings_of
from valuelab.envs.python.hosting.inspection import is_library, module_of
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.sourced import SourcedTask
from valuelab.envs.python.study import TOO_RANDOM
from valuelab.envs.python.task import HostedTask, Knowledge
from valuelab.envs.spaces import describe, flatten
from valuelab.envs.task import Task
from valuelab.mdp.findings import Finding
from valuelab.mdp.model import SUM_TOLERANCE, Model

Place = tuple[float, ...]  # An observation's numbers.

_START_NAMES = "initial_state_distrib", "isd"  # Gymnasium's, and the old Gym's.
_RESETS = 10_000
_FALSE_ALARMS = 1e-5
_UNREADABLE = (LookupError, TypeError, ValueError, AttributeError)


class _Unconfirmed(Exception):
    """Its text completes "P is not used, as …"."""


class _Outcome(NamedTuple):
    arrival: Place
    reward: float
    ends: bool


def has_own_table(source: Source) -> bool:
    """An attribute named P may be anything, such as a price. A wrapper has none."""

    def first(table: Any) -> Any:
        return next(iter(table.values())) if isinstance(table, dict) else table[0]

    try:
        return not is_library(module_of(type(source.env))) and len(first(first(first(source.env.P)))) == 4
    except (*_UNREADABLE, StopIteration):
        return False


def table_task(hosted: HostedTask, task_of: Callable[[Source], Task]) -> Task:
    """The task on its table, or else the hosted one, with a note that says why."""
    try:
        return OwnTableTask(hosted, task_of)
    except _Unconfirmed as reason:
        hosted.notes = (f"The environment's table P is not used, as {reason}.", *hosted.notes)
        return hosted


class OwnTableTask(SourcedTask, ModelTask):
    def __init__(self, hosted: HostedTask, task_of: Callable[[Source], Task]) -> None:
        known, spaces = hosted.known, hosted.spaces
        model, rough = _confirmed_model(known), known.sketch
        assert rough
        if spaces.low.any() or not spaces.counted.all():
            raise _Unconfirmed("the observations are not whole numbers from 0")
        if not fits_a_table(spaces.high + 1, spaces.actions):
            raise _Unconfirmed("the observation space is too large for a row each")
        ModelTask.__init__(self, hosted.name, model, rough.grid, rough.observations, spaces.high + 1)
        SourcedTask.__init__(self, hosted.source, task_of)
        self.spaces = dataclasses.replace(spaces, estimated_bounds=False, slow_steps=False)
        self.notes = tuple(note for note in hosted.notes if note != hosted.why_no_model)
        self.goal_guess, self._known, self._sample = hosted.goal_guess, known, known.walk.sample

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        found = dataclasses.replace(self._known.study, obstacle=None)
        return findings_of(self.source, self._known.walk, found, self.truth, gamma, thorough)

    def example_observation(self) -> Any:
        return self._sample

    def _behaviour(self) -> dict[str, Any]:
        return {"model": model_summary(self.truth), "attributes": self.source.built}


def _confirmed_model(known: Knowledge) -> Model:
    """Its states are those of the model that exploring made, in the same order."""
    seen, obstacle, goal = known.study.seen, known.study.obstacle, known.found_goal.goal
    if seen is None or known.sketch is None:
        raise _Unconfirmed(f"it could not be tested: {obstacle or TOO_RANDOM}")
    table = _Table(known.source, seen)
    table.check_steps()
    if known.stateful_layers or obstacle not in (None, TOO_RANDOM):
        raise _Unconfirmed(f"it could not be confirmed: {obstacle or 'the steps depend on earlier episodes'}")
    table.check_all_were_tried()

    rough, shape = known.sketch.model, table.chance.shape
    next_state, reward = np.full(shape, rough.ended), np.zeros(shape)
    for pair, outcomes in table.outcomes.items():
        for at, outcome in enumerate(outcomes):
            wins = bool(goal and goal.wins(outcome.reward, outcome.ends, outcome in table.successes))
            ending = rough.won if wins else rough.ended
            next_state[*pair, at] = ending if outcome.ends else table.states[outcome.arrival]
            reward[*pair, at] = outcome.reward
    start = _confirmed_start(known.source, table.states, seen)
    return Model(next_state, table.chance, reward, rough.allowed, start, rough.max_steps, rough.has_goal)


class _Table:
    """The rows of P for the states that exploring acted in, beside what happened there."""

    def __init__(self, source: Source, seen: Transitions) -> None:
        self._seen, places = seen, list(map(tuple, seen.observations[seen.acting].tolist()))
        self._places, self.states = places, {place: state for state, place in enumerate(places)}
        if len(self.states) < len(places):
            raise _Unconfirmed("one observation comes with different action masks")
        self._first = seen.action_set.first
        self.outcomes: dict[tuple[int, int], list[_Outcome]] = {}
        self.successes: set[_Outcome] = set()  # According to info["is_success"].
        allowed = seen.allowed[seen.acting]
        rows = {
            (state, action): self._row(source.env.P, state, action)
            for state, action in np.argwhere(allowed).tolist()
        }
        self.chance = np.zeros((*allowed.shape, max(map(len, rows.values()))))
        self._counts = np.zeros(self.chance.shape, int)
        for pair, row in rows.items():
            self.outcomes[pair], self.chance[pair][: len(row)] = list(row), list(row.values())

    def check_steps(self) -> None:
        """Each must be listed, and each outcome must come about as often as is listed."""
        seen, states = self._seen, np.searchsorted(self._seen.acting, self._seen.state)
        kinds = np.unique(2 * seen.outcome + seen.succeeds, return_index=True, return_counts=True)
        told: dict[_Outcome, bool] = {}
        for entry, count in zip(*kinds[1:], strict=True):
            pair = int(states[entry]), int(seen.action[entry])
            listed = self.outcomes[pair]
            if (at := _match(listed, seen, entry)) is None:
                raise _Unconfirmed(f"{seen.attempt(entry)} {seen.result(entry)}, which it does not list")
            succeeds = bool(seen.succeeds[entry])
            if told.setdefault(listed[at], succeeds) != succeeds or succeeds > listed[at].ends:
                raise _Unconfirmed('its endings do not tell when info["is_success"] is set')
            self._counts[*pair, at] += count
        self.successes = {outcome for outcome, succeeds in told.items() if succeeds}

        tries = np.broadcast_to(self._counts.sum(axis=2, keepdims=True), self.chance.shape)
        columns = np.broadcast_to(np.arange(self.chance.shape[2]), self.chance.shape)
        happens = self.chance > 0
        if found := _misfit(self._counts[happens], tries[happens], self.chance[happens], columns[happens]):
            state, action, at = np.argwhere(happens)[found[0]].tolist()
            arrival = describe(np.array(self.outcomes[state, action][at].arrival))
            raise _Unconfirmed(f"outcomes such as {arrival} in {self._name(state, action)} {found[1]}")

    def check_all_were_tried(self) -> None:
        for pair, outcomes in self.outcomes.items():
            if not self._counts[pair].any():
                raise _Unconfirmed(f"exploring could not try {self._name(*pair)}")
            for outcome in outcomes:
                if not (outcome.ends or outcome.arrival in self.states):
                    arrival = describe(np.array(outcome.arrival))
                    raise _Unconfirmed(f"{self._name(*pair)} lists {arrival}, which exploring never reached")

    def _row(self, table: Any, state: int, action: int) -> dict[_Outcome, float]:
        row: dict[_Outcome, float] = collections.defaultdict(float)
        try:
            for probability, arrival, reward, ends in table[_key(self._places[state])][self._first + action]:
                if probability != 0:
                    row[_Outcome(_place(arrival), float(reward), bool(ends))] += float(probability)
        except _UNREADABLE:
            form = "a list of (probability, next state, reward, terminated)"
            raise _Unconfirmed(f"{self._name(state, action)} is not {form}") from None
        total = sum(row.values())
        if not (abs(total - 1) <= SUM_TOLERANCE and min(row.values()) > 0):
            fault = "include a negative one" if abs(total - 1) <= SUM_TOLERANCE else f"sum to {total:.8g}"
            raise _Unconfirmed(f"the probabilities in {self._name(state, action)} {fault}")
        if not all(math.isfinite(outcome.reward) for outcome in row):
            raise _Unconfirmed(f"a reward in {self._name(state, action)} is not finite")
        return {outcome: probability / total for outcome, probability in row.items()}

    def _name(self, state: int, action: int) -> str:
        return f"P[{_key(self._places[state])}][{self._first + action}]"


def _match(listed: list[_Outcome], seen: Transitions, entry: int) -> int | None:
    """Which of the outcomes an entry had. Its reward may have been rounded to float32."""
    arrival, ends, paid = (
        tuple(seen.observations[seen.arrival[entry]].tolist()),
        seen.ends[entry],
        seen.reward[entry],
    )
    for at, outcome in enumerate(listed):
        if (
            outcome.arrival == arrival
            and outcome.ends == ends
            and math.isclose(outcome.reward, paid, rel_tol=2e-7)
        ):
            return at
    return None


def _confirmed_start(source: Source, states: dict[Place, int], seen: Transitions) -> Floats:
    """The one start, or else the probabilities that the environment declares, if resets keep to them."""
    with source.workspace.exploring():
        env = source.open()
        met = collections.Counter(_place(env.reset(None if count else 1)[0]) for count in range(_RESETS))
    met.update(map(tuple, seen.observations[seen.starts].tolist()))
    if unexplored := met.keys() - states.keys():
        raise _Unconfirmed(f"it can start at {describe(np.array(unexplored.pop()))}, which was not explored")
    counts = np.array([met[place] for place in states])
    name = next((name for name in _START_NAMES if hasattr(source.env, name)), None)
    if len(met) == 1:
        return counts / met.total()
    if name is None:
        raise _Unconfirmed(f"its start is random, and it has no {_START_NAMES[0]} with the probabilities")
    try:
        declared = getattr(source.env, name)
        start = np.array([declared[_key(place)] for place in states], float)
    except _UNREADABLE:
        raise _Unconfirmed(f"{name} does not give a probability for each state") from None
    if not (start.min() >= 0 and abs(start.sum() - 1) <= SUM_TOLERANCE):
        raise _Unconfirmed(f"{name} does not sum to 1 over the states that were reached")
    start /= start.sum()
    if found := _misfit(counts, np.full(len(start), met.total()), start, np.arange(len(start))):
        place = describe(np.array(list(states)[found[0]]))
        raise _Unconfirmed(f"starts at {place} {found[1]} in {name}")
    return start


def _misfit(counts: Ints, tries: Ints, chances: Floats, columns: Ints) -> tuple[int, str] | None:
    """An outcome that came too often or too seldom, with the evidence, by Chernoff's bound.

    Those of one column and probability are also pooled, which shows a slip that is slightly off everywhere.
    """
    _, first, group = np.unique([columns, chances.round(9)], axis=1, return_index=True, return_inverse=True)
    which = np.r_[: len(counts), first]
    counts, tries = (np.r_[one, np.bincount(group.ravel(), one)] for one in (counts, tries))
    chances, entropy = chances[which], scipy.special.rel_entr
    evidence = entropy(counts, tries * chances) + entropy(tries - counts, tries * (1 - chances))
    worst = int(evidence.argmax())
    if evidence[worst] < math.log(2 * len(evidence) / _FALSE_ALARMS):
        return None
    share = f"{counts[worst] / tries[worst]:.3g} of {tries[worst]:,.0f} tries"
    return int(which[worst]), f"came in {share}, against a listed probability of {chances[worst]:.3g}"


def _place(observation: Any) -> Place:
    return (float(observation),) if isinstance(observation, int) else tuple(flatten(observation).tolist())


def _key(place: Place) -> Any:
    """A state's number, or a tuple such as (row, col)."""
    return int(place[0]) if len(place) == 1 else tuple(map(int, place))

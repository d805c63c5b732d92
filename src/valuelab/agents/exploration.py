"""How a value-based agent acts while it trains. Any strategy goes with any learner."""

import math
from typing import NamedTuple, Protocol, Self

import numpy as np

from valuelab.agents.greedy import any_action, any_best_action, best_value, is_allowed
from valuelab.agents.update import Update
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled, inline, rarely
from valuelab.state import Counts, PerEpisode, in_range
from valuelab.uniforms import Uniforms

_NO_ACTION = -1
_NOVELTY_DISCOUNT = 0.998  # For each step that it takes to reach an untried action.
_DITHER = 0.1  # Between expeditions, the chance of a random action is at least this times ε.


class Learner(Protocol):
    """Action values and their update rule: a `compiled` NamedTuple, or any Python object."""

    def values(self, observation: Observation) -> Floats:
        """The value of each action. The array may be reused by the next call."""

    def learn(self, step: Step, explorer: "Explorer") -> Update | float | None: ...


@inline
def _epsilon_greedy_value(values: Floats, allowed: Bools | None, epsilon: float) -> float:
    total, count = 0.0, 0
    for action in range(len(values)):
        if is_allowed(allowed, action):
            total, count = total + values[action], count + 1
    return epsilon * total / count + (1 - epsilon) * best_value(values, allowed)


@compiled
class Schedule(NamedTuple):
    """ε ← max(floor, ε × factor − drop), after each step or each episode."""

    epsilon: Floats
    floor: float
    factor: float
    drop: float
    each_step: bool

    def tick(self, episode_ended: bool) -> None:
        if self.each_step or episode_ended:
            self.epsilon[0] = max(self.floor, self.epsilon[0] * self.factor - self.drop)


@compiled
class EpsilonGreedy(NamedTuple):
    """A random action with probability ε, and otherwise the best.

    To save a random number at each step, the length of each run of greedy actions is sampled by inversion:
    it ends once Π(1 − ε), its probability of lasting so long, falls below one uniform number u.
    """

    rng: Uniforms
    actions: int
    survival: Floats  # Π(1 − ε) / u

    def choose(self, learner: Learner, state: Observation, epsilon: float) -> int:
        self.survival[0] *= 1 - epsilon
        if rarely(self.survival[0] < 1):
            action = any_action(self.actions, state.allowed, self.rng)
            self.survival[0] = 1 / (1 - self.rng.random())
            return action
        return any_best_action(learner.values(state), state.allowed, self.rng)

    def expectation(self, values: Floats, state: Observation, epsilon: float) -> float:
        return _epsilon_greedy_value(values, state.allowed, epsilon)

    def record(self, step: Step, tries: int, epsilon: float) -> None:
        pass


@compiled
class Softmax(NamedTuple):
    """Each action with probability proportional to exp(value / (temperature × ε))."""

    rng: Uniforms
    temperature: float

    def choose(self, learner: Learner, state: Observation, epsilon: float) -> int:
        values = learner.values(state)
        top, chosen, total = best_value(values, state.allowed), 0, 0.0
        for action in range(len(values)):
            if is_allowed(state.allowed, action):
                weight = self._weight(values[action] - top, epsilon)
                total += weight
                if self.rng.random() * total <= weight:
                    chosen = action
        return chosen

    def expectation(self, values: Floats, state: Observation, epsilon: float) -> float:
        top, weighted, total = best_value(values, state.allowed), 0.0, 0.0
        for action in range(len(values)):
            if is_allowed(state.allowed, action):
                weight = self._weight(values[action] - top, epsilon)
                weighted, total = weighted + weight * values[action], total + weight
        return weighted / total

    def record(self, step: Step, tries: int, epsilon: float) -> None:
        pass

    def _weight(self, advantage: float, epsilon: float) -> float:
        return math.exp(advantage / max(self.temperature * epsilon, 1e-12))


@compiled
class Curious(NamedTuple):
    """Count-based exploration. With probability ε an episode is an expedition to what has been tried least.

    An action's novelty is 1 / (1 + tries), or if it is more, the novelty of what it leads to times the chance
    of getting there. So it finds its way along ledges and corridors where a random walk would not, whatever
    the size of the rewards.
    """

    rng: Uniforms
    novelty: Floats  # [row, action]
    endings: Counts  # [row, action]: how often it has ended the episode.
    on_expedition: Counts
    dither: float

    def choose(self, learner: Learner, state: Observation, epsilon: float) -> int:
        if self.on_expedition[0]:
            return any_best_action(self.novelty[state.row], state.allowed, self.rng)
        if self.rng.random() < max(self.dither, _DITHER * epsilon):
            return any_action(self.novelty.shape[1], state.allowed, self.rng)
        return any_best_action(learner.values(state), state.allowed, self.rng)

    def expectation(self, values: Floats, state: Observation, epsilon: float) -> float:
        """That of the policy between expeditions."""
        return _epsilon_greedy_value(values, state.allowed, max(self.dither, _DITHER * epsilon))

    def record(self, step: Step, tries: int, epsilon: float) -> None:
        at = step.state.row, step.action
        if step.terminated:  # Perhaps by bad luck, so what lies beyond is discounted, not forgotten.
            self.endings[at] += 1
            beyond = self.novelty[at] * (tries - 1) / tries
        else:
            beyond = _NOVELTY_DISCOUNT * best_value(self.novelty[step.next.row], step.next.allowed)
            if self.endings[at]:
                beyond *= 1 - self.endings[at] / tries
        self.novelty[at] = max(1 / (1 + tries), beyond)
        if step.terminated or step.truncated:
            self.on_expedition[0] = self.rng.random() < epsilon


Strategy = EpsilonGreedy | Softmax | Curious


@inline
def _count_try(tries: Ints | None, step: Step) -> int:
    if tries is None:
        return 0
    tries[step.state.row, step.action] += 1
    return tries[step.state.row, step.action]


@compiled
class Explorer(NamedTuple):
    strategy: Strategy
    schedule: Schedule
    tries: Ints | None  # [row, action]; None where observations have no rows.
    pending_action: PerEpisode[Ints]  # The next action, if an on-policy rule has asked for it.

    @classmethod
    def of(cls, strategy: Strategy, schedule: Schedule, rows: int, actions: int) -> Self:
        tries = np.zeros((rows, actions), int) if rows else None
        return cls(strategy, schedule, tries, np.array([_NO_ACTION]))

    def choose(self, learner: Learner, state: Observation) -> int:
        action = self.pending_action[0]
        if rarely(action != _NO_ACTION):
            self.pending_action[0] = _NO_ACTION
            return action
        return self.strategy.choose(learner, state, self.schedule.epsilon[0])

    def next_action(self, learner: Learner, step: Step) -> int:
        """Choose the next action now, for an on-policy rule. It is taken unless the episode is over."""
        action = self.strategy.choose(learner, step.next, self.schedule.epsilon[0])
        if not (step.terminated or step.truncated):
            self.pending_action[0] = action
        return action

    def expectation(self, learner: Learner, state: Observation) -> float:
        """Σ π(a | s) Q(s, a): the mean value of the action that would be chosen here."""
        return self.strategy.expectation(learner.values(state), state, self.schedule.epsilon[0])

    def record(self, step: Step) -> None:
        self.strategy.record(step, _count_try(self.tries, step), self.schedule.epsilon[0])
        self.schedule.tick(step.terminated or step.truncated)

    def is_sound(self, rows: int, actions: int) -> bool:
        return in_range(self.pending_action, actions, least=_NO_ACTION) and (
            self.tries is None or in_range(self.tries)
        )

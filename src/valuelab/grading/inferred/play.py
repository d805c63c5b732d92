"""Playing the real environment, with every step noted in the terms of its inferred model."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.python.hosting.adapter import SEEDS
from valuelab.envs.python.hosting.reader import Reader, StateNumbers
from valuelab.envs.python.hosting.workspace import STEPS_BETWEEN_POLLS, silenced
from valuelab.envs.python.inference.model import InferredTruth
from valuelab.envs.task import Halted
from valuelab.grading.episodes import Episode, play_until_precise, sampled_grade
from valuelab.grading.policy import Choices
from valuelab.mdp.estimate import EPISODES_FOR_RARE_EVENTS, Estimate
from valuelab.mdp.grade import Grade
from valuelab.mdp.solve import evaluate

Choose = Callable[[int, int, Reader], int]  # From a state, the steps taken and what is seen, to an action.

_LEAST_EPISODES, _REPLAYS = 10, 30
_EFFORT, _EFFORT_WITH_CHANCE = 100_000, 150_000


@dataclasses.dataclass(frozen=True, eq=False)
class Rollouts:
    """A state that the model lacks is numbered after its two endings."""

    episodes: Floats  # [figure, episode], as from `play_until_precise`.
    starts: Ints  # [episode]
    episode: Ints  # [step], like the rest.
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    is_cut: Bools  # [episode]: by the step limit.

    def grade(self, truth: InferredTruth, choices: Choices, gamma: float) -> Grade:
        """The policy's own figures."""
        grade = sampled_grade(self.episodes, truth.model.has_goal)
        if self.is_cut.any():
            grade = grade.with_estimates(value=self._value_past_the_limit(truth, choices, gamma))
        return grade

    def _value_past_the_limit(self, truth: InferredTruth, choices: Choices, gamma: float) -> Estimate | None:
        """The value of the Markov chain that these steps make, with an interval by the delta method."""
        from scipy.sparse import csc_array, eye_array
        from scipy.sparse.linalg import splu

        model, count = truth.model, len(self.starts)
        if not len(self.state) or (gamma == 1 and truth.grader(gamma).grade(choices).value is None):
            return None
        gamma = min(gamma, 1 - 1e-12)
        size = max(model.ended, self.next_state.max(), self.state.max(), self.starts.max()) + 1
        visits = np.bincount(self.state, minlength=size)
        share = 1 / visits[self.state]
        earned = np.bincount(self.state, share * self.reward, size)
        # A state that was reached only on the last step has no steps of its own, so the model stands in.
        if (visits[self.next_state[self.next_state < model.states]] == 0).any():
            weights = model.probabilities(choices)
            earned[: model.states] += (visits[: model.states] == 0) * evaluate(model, gamma, weights)
        chain = csc_array((share, (self.state, self.next_state)), shape=(size, size))
        system: Any = splu(csc_array(eye_array(size) - gamma * chain))
        values = system.solve(earned)
        occupancy = system.solve(np.bincount(self.starts, minlength=size) / count, "T")
        errors = self.reward + gamma * values[self.next_state] - values[self.state]
        influence = np.bincount(self.episode, occupancy[self.state] * share * errors, count)
        return Estimate.of_mean(values[self.starts] + count * influence)


def play(
    truth: InferredTruth, choose: Choose, gamma: float, rng: np.random.Generator, is_well_tested: bool
) -> Rollouts:
    """A route that exploring has walked thousands of times `is_well_tested`, and needs few episodes."""
    with silenced():
        player = _Player(truth, choose, gamma, int(rng.integers(SEEDS)))
        if is_well_tested:
            episodes = np.array([player.play() for _ in range(_REPLAYS)], float).T
        else:
            effort = _EFFORT_WITH_CHANCE if truth.is_estimate else _EFFORT
            episodes = play_until_precise(player.play, truth.model.max_steps, _LEAST_EPISODES, effort)
    steps = np.array(player.steps, float).reshape(-1, 5).T
    episode, state, action, next_state = steps[[0, 1, 2, 4]].astype(int)
    starts, is_cut = np.array(player.starts), np.array(player.is_cut)
    return Rollouts(episodes, starts, episode, state, action, steps[3], next_state, is_cut)


def is_well_tested(truth: InferredTruth, choices: Choices) -> bool:
    """Whether the policy has one route, and exploring would have met any rare event on it."""
    model, state = truth.model, int(truth.model.start.argmax())
    if truth.is_estimate or choices.ndim > 1 or model.start[state] < 1:
        return False
    for _ in range(model.states):
        action = int(choices[state])
        if truth.counts[state, action, 0] < EPISODES_FOR_RARE_EVENTS:
            return False
        if (state := model.next_state[state, action, 0]) >= model.won:
            break
    return True


class _Player:
    def __init__(self, truth: InferredTruth, choose: Choose, gamma: float, seed: int) -> None:
        self._truth, self._choose, self._gamma = truth, choose, gamma
        self._env = truth.source.open()
        self._first = self._env.reset(seed)
        self._reader = Reader(self._env, self._first[0])
        model = truth.model
        self._numbers = StateNumbers(self._reader, zip(truth.observations, model.allowed, strict=True))
        self._unknown = itertools.count(model.ended + 1)  # The numbers for states that the model lacks.
        goes_on = (model.next_state < model.states) & (truth.counts > 0)
        self._best_onward = model.reward.max(where=goes_on, initial=-np.inf)
        self._surely_ends = np.asarray(~goes_on.any(axis=2) & truth.counts.any(axis=2))
        self.starts, self.is_cut = list[int](), list[bool]()
        self.steps: list[tuple[int, int, int, float, int]] = []

    def play(self) -> Episode:
        env, reader, truth, episode = self._env, self._reader, self._truth, len(self.starts)
        model = truth.model
        reader.read(*(env.reset() if episode else self._first))
        self.starts.append(state := self._state())
        discounted, total, discount, limit = 0.0, 0.0, 1.0, model.max_steps
        while True:
            if env.steps % STEPS_BETWEEN_POLLS == 0 and truth.source.workspace.should_stop():
                raise Halted
            action = self._choose(state, env.steps, reader)
            observation, paid, terminated, truncated, info = env.step(action)
            reward = reader.reward(paid)
            discounted, total = discounted + discount * reward, total + reward
            discount *= self._gamma
            reader.read(observation, info, terminated)
            if terminated or truncated or env.steps >= limit:
                break
            self.steps.append((episode, state, action, reward, state := self._state()))

        is_last = env.steps >= limit
        # At the limit, some environments say that the episode is over whether or not it would go on.
        is_ambiguous = is_last and bool(
            env.quirks.done_at or (truncated and terminated and not truth.truncates_plainly)
        )
        ends = bool(terminated) or not is_last
        if is_ambiguous:
            ends = reward > self._best_onward or (state < model.states and self._surely_ends[state, action])
        succeeds = env.flag(info.get("is_success"), "is_success")
        is_terminal = bool(ends and (terminated or is_ambiguous))
        has_won = bool(truth.goal and truth.goal.wins(reward, is_terminal, succeeds))
        self.is_cut.append(not ends)
        if not is_ambiguous:  # Keeping only some of those steps would bias the sample.
            following = (model.won if has_won else model.ended) if ends else self._state(is_over=True)
            self.steps.append((episode, state, action, reward, following))
        return discounted, total, has_won, env.steps

    def _state(self, is_over: bool = False) -> int:
        def add() -> int:
            self._reader.check(is_over)
            return next(self._unknown)

        return self._numbers.current(add)

"""Keeping a run's best policy. An evaluation is a few episodes of the policy, between training episodes.

Only sampled episodes decide, and their steps count as the run's own. The setting for this is `trials`.
"""

import math
from typing import Annotated

import msgspec
import numpy as np

from valuelab.envs.steps import Simulator
from valuelab.records import Amount, Count
from valuelab.state import Arrays
from valuelab.training.loop import NO_LIMIT, Limits, Tally
from valuelab.training.policy import LearnedPolicy

_LONGEST = 1 / 20  # Of a budget in steps. The last evaluation has this much set aside.
_SHARE = 1 / 7  # Of the steps so far: an evaluation waits while the earlier ones have taken more.
_MOST_EVALUATIONS = 400
_LEAST_INTERVAL = 200  # Steps from one evaluation to the next.
_STANDARD_ERRORS = 1.5  # A difference within this many may be chance.


class Performance(msgspec.Struct, frozen=True):
    """How one policy has played. The score's mean and sum of squared deviations follow Welford (1962)."""

    episodes: Count = 0
    steps: Count = 0
    mean_return: float = 0.0
    score: float = 0.0
    scatter: Amount = 0.0

    def plus(self, steps: int, total: float, score: float) -> "Performance":
        episodes = self.episodes + 1
        mean_return = self.mean_return + (total - self.mean_return) / episodes
        mean = self.score + (score - self.score) / episodes
        scatter = self.scatter + (score - self.score) * (score - mean)
        return Performance(episodes, self.steps + steps, mean_return, mean, scatter)

    @property
    def variance(self) -> float:
        return self.scatter / max(1, self.episodes - 1)


class EvaluationState(msgspec.Struct):
    """All that changes in an evaluator, apart from the arrays that it keeps."""

    best: Performance
    current: Performance
    steps: Count  # In all evaluation episodes.
    next_step: Annotated[int, msgspec.Meta(ge=0, le=NO_LIMIT)]  # When the next evaluation is due.
    kept_step: Count | None  # When the best was evaluated; None once the last has won.
    latest_return: float  # Of the last evaluation to end, until the curves take it.
    is_satisfied: bool  # Nothing could beat the best, so training may stop.
    is_settled: bool  # The run is over, and the policy is the one that was kept.


class Evaluator:
    """Whether an evaluation is due follows from the tally and the state, so pauses change nothing."""

    def __init__(
        self,
        policy: LearnedPolicy,
        env: Simulator,
        rng: np.random.Generator,
        tally: Tally,
        max_steps: int,
        may_stop: bool,
    ) -> None:
        self._policy, self._tally, agent = policy, tally, policy.agent
        self._episodes = agent.evaluation_episodes  # In a full evaluation.
        self._budget = Limits(agent.steps or NO_LIMIT, agent.episodes or NO_LIMIT)
        self._longest = int(self._budget.steps * _LONGEST)
        self._env, self._max_steps, self._may_stop = env, max_steps, may_stop
        self.kept: Arrays = {}
        self.state = EvaluationState(Performance(), Performance(), 0, NO_LIMIT, None, math.nan, False, False)
        if self._episodes:
            self._play, self.state.next_step = policy.playing(rng, env), self._next_due()

    def change_env(self, env: Simulator, max_steps: int) -> None:
        """Scores from another environment mean nothing in this one, so what was kept is dropped."""
        self._env, self._max_steps, self.kept = env, max_steps, {}
        self.state.best, self.state.current, self.state.kept_step = Performance(), Performance(), None

    def next_pause(self) -> Limits:
        """Where training must next stop for an evaluation: at an episode's end, or for the last one."""
        if not self._episodes:
            return Limits()
        last = self._budget.steps - self._longest
        if self._tally.steps[0] < self.state.next_step:
            return Limits(min(self.state.next_step, last))
        return Limits(last, int(self._tally.episodes[0]) + 1)

    def is_due(self) -> bool:
        steps, state = self._tally.steps[0], self.state
        if not self._episodes or state.is_satisfied or steps >= self._budget.steps:
            return False
        if self._is_last():
            return bool(self._policy.agent.steps) or state.current.episodes < self._episodes
        return bool(steps >= state.next_step and self._tally.episode_steps[0] == 0)

    def play_episode(self) -> None:
        """One episode of the evaluation that is due."""
        tally, policy, state = self._tally, self._policy, self.state
        if tally.episode_steps[0]:  # Training is over, so its last episode can be left unfinished.
            tally.episode_steps[0], tally.episode_return[0] = 0, 0.0
            self._env.reset()
        limit = min(self._max_steps, self._budget.steps - int(tally.steps[0]))
        discounted, total, _, steps = self._play(self._env, policy.agent.gamma, limit)
        tally.steps[0] += steps
        state.steps += steps
        if steps == limit < self._max_steps and state.current.episodes:
            return  # The budget cut it short, and there are whole episodes to go by.
        # Discrete problems are graded on discounted value, and control tasks on the plain sum.
        score = discounted if policy.spaces.counted.all() else total
        state.current = state.current.plus(steps, float(total), float(score))
        if not self._is_last():
            self._judge()

    def take_return(self) -> float:
        """The latest evaluation's mean return, for the curves; NaN if none has ended since the last call."""
        state = self.state
        is_last = state.current.episodes and self._is_last() and not self.is_due()
        taken, state.latest_return = state.current.mean_return if is_last else state.latest_return, math.nan
        return taken

    def settle(self) -> None:
        """Leave the best policy in place. The last has learned most, so it wins unless clearly worse."""
        state = self.state
        if state.current.episodes and self._lead() >= -self._margin():
            state.best, state.kept_step = state.current, None
        elif self.kept:
            self._policy.recall(self.kept)
        self.kept, state.is_settled = {}, True

    def _judge(self) -> None:
        """End the evaluation once it is complete, or as soon as this policy cannot be expected to win."""
        state, current = self.state, self.state.current
        is_stuck = current.steps == current.episodes * self._max_steps and current.mean_return < 0
        is_stuck = is_stuck and current.episodes > 1 and current.variance == 0  # More would say the same.
        is_complete = is_stuck or current.episodes >= self._episodes or current.steps >= self._longest
        if is_complete and self._lead() > 0:
            state.best, self.kept = current, self._policy.learned()
            state.is_satisfied = self._may_stop and self._cannot_be_beaten()
            state.kept_step = None if state.is_satisfied else int(self._tally.steps[0]) - current.steps
        if is_complete or self._lead() + self._margin() <= 0:
            state.latest_return, state.current = current.mean_return, Performance()
            state.next_step = self._next_due()

    def _next_due(self) -> int:
        """With a budget in steps, evaluations start with credit for one long one."""
        steps, budget = int(self._tally.steps[0]), self._policy.agent.steps
        paid_for = int((self.state.steps - (self._longest if budget else 0)) / _SHARE)
        return max(steps + max(_LEAST_INTERVAL, (budget or steps) // _MOST_EVALUATIONS), paid_for)

    def _lead(self) -> float:
        best, current = self.state.best, self.state.current
        return current.score - best.score if best.episodes else math.inf

    def _margin(self) -> float:
        """How far the current score may fall short by chance. Until it has a variance, the best's serves."""
        best, current = self.state.best, self.state.current
        return _STANDARD_ERRORS * math.sqrt(max(current.variance, best.variance) / current.episodes)

    def _cannot_be_beaten(self) -> bool:
        """As in CartPole: every step has paid one positive reward, and each episode reached the limit."""
        tally, best, max_steps = self._tally, self.state.best, self._policy.spaces.max_steps
        reward = float(tally.returns[0] / (tally.steps[0] - self.state.steps))
        has_lasted = best.steps == best.episodes * max_steps
        return has_lasted and reward > 0 and math.isclose(best.mean_return, reward * max_steps)

    def _is_last(self) -> bool:
        return not self._tally.is_within(self._budget._replace(steps=self._budget.steps - self._longest))

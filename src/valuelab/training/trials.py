"""Keeping a run's best values, judged on trials: greedy episodes played between the training episodes.

Only sampled episodes decide, and their steps count as the run's own.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from valuelab.envs.steps import Simulator
from valuelab.state import Arrays
from valuelab.training import schema
from valuelab.training.loop import NO_LIMIT, Limits, Tally, play_greedily
from valuelab.training.q_function import QFunction

_LONGEST_TRIAL = 1 / 20  # Of a budget in steps. The last trial has this much set aside.
_TRIAL_SHARE = 1 / 7  # Of the steps so far: a trial waits while the earlier ones have taken more.
_MOST_TRIALS = 400
_LEAST_INTERVAL = 200  # Steps from one trial to the next.
_DOUBT = 1.5  # A difference within this many standard errors may be luck.

_RECORD_SCHEMA = {
    "episodes": schema.count,
    "steps": schema.count,
    "mean_return": schema.number,
    "score": schema.number,
    "scatter": schema.amount,
}
_COUNTERS = {
    "trial_steps": schema.count,
    "next_trial": lambda steps: steps == NO_LIMIT or schema.count(steps),
    "is_satisfied": schema.flag,
    "is_settled": schema.flag,
    "kept_step": schema.optional(schema.count),
    "latest_return": schema.number,
}
STATE_SCHEMA: schema.Schema = {"best": _RECORD_SCHEMA, "current": _RECORD_SCHEMA, **_COUNTERS}


@dataclasses.dataclass(frozen=True)
class Record:
    """How one set of values has played. The score's mean and scatter follow Welford (1962)."""

    episodes: int = 0
    steps: int = 0
    mean_return: float = 0.0
    score: float = 0.0
    scatter: float = 0.0

    def plus(self, steps: int, total: float, score: float) -> "Record":
        episodes = self.episodes + 1
        mean_return = self.mean_return + (total - self.mean_return) / episodes
        mean = self.score + (score - self.score) / episodes
        scatter = self.scatter + (score - self.score) * (score - mean)
        return Record(episodes, self.steps + steps, mean_return, mean, scatter)

    @property
    def variance(self) -> float:
        return self.scatter / max(1, self.episodes - 1)


class Trials:
    """Whether a trial is due follows from the tally and the numbers here, so pauses change nothing."""

    def __init__(
        self, q_function: QFunction, env: Simulator, tally: Tally, max_steps: int, may_stop: bool
    ) -> None:
        self._q_function, self._tally, agent = q_function, tally, q_function.agent
        self._episodes = agent.trials or 0  # In a full trial.
        self._budget = Limits(agent.steps or NO_LIMIT, agent.episodes or NO_LIMIT)
        self._longest = int(self._budget.steps * _LONGEST_TRIAL)
        self._env, self._max_steps = env, max_steps
        if self._episodes:
            self._play = q_function.bind(play_greedily, env, q_function.learner, agent.gamma, 0)

        self.may_stop = may_stop
        self.kept: Arrays = {}
        self.kept_step: int | None = None  # When the best was tried; None once the last has won.
        self.best, self.current = Record(), Record()
        self.latest_return = math.nan  # Of the last trial to end, until the curves take it.
        self.trial_steps = 0
        self.next_trial = self._next_due() if self._episodes else NO_LIMIT
        self.is_satisfied = False  # Nothing could beat the best, so training may stop.
        self.is_settled = False  # The run is over, and the Q-function holds what was kept.

    def change_env(self, env: Simulator, max_steps: int) -> None:
        """Scores from another environment mean nothing in this one, so what was kept is dropped."""
        self._env, self._max_steps = env, max_steps
        self.kept, self.kept_step, self.best, self.current = {}, None, Record(), Record()

    def state(self) -> dict[str, Any]:
        """All that changes, apart from the arrays in `kept`, as plain numbers."""
        records = {"best": vars(self.best), "current": vars(self.current)}
        return records | {name: getattr(self, name) for name in _COUNTERS}

    def put_back(self, state: Mapping[str, Any], kept: Arrays) -> None:
        self.best, self.current = (
            Record(**{field: state[name][field] for field in _RECORD_SCHEMA}) for name in ("best", "current")
        )
        self.kept = kept
        for name in _COUNTERS:
            setattr(self, name, state[name])

    def next_pause(self) -> Limits:
        """Where training must next stop for a trial: at an episode's end, or for the last trial."""
        if not self._episodes:
            return Limits()
        last_trial = self._budget.steps - self._longest
        if self._tally.steps[0] < self.next_trial:
            return Limits(min(self.next_trial, last_trial))
        return Limits(last_trial, int(self._tally.episodes[0]) + 1)

    def is_due(self) -> bool:
        steps = self._tally.steps[0]
        if not self._episodes or self.is_satisfied or steps >= self._budget.steps:
            return False
        if self._is_last_trial():
            return bool(self._q_function.agent.steps) or self.current.episodes < self._episodes
        return bool(steps >= self.next_trial and self._tally.episode_steps[0] == 0)

    def play_episode(self) -> None:
        """One greedy episode of the trial that is due."""
        tally, q_function = self._tally, self._q_function
        if tally.episode_steps[0]:  # Training is over, so its last episode can be left unfinished.
            self._abandon_episode()
        limit = min(self._max_steps, self._budget.steps - int(tally.steps[0]))
        discounted, total, _, steps = self._play(self._env, q_function.learner, q_function.agent.gamma, limit)
        tally.steps[0] += steps
        self.trial_steps += steps
        if steps == limit < self._max_steps and self.current.episodes:
            return  # The budget cut it short, and there are whole episodes to go by.
        # Finite problems are graded on discounted value, and control tasks on the plain sum.
        self.current = self.current.plus(
            steps, total, discounted if q_function.spaces.counted.all() else total
        )
        if not self._is_last_trial():
            self._judge()

    def take_return(self) -> float:
        """The mean return in the latest trial, for the curves; NaN if none has ended since the last call."""
        is_last = self.current.episodes and self._is_last_trial() and not self.is_due()
        taken, self.latest_return = self.current.mean_return if is_last else self.latest_return, math.nan
        return taken

    def settle(self) -> None:
        """Leave the best in the Q-function. The last has learned most, so it wins unless clearly worse."""
        if self.current.episodes and self._lead() >= -self._margin():
            self.best, self.kept_step = self.current, None
        elif self.kept:
            self._q_function.restore(self.kept)
        self.kept, self.is_settled = {}, True

    def _judge(self) -> None:
        """End the trial once it is complete, or as soon as these values cannot be expected to win."""
        current = self.current
        is_stuck = current.steps == current.episodes * self._max_steps and current.mean_return < 0
        is_stuck = is_stuck and current.episodes > 1 and current.variance == 0  # More would say the same.
        is_complete = is_stuck or current.episodes >= self._episodes or current.steps >= self._longest
        if is_complete and self._lead() > 0:
            self.best, self.kept = self.current, self._q_function.learned()
            self.is_satisfied = self.may_stop and self._cannot_be_beaten()
            self.kept_step = None if self.is_satisfied else int(self._tally.steps[0]) - current.steps
        if is_complete or self._lead() + self._margin() <= 0:
            self.latest_return, self.current, self.next_trial = (
                current.mean_return,
                Record(),
                self._next_due(),
            )

    def _next_due(self) -> int:
        """With a budget in steps, trials start with credit for one long one."""
        steps, budget = int(self._tally.steps[0]), self._q_function.agent.steps
        paid_for = int((self.trial_steps - (self._longest if budget else 0)) / _TRIAL_SHARE)
        return max(steps + max(_LEAST_INTERVAL, (budget or steps) // _MOST_TRIALS), paid_for)

    def _lead(self) -> float:
        return self.current.score - self.best.score if self.best.episodes else math.inf

    def _margin(self) -> float:
        """How far the current score may fall short by chance. Until it has a variance, the best's serves."""
        return _DOUBT * math.sqrt(max(self.current.variance, self.best.variance) / self.current.episodes)

    def _cannot_be_beaten(self) -> bool:
        """Steps have always paid alike, so only lasting counts, and every episode lasted to the limit."""
        tally, max_steps = self._tally, self._q_function.spaces.max_steps
        pay = float(tally.returns[0] / (tally.steps[0] - self.trial_steps))
        has_lasted = self.best.steps == self.best.episodes * max_steps
        return has_lasted and pay > 0 and math.isclose(self.best.mean_return, pay * max_steps)

    def _is_last_trial(self) -> bool:
        return not self._tally.is_within(self._budget._replace(steps=self._budget.steps - self._longest))

    def _abandon_episode(self) -> None:
        self._tally.episode_steps[0], self._tally.episode_return[0] = 0, 0.0
        self._env.reset()

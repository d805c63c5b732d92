"""Measuring the policy for a run's curves. Training is the same with it as without."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from valuelab.envs.task import Halted, Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.mdp.grade import Grade, greedy
from valuelab.state import Arrays
from valuelab.training.curves import Curves, Point
from valuelab.training.policy import LearnedPolicy
from valuelab.training.run import Generators
from valuelab.training.users_policy import new_policy

_GROWTH = 4 / 3  # From one point to the next, until that is more than the widest spacing.
_WIDEST_SPACING = 1 / 20  # Of the budget.

_SMALL_MODEL = 200_000  # Outcomes. A model some times as large is read so many times less often.
_SNAPSHOT_BYTES = 32 * 2**20
_EVALUATION_SHARE = 0.03  # Evaluation episodes take about this many steps for each step of training.
_MOST_EPISODES = 200  # For one snapshot.


@functools.cache
def point_schedule(first: int, budget: int, most: int) -> tuple[int, ...]:
    """Where the curves get a point: geometrically spaced at first, when most is learned, and then evenly."""
    backwards = [budget]
    while (earlier := int(max(backwards[-1] / _GROWTH, backwards[-1] - budget * _WIDEST_SPACING))) >= first:
        backwards.append(earlier)
    return tuple(reversed(backwards[:: math.ceil(len(backwards) / most)]))


class Meter:
    """Reads the policy at each point of the curves: on a model, or else from snapshots played later."""

    def __init__(self, policy: LearnedPolicy, task: Task, all_returns: bool = True) -> None:
        """Without `all_returns`, a return is NaN wherever the gap alone judges the policy."""
        self._policy, self._snapshots, self.gap = policy, Snapshots(policy), math.nan
        self._all_returns = all_returns
        self.change_task(task)
        self.read_model()

    def change_task(self, task: Task) -> None:
        """A gap on a model that was counted from samples would be fitted to their noise."""
        truth = task.truth
        self._model = (
            ModelMeter(self._policy, truth, self._all_returns) if truth and not truth.is_estimate else None
        )
        self.has_model = self._model is not None
        self.interval = 1 + (truth.model.next_state.size // _SMALL_MODEL if truth else 0)  # In points.

    def read(self, place: int, is_last: bool) -> tuple[float, float]:
        """The gap and the return for that place in the curves, or NaN."""
        if not (self._model or self._policy.agent.evaluation_episodes or is_last):  # Those give their own.
            self._snapshots.take(place)
        return self.read_model() if is_last or place % self.interval == 0 else (math.nan, math.nan)

    def read_model(self) -> tuple[float, float]:
        self.gap, mean_return = self._model.read() if self._model else (math.nan, math.nan)
        return self.gap, mean_return

    def completed(self, points: Sequence[Point], task: Task, seed: int, grade: Grade) -> Curves:
        """The curves, with the returns that had to wait for the grade, and none from a model that failed."""
        points = list(points)
        for place, mean in self._snapshots.returns(task, seed, int(points[-1].steps) if points else 0):
            points[place] = points[place]._replace(greedy_return=mean)
        curves = Curves.through(points)
        if self._model and grade.optimal_return is None:
            curves.gap[:] = curves.greedy_return[:] = math.nan
        return curves


class ModelMeter:
    """Reads the policy's gap and return from a model, many times in a run, with the least work each time."""

    def __init__(self, policy: LearnedPolicy, truth: Truth, all_returns: bool) -> None:
        self._policy, self._truth = policy, truth
        self._grader = truth.grader(policy.agent.gamma)
        # A spare row is handed out on first sight, so it has to be looked up each time.
        self._rows = None if len(policy.indexer.spare_keys) else policy.rows(truth.observations)
        self._allows_all = bool(truth.model.allowed.all())
        # Where a policy has one route, the very same discounted value means the same rewards along it.
        has_one_route = truth.model.is_deterministic and np.count_nonzero(truth.model.start) == 1
        self._gap_shows_change = has_one_route and self._grader.gamma < 1 and self._grader.measure == "value"
        self._gap_suffices = not all_returns and truth.model.exact and self._grader.measure == "value"
        self._last_choices, self._gap, self._return = b"", math.nan, math.nan

    def read(self) -> tuple[float, float]:
        """The gap and the return. Those of a greedy policy are worked out again only if it has changed."""
        if not self._policy.agent.has_values:
            grade = self._grader.grade(self._policy.on_model(self._truth))
            return math.nan if grade.gap is None else grade.gap, float(grade.mean_return or 0)
        truth, values = self._truth, self._policy.values(self._truth.observations, self._rows)
        choices = (
            values.argmax(axis=1) if self._allows_all else greedy(values[truth.seen], truth.model.allowed)
        )
        if choices.tobytes() != self._last_choices:
            actions = choices[truth.seen] if self._allows_all else choices
            gap = self._grader.gap(actions)
            if self._gap_suffices and not math.isnan(gap):
                self._return = math.nan
            elif gap != self._gap or not self._gap_shows_change:
                self._return = self._grader.mean_return(actions)
            self._last_choices, self._gap = choices.tobytes(), gap
        return self._gap, self._return


class Snapshots:
    """Copies of the values, for a run with neither a model nor evaluation episodes.

    They are played only once the run is graded. Until then a second environment could disturb the
    first, with which it may share generators, a window or the user's one instance.
    """

    def __init__(self, policy: LearnedPolicy) -> None:
        self._policy = policy
        self._taken: dict[int, Arrays] = {}  # By the point's place in the curves.
        self._every = 1

    def take(self, place: int) -> None:
        """Those of a large table are fewer and further apart."""
        if place % self._every:
            return
        self._taken[place] = learned = self._policy.learned()
        if len(self._taken) * sum(array.nbytes for array in learned.values()) > _SNAPSHOT_BYTES:
            self._every *= 2
            self._taken = {at: one for at, one in self._taken.items() if at % self._every == 0}

    def returns(self, task: Task, seed: int, training_steps: int) -> Iterator[tuple[int, float]]:
        """Places and mean returns. Where episodes are long, some snapshots give their steps to the others."""
        if not self._taken:
            return
        rngs, agent, max_steps = Generators.of(seed), self._policy.agent, task.spaces.max_steps
        with contextlib.suppress(Halted, ValuelabError):  # A curve is not worth a run that is graded already.
            player = new_policy(agent, task.spaces, rngs.learner)
            env = player.simulator(task, rngs.curves)
            play, allowance = player.playing(rngs.curves, env), 0.0
            for place, learned in self._taken.items():
                allowance += training_steps * _EVALUATION_SHARE / len(self._taken)
                if allowance < 1:
                    continue
                player.recall(learned)
                env.reset()
                returns = list[float]()
                while allowance >= 1 and len(returns) < _MOST_EPISODES:
                    _, total, _, steps = play(env, agent.gamma, max_steps)
                    returns.append(total)
                    allowance -= steps
                yield place, float(np.mean(returns))

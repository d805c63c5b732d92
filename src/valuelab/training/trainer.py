"""One run in progress. Its generator of short chunks gives progress, stopping and grading on the way."""

import bisect
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from valuelab import jit, state
from valuelab.agents.base import Agent
from valuelab.agents.planning import PlanningAgent
from valuelab.agents.update import Update
from valuelab.arrays import Ints
from valuelab.envs.steps import Observation, Simulator, Step
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.grading import grade as grading
from valuelab.mdp.grade import Grade
from valuelab.training import meter
from valuelab.training.curves import Curves, Point
from valuelab.training.evaluation import Evaluator
from valuelab.training.loop import NO_LIMIT, Limits, Tally, train_until
from valuelab.training.policy import TRIES, LearnedPolicy
from valuelab.training.run import Generators, Outcome, Run, Status
from valuelab.training.users_policy import new_policy

_CHUNK_SECONDS = 0.05
CURVE_POINTS = 80
_FIRST_STEP = 10  # The curves start here, or with the first episode.


class Diverged(ValuelabError):
    """The values became NaN or infinite."""


class _Recorder:
    """An actor in plain Python that keeps the latest step's update."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor
        self.update: Update | None = None

    def act(self, observation: Observation) -> Any:
        return self._actor.act(observation)

    def learn(self, step: Step) -> Update | None:
        self.update = self._actor.learn(step)
        return self.update


class Setup:
    """All that the loop works on, made from a task, an agent and a seed."""

    def __init__(self, task: Task, agent: Agent, seed: int, count_tries: bool = False) -> None:
        """With `count_tries`, an explorer counts its tries even if the agent has no use for them."""
        self.task, self.seed = task.for_seed(seed).observed(agent.observe, agent.tabular), seed
        self.rngs, self.tally = Generators.of(seed), Tally.zero()
        self.policy = policy = new_policy(agent, self.task.spaces, self.rngs.learner, needs_rows=count_tries)
        self.agent = policy.agent
        self.env = self.task.training_simulator(self.rngs.env, policy.indexer, not self.agent.tabular)
        rows, actions = policy.indexer.rows, policy.spaces.actions
        self.actor = self.agent.build_actor(policy.learner, rows, actions, self.rngs.actor)
        self.explorer: Any = getattr(self.actor, "explorer", None)

    @property
    def tries(self) -> Ints | None:
        """[row, action]: how often training has taken that action there, if that is counted."""
        return self.explorer.tries if self.explorer else None

    @property
    def epsilon(self) -> float:
        return float(self.explorer.schedule.epsilon[0]) if self.explorer else math.nan

    @property
    def max_steps(self) -> int:
        return min(self.task.spaces.max_steps, self.agent.max_episode_steps or NO_LIMIT)

    def parts(self, env: Simulator) -> tuple[Any, ...]:
        """The arguments of `train_until`, less its limits."""
        if self.actor is None:
            raise ValuelabError(f"{self.agent.name} plans, and takes no steps. Name an agent that learns.")
        return env, self.actor, self.tally, self.max_steps

    def check_health(self) -> None:
        if self.tally.has_diverged():
            raise Diverged(
                f"{self.agent.name} diverged at step {self.tally.steps[0]:,}: its values are not finite. "
                + self.agent.divergence_advice()
            )
        indexer = self.policy.indexer
        if self.agent.tabular and self.task.spaces.estimated_bounds and indexer.is_full():
            raise ValuelabError(
                f"The environment has shown {indexer.spare_used[0]:,} different observations, "
                "more than a table can hold. Use fewer bins, or train dqn."
            )


class Trainer(Setup):
    step_cap = NO_LIMIT  # The most training steps in a chunk. It may be changed at any pause.

    def __init__(
        self,
        task: Task,
        agent: Agent,
        seed: int,
        curve_points: int = CURVE_POINTS,
        count_tries: bool = False,
        all_returns: bool = True,
    ) -> None:
        """Everything is compiled or loaded here, so that the chunks are all training.

        The curves get up to `curve_points` points, which change nothing that is learned.
        """
        super().__init__(task, agent, seed, count_tries)
        self._schedule = meter.point_schedule(
            _FIRST_STEP if self.agent.steps else 1, self.budget, curve_points
        )
        self.seconds = 0.0
        self.points: list[Point] = []
        self._plan = _planning(self.policy, self.task)
        self._meter = meter.Meter(self.policy, self.task, all_returns)
        if not self._plan:
            self._train_until = self.policy.bind(train_until, *self.parts(self.env), Limits())
        self._chunk_steps = self._chunk_updates = 1
        may_stop = not (agent.steps or agent.episodes)  # A budget that the user gave is spent in full.
        self.evaluation = Evaluator(
            self.policy, self.env, self.rngs.env, self.tally, self.max_steps, may_stop
        )

    @property
    def budget(self) -> int:
        return self.agent.steps or self.agent.episodes or 0

    @property
    def spent(self) -> int:
        """How much of the budget, in steps or in episodes, is gone."""
        return int((self.tally.steps if self.agent.steps else self.tally.episodes).item())

    @property
    def gap(self) -> float:
        """As last measured; NaN where there is no model, or only an estimate."""
        return self._meter.gap

    @property
    def steps_per_second(self) -> float:
        return self.tally.steps.item() / self.seconds if self.seconds else 0.0

    def chunks(self, seconds: float = _CHUNK_SECONDS) -> Iterator[None]:
        """Train, pausing about every so many seconds. The result never depends on where the pauses fall."""
        if self._plan:
            self.seconds = self._plan()
        elif self.tally.steps[0] == 0:
            self.env.reset()
        evaluation, schedule = self.evaluation, self._schedule
        if evaluation.state.is_settled:
            return
        while evaluation.is_due() or (self.spent < self.budget and not evaluation.state.is_satisfied):
            yield
            next_point = schedule[bisect.bisect(schedule, self.spent, hi=len(schedule) - 1)]
            self._advance(next_point, seconds)
            if next_point <= self.spent and next_point < self.budget:
                self._add_point(is_last=False)
        self._add_point(is_last=True)
        evaluation.settle()
        if evaluation.state.kept_step is not None:
            self._meter.read_model()

    def finish(self, status: Status = "finished", problem: str | None = None, latest: bool = False) -> Run:
        """The run as it stands, with its best values. A stopped one is graded only if that is quick.

        With `latest` it has the values of this moment, and is graded however long that takes.
        """
        task = self.task.as_left_by(self.env)
        tally, best, kept_step = self.tally, self.evaluation.kept, self.evaluation.state.kept_step
        if latest and best:
            best, kept_step = {}, None
        is_quick = task.truth is not None and task.truth.model.exact and self._meter.interval == 1
        is_graded = status == "finished" or (status == "interrupted" and (is_quick or latest))
        with self.policy.recalling(best):
            if is_graded:
                grade = grading.grade(task, self.policy, self.agent.gamma, self.rngs.grading)
            else:
                grade = Grade(note="The run did not finish, so it was not graded.")
            learned = self.policy.learned() | ({} if self.tries is None else {TRIES: self.tries.copy()})
        counts = int(tally.steps[0]), int(tally.episodes[0]), int(tally.successes[0])
        outcome = Outcome(self.seed, status, problem, *counts, self.seconds, kept_step)
        curves = self._graded_curves(task, grade) if is_graded else self.curves()
        return Run(self.agent, task.spaces, outcome, grade, curves, learned, task)

    def change_env(self, task: Task, env: Simulator) -> None:
        """At a pause, carry on in another task. Its observations and simulator's type must be the same."""
        self.task, self.env = task, env
        self.evaluation.change_env(env, self.max_steps)
        self._meter.change_task(task)

    def continue_from(self, run: Run) -> None:
        """Take up a run's values, counts, curves and ε. Only a checkpoint has enough to carry on exactly."""
        curves, parts = run.curves, {"tally": self.tally, "explorer": self.explorer}
        self.points = curves.points()
        known: dict[str, Any] = {
            "tally.steps": [run.steps],
            "tally.episodes": [run.episodes],
            "tally.successes": [run.outcome.successes],
            "tally.returns": [point.returns for point in self.points[-1:]],
            "tally.updates": [int(point.updates) for point in self.points[-1:]],
            "tally.losses": [point.losses for point in self.points[-1:]],
            "explorer.schedule.epsilon": curves.epsilon[-1:],
            "explorer.tries": run.learned.get(TRIES, []),
        }
        arrays = state.flatten(parts).arrays
        arrays |= {
            name: np.asarray(values) for name, values in known.items() if name in arrays and len(values)
        }
        self.policy.restore(run.learned)
        state.restore(parts, state.State(arrays), self.policy.indexer.rows, self.policy.spaces.actions)
        self.seconds = run.train_seconds
        self.env.reset()

    def watch(self, train: Callable[[], object]) -> Update | None:
        """Call `train`, which takes a chunk, and return the update of its last step, if that made one.

        The compiled loop drops updates, so the chunk runs as plain Python, which gives a table the same bits.
        A network would round differently: it runs compiled, and keeps its `latest_update`.
        """
        if latest_update := getattr(self.policy.learner, "latest_update", None):
            updates = self.tally.updates[0]
            train()
            return latest_update() if self.tally.updates[0] > updates else None
        usual, recorder = self._train_until, _Recorder(self.actor)
        plain_loop = jit.bind(train_until, owner=object)
        self._train_until = lambda env, _actor, *rest: plain_loop(env, recorder, *rest)
        try:
            with np.errstate(all="ignore"):
                train()
        finally:
            self._train_until = usual
        return recorder.update

    def point(self, gap: float, greedy_return: float = math.nan) -> Point:
        """The present, as a point of the curves."""
        tally = self.tally
        totals = tally.steps, tally.episodes, tally.returns, tally.updates, tally.losses
        return Point._make([*(total.item() for total in totals), gap, self.epsilon, greedy_return])

    def curves(self) -> Curves:
        return Curves.through(self.points)

    def _advance(self, until: int, seconds: float) -> None:
        """One evaluation episode, or else a chunk of training that stops short of the next."""
        start = time.perf_counter()
        if self.evaluation.is_due():
            self.evaluation.play_episode()
        else:
            limits = Limits(steps=until) if self.agent.steps else Limits(episodes=until)
            self._train_chunk(Limits(*map(min, limits, self.evaluation.next_pause())), seconds)
        self.seconds += time.perf_counter() - start

    def _train_chunk(self, limits: Limits, seconds: float) -> None:
        # Updates have their own limit: steps can slow a thousandfold when a network's warm-up ends.
        steps, updates = self.tally.steps.item(), self.tally.updates.item()
        last_step = min(limits.steps, steps + min(self._chunk_steps, self.step_cap))
        chunk = Limits(last_step, limits.episodes, updates + self._chunk_updates)
        start = time.perf_counter()
        self._train_until(*self.parts(self.env), chunk)
        elapsed = time.perf_counter() - start
        growth = min(8, seconds / max(elapsed, 1e-9))
        self._chunk_steps = 1 + int((self.tally.steps.item() - steps) * growth)
        self._chunk_updates = 1 + int((self.tally.updates.item() - updates) * growth)
        self.check_health()

    def _add_point(self, is_last: bool) -> None:
        gap, greedy_return = self._meter.read(len(self.points), is_last)
        if self.agent.evaluation_episodes and not self._meter.has_model:
            greedy_return = self.evaluation.take_return()
        self.points.append(self.point(gap, greedy_return))

    def _graded_curves(self, task: Task, grade: Grade) -> Curves:
        curves, evaluation = self._meter.completed(self.points, task, self.seed, grade), self.evaluation.state
        if evaluation.is_settled and evaluation.kept_step is None and grade.mean_return is not None:
            curves.greedy_return[-1:] = grade.mean_return
        return curves


def _planning(policy: LearnedPolicy, task: Task) -> Callable[[], float] | None:
    """A function that fills in a planner's values, and returns the seconds taken.

    None for a learner, which never sees the model.
    """
    if not isinstance(agent := policy.agent, PlanningAgent):
        return None
    if (truth := task.truth) is None:
        raise ValuelabError(
            f"{agent.name} needs a model, and there is none of {task.name}: "
            f"train a learner such as q-learning. {task.why_no_model}"
        )
    rows = policy.rows(truth.observations)
    for at in np.flatnonzero(rows >= policy.indexer.spelt_rows):
        rows[at] = policy.indexer.row_of(truth.observations[at], True)
    rows = rows[truth.seen[truth.tabled]]
    if np.bincount(rows).max() > 1:
        raise ValuelabError(
            f"{agent.name} plans for each state, but some states of {task.name} look alike in its table. "
            "Observe in full if the table fits, or use solve for the optimum."
        )

    def plan() -> float:
        start = time.perf_counter()
        policy.learner.q[rows] = agent.plan(truth.model)[truth.tabled]
        return time.perf_counter() - start

    return plan

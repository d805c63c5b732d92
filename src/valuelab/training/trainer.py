"""One run in progress. Its generator of short chunks gives progress, stopping and grading on the way."""

import bisect
import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from valuelab import jit
from valuelab.agents.base import Agent
from valuelab.agents.exploration import Explorer
from valuelab.envs.steps import Simulator, Step
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.mdp.grade import Grade
from valuelab.training import grading, meter
from valuelab.training.curves import Curves, Point
from valuelab.training.loop import NO_LIMIT, Limits, Tally, train_until
from valuelab.training.own_q_function import new_q_function
from valuelab.training.planning import Plan
from valuelab.training.q_function import TRIES
from valuelab.training.run import Outcome, Run, Status
from valuelab.training.seeding import Generators
from valuelab.training.trials import Trials

_CHUNK_SECONDS = 0.05
MOMENTS = 80
_FIRST_STEP = 10  # The curves start here, or with the first episode.
_SMALL_MODEL = 200_000  # Outcomes. A model some times as large is read so many times less often.


class Diverged(ValuelabError):
    """The values became NaN or infinite."""


class _Watched(NamedTuple):
    learner: Any
    seen: list[tuple[Step, Any]]

    def values(self, observation: Any) -> Any:
        return self.learner.values(observation)

    def learn(self, step: Step, explorer: Explorer) -> Any:
        self.seen.append((step, self.learner.learn(step, explorer)))
        return self.seen[-1][1]


class Setup:
    """All that the loop works on, made from a task, an agent and a seed."""

    def __init__(self, task: Task, agent: Agent, seed: int) -> None:
        self.task, self.seed = task.for_seed(seed).observed(agent.observe, agent.tabular), seed
        spaces = self.task.spaces
        self.rngs = Generators.of(seed)
        self.q_function = new_q_function(agent, spaces, self.rngs.learner)
        self.agent = self.q_function.agent
        self.env = self.task.simulator(
            self.rngs.env, self.q_function.indexer, needs_numbers=not agent.tabular
        )
        self.explorer = Explorer.of(
            self.agent, self.q_function.indexer.rows, spaces.actions, self.rngs.explorer
        )
        self.tally = Tally.zero()

    @property
    def max_steps(self) -> int:
        return min(self.task.spaces.max_steps, self.agent.max_episode_steps or NO_LIMIT)

    def parts(self, env: Simulator) -> tuple[Any, ...]:
        """The arguments of `train_until`, less its limits."""
        return env, self.q_function.learner, self.explorer, self.tally, self.max_steps

    def check_health(self) -> None:
        if self.tally.has_diverged():
            raise Diverged(
                f"{self.agent.name} diverged at step {self.tally.steps[0]:,}: its values are not finite. "
                + self.agent.divergence_advice()
            )
        indexer = self.q_function.indexer
        if self.agent.tabular and self.task.spaces.estimated_bounds and indexer.is_full():
            raise ValuelabError(
                f"The environment has shown {indexer.spare_used[0]:,} different observations, "
                "more than a table can hold. Use fewer bins, or train dqn."
            )


class Trainer(Setup):
    step_cap = NO_LIMIT  # The most training steps in a chunk. It may be changed at any pause.

    def __init__(self, task: Task, agent: Agent, seed: int, moments: int = MOMENTS) -> None:
        """Everything is compiled or loaded here, so that the chunks are all training.

        The curves get a point at up to so many `moments`, which change nothing that is learned.
        """
        super().__init__(task, agent, seed)
        self._moments = meter.moments(_FIRST_STEP if self.agent.steps else 1, self.budget, moments)
        self.seconds = 0.0
        self.points: list[Point] = []
        self._plan = Plan.of(self.q_function, self.task)
        self._meter, self._snapshots = self._new_meter(), meter.Snapshots(self.q_function)
        self.gap = self.exact_gap()  # At the last moment that it was measured.

        self._parts = self.parts(self.env)
        self._train_until = self.q_function.bind(train_until, *self._parts, Limits())
        self._chunk_steps = self._chunk_updates = 1
        may_stop = not (agent.steps or agent.episodes)  # A budget that the user gave is spent in full.
        self.trials = Trials(self.q_function, self.env, self.tally, self.max_steps, may_stop)

    @property
    def budget(self) -> int:
        return self.agent.steps or self.agent.episodes or 0

    @property
    def spent(self) -> int:
        """How much of the budget, in steps or in episodes, is gone."""
        return int((self.tally.steps if self.agent.steps else self.tally.episodes).item())

    @property
    def steps_per_second(self) -> float:
        return self.tally.steps.item() / self.seconds if self.seconds else 0.0

    def chunks(self, seconds: float = _CHUNK_SECONDS) -> Iterator[None]:
        """Train, pausing about every so many seconds. The result never depends on where the pauses fall."""
        if self._plan:
            self.seconds = self._plan.make(self.explorer.tries)
        elif self.tally.steps[0] == 0:
            self.env.reset()
        if self.trials.is_settled:
            return
        while self.trials.is_due() or (self.spent < self.budget and not self.trials.is_satisfied):
            yield
            moment = self._next_moment()
            self._advance(moment, seconds)
            if moment <= self.spent and moment < self.budget:
                self._add_point(is_last=False)
        self._add_point(is_last=True)
        self.trials.settle()
        if self.trials.kept_step is not None:
            self.gap = self.exact_gap()

    def finish(self, status: Status = "finished", problem: str | None = None) -> Run:
        """The run as it stands, with its best values. A stopped one is graded only if that is quick."""
        task = self.task.as_left_by(self.env)
        tally, best, kept_step = self.tally, self.trials.kept, self.trials.kept_step
        is_quick = task.truth is not None and task.truth.model.exact and self._model_interval() == 1
        is_graded = status == "finished" or (status == "interrupted" and is_quick)
        with self.q_function.restored(best) if best else contextlib.nullcontext():
            if is_graded:
                grade = grading.grade(self.q_function, task, self.rngs.grading)
            else:
                grade = Grade(note="The run did not finish, so it was not graded.")
            learned = self.q_function.learned() | {TRIES: self.explorer.tries.copy()}
        counts = int(tally.steps[0]), int(tally.episodes[0]), int(tally.successes[0])
        outcome = Outcome(self.seed, status, problem, *counts, self.seconds, kept_step)
        curves = self._graded_curves(task, grade) if is_graded else self.curves()
        return Run(self.agent, task.spaces, outcome, grade, curves, learned, task)

    def change_env(self, task: Task, env: Simulator) -> None:
        """At a pause, carry on in another task. Its observations and simulator's type must be the same."""
        self.task, self.env = task, env
        self._parts = self.parts(env)
        self.trials.change_env(env, self.max_steps)
        self._meter = self._new_meter()

    @contextlib.contextmanager
    def using_loop(self, loop: Callable[..., None]) -> Iterator[None]:
        """Train through a stand-in for `train_until`, such as one that watches each update."""
        usual, self._train_until = self._train_until, loop
        try:
            yield
        finally:
            self._train_until = usual

    @contextlib.contextmanager
    def watching(self) -> Iterator[list[tuple[Step, Any]]]:
        """Train as plain Python, and list each step with its update. A table gets the same bits that way."""
        watched = _Watched(self.q_function.learner, [])
        plain_loop = jit.bind(train_until, owner=object)
        with (
            self.using_loop(lambda env, _, *rest: plain_loop(env, watched, *rest)),
            np.errstate(all="ignore"),
        ):
            yield watched.seen

    def exact_gap(self) -> float:
        """That of the greedy policy now; NaN where there is no model, or only an estimate."""
        return self._meter.read()[0] if self._meter else math.nan

    def curves(self) -> Curves:
        return Curves.through(self.points)

    # Training.

    def _advance(self, until: int, seconds: float) -> None:
        """One episode of a trial, or else a chunk of training that stops short of the next trial."""
        start = time.perf_counter()
        if self.trials.is_due():
            self.trials.play_episode()
        else:
            limits = Limits(steps=until) if self.agent.steps else Limits(episodes=until)
            self._train_chunk(Limits(*map(min, limits, self.trials.next_pause())), seconds)
        self.seconds += time.perf_counter() - start

    def _train_chunk(self, limits: Limits, seconds: float) -> None:
        # Updates have their own limit: steps can slow a thousandfold when a network's warm-up ends.
        steps, updates = self.tally.steps.item(), self.tally.updates.item()
        last_step = min(limits.steps, steps + min(self._chunk_steps, self.step_cap))
        chunk = Limits(last_step, limits.episodes, updates + self._chunk_updates)
        start = time.perf_counter()
        self._train_until(*self._parts, chunk)
        elapsed = time.perf_counter() - start
        growth = min(8, seconds / max(elapsed, 1e-9))
        self._chunk_steps = 1 + int((self.tally.steps.item() - steps) * growth)
        self._chunk_updates = 1 + int((self.tally.updates.item() - updates) * growth)
        self.check_health()

    # Measuring. It only decides where the pauses fall.

    def _next_moment(self) -> int:
        return self._moments[bisect.bisect(self._moments, self.spent, hi=len(self._moments) - 1)]

    def _new_meter(self) -> meter.ModelMeter | None:
        """A gap on a model that was counted from samples would be fitted to their noise."""
        truth = self.task.truth
        return meter.ModelMeter(self.q_function, truth) if truth and not truth.is_estimate else None

    def _model_interval(self) -> int:
        """How many points apart the model is read."""
        return 1 + (self.task.truth.model.next_state.size // _SMALL_MODEL if self.task.truth else 0)

    def _add_point(self, is_last: bool) -> None:
        gap = greedy_return = math.nan
        if self._meter:
            if is_last or len(self.points) % self._model_interval() == 0:
                gap, greedy_return = self._meter.read()
                self.gap = gap
        elif self.agent.trials:
            greedy_return = self.trials.take_return()
        elif not is_last:  # The grade gives that one.
            self._snapshots.take(len(self.points))
        tally, epsilon = self.tally, self.explorer.schedule.epsilon[0]
        totals = tally.steps, tally.episodes, tally.returns, tally.updates, tally.losses
        self.points.append(Point._make([*(total.item() for total in totals), gap, epsilon, greedy_return]))

    def _graded_curves(self, task: Task, grade: Grade) -> Curves:
        """The curves, with the returns that had to wait for the grade, and none from a model that failed."""
        points = list(self.points)
        for place, mean in self._snapshots.returns(task, self.seed, int(self.tally.steps[0])):
            points[place] = points[place]._replace(greedy_return=mean)
        curves = Curves.through(points)
        if self._meter and grade.optimal_return is None:
            curves.gap[:] = curves.greedy_return[:] = math.nan
        if self.trials.is_settled and self.trials.kept_step is None and grade.mean_return is not None:
            curves.greedy_return[-1:] = grade.mean_return
        return curves

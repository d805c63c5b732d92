"""One run in progress. Its generator of short chunks gives progress, stopping and grading on the way."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from valuelab.agents.base import Agent
from valuelab.agents.exploration import Explorer
from valuelab.arrays import Floats
from valuelab.envs.steps import Simulator
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.mdp.grade import Grade
from valuelab.training import grading
from valuelab.training.curves import Curves
from valuelab.training.loop import NO_LIMIT, Limits, Tally, train_until
from valuelab.training.own_q_function import new_q_function
from valuelab.training.planning import Plan
from valuelab.training.run import Outcome, Run, Status
from valuelab.training.trials import Trials

_CHUNK_SECONDS = 0.05
MOMENTS = 50
_GAP_WORK = 10_000_000  # Outcomes visited for the gap curve; a large model is graded at fewer moments.


class Diverged(ValuelabError):
    """The values became NaN or infinite."""


class Setup:
    """What a seed makes of a task and an agent: all that the loop works on, before any step is taken."""

    def __init__(self, task: Task, agent: Agent, seed: int) -> None:
        self.task, self.seed = task.observed(agent.observe, agent.tabular), seed
        spaces = self.task.spaces
        env_rng, learner_rng, explorer_rng, self.grading_rng = (
            np.random.Generator(np.random.SFC64(child)) for child in np.random.SeedSequence(seed).spawn(4)
        )
        self.training_rngs = env_rng, learner_rng
        self.q_function = new_q_function(agent, spaces, learner_rng)
        self.agent = self.q_function.agent
        self.env = self.task.simulator(env_rng, self.q_function.indexer, needs_numbers=not agent.tabular)
        self.explorer = Explorer.of(self.agent, self.q_function.indexer.rows, spaces.actions, explorer_rng)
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
        if self.agent.tabular and self.task.spaces.in_python and indexer.is_full():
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
        self._moment_count = moments
        self.seconds = 0.0
        self.points: list[tuple[float, ...]] = []
        self._plan = Plan.for_planners(self.q_function, self.task)
        self._fit_gauge()
        self.gap = self._exact_gap()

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
        moments, trials = self._moments(), self.trials
        while not trials.is_settled:
            moment = moments[len(self.points)]
            limits = Limits(steps=moment) if self.agent.steps else Limits(episodes=moment)
            while trials.is_due() or (self.tally.is_within(limits) and not trials.is_satisfied):
                yield
                self._work(limits, seconds)
                if self.spent >= moment and moment < self.budget:
                    break
            if moment == self.budget or trials.is_satisfied:
                trials.settle()
            moments_left = len(moments) - 1 - len(self.points)
            self._mark(with_gap=trials.is_settled or moments_left % self._gap_every() == 0)

    def finish(self, status: Status = "finished", problem: str | None = None) -> Run:
        """The run as it stands. One that was stopped is graded only if that takes no time."""
        truth, tally = self.task.truth, self.tally
        with self.trials.best_in_place():
            if status == "finished" or (status == "interrupted" and truth and self._gap_every() == 1):
                grade = grading.grade(self.q_function, self.task, self.grading_rng)
            else:
                grade = Grade(note="The run did not finish, so it was not graded.")
            learned = self.q_function.learned() | {"tries": self.explorer.tries.copy()}
        counts = int(tally.steps[0]), int(tally.episodes[0]), int(tally.successes[0])
        outcome = Outcome(self.seed, status, problem, *counts, self.seconds)
        return Run(self.agent, self.task.spaces, outcome, grade, self.curves(), learned, self.task)

    def change_env(self, task: Task, env: Simulator) -> None:
        """At a pause, carry on in another task. Its observations and simulator's type must be the same."""
        self.task, self.env = task, env
        self._parts = self.parts(env)
        self.trials.change_env(env, self.max_steps)
        self._fit_gauge()

    @contextlib.contextmanager
    def using_loop(self, loop: Callable[..., None]) -> Iterator[None]:
        """Train through a stand-in for `train_until`, such as one that watches each update."""
        usual, self._train_until = self._train_until, loop
        try:
            yield
        finally:
            self._train_until = usual

    def curves(self) -> Curves:
        points = np.array(self.points, float).reshape(-1, 7)
        is_apart = np.diff(points[:, 0], append=np.inf) > 0  # One trial episode can pass several moments.
        steps, episodes, returns, updates, losses, gap, epsilon = points[is_apart].T

        def mean_since_last(totals: Floats, counts: Floats) -> Floats:
            added = np.diff(counts, prepend=0)
            return np.diff(totals, prepend=0) / np.where(added > 0, added, np.nan)

        mean_return, loss = mean_since_last(returns, episodes), mean_since_last(losses, updates)
        if self.trials.is_settled and self.trials.best.episodes:
            mean_return[-1] = self.trials.best.mean_return
        return Curves(steps, episodes, mean_return, gap, epsilon, loss)

    def _moments(self) -> list[int]:
        """Where the curves get a point: closer together early on, when most is learned."""
        count = self._moment_count
        return sorted({math.ceil(self.budget * (n / count) ** 2) for n in range(1, count + 1)})

    def _fit_gauge(self) -> None:
        self._exact_gap = (
            grading.Gauge(self.q_function, truth).gap if (truth := self.task.truth) else lambda: math.nan
        )

    def _gap_every(self) -> int:
        outcomes = self.task.truth.model.next_state.size if self.task.truth else 0
        return 1 + outcomes * MOMENTS // _GAP_WORK

    def _work(self, limits: Limits, seconds: float) -> None:
        """One episode of a trial, or else a chunk of training that stops short of the next trial."""
        start = time.perf_counter()
        if self.trials.is_due():
            self.trials.play_episode()
        else:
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

    def _mark(self, with_gap: bool) -> None:
        if with_gap:
            self.gap = self._exact_gap()
        tally = self.tally
        totals = tally.steps, tally.episodes, tally.returns, tally.updates, tally.losses
        gap, epsilon = self.gap if with_gap else math.nan, self.explorer.schedule.epsilon[0]
        self.points.append((*[total.item() for total in totals], gap, epsilon))

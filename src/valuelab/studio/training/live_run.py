"""One agent's run in the studio: an ordinary trainer, taken a chunk at a time."""

import copy
import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from typing import Self, cast

import numpy as np

from valuelab.agents.base import Agent
from valuelab.agents.deep import inspection
from valuelab.agents.value_based import ValueAgent
from valuelab.arrays import Ints
from valuelab.envs.maze_task import MazeSimulator, MazeTask
from valuelab.errors import ValuelabError
from valuelab.experiments.summary.command import EDITED, was_edited
from valuelab.maze.layout import Maze
from valuelab.mdp.grade import Grade, finite
from valuelab.studio import boards
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.messages import Message
from valuelab.studio.training import history, transfer
from valuelab.studio.training.explanation import OF_EVALUATION, explained_step
from valuelab.studio.training.history import Moment
from valuelab.training.curves import Curves, Point
from valuelab.training.run import Run, Status
from valuelab.training.trainer import Trainer

_CHUNK_SECONDS = 0.01
_MOST_IDLE_STEPS = 50_000  # That one press of Step passes over.
# A moment is kept once the steps have grown by 4%, if that takes no more than a fiftieth of the time.
_MOMENT_GROWTH, _MOMENT_SHARE = 1.04, 1 / 50
_FREE_SECONDS = 0.015  # The first moments may take this long in all, so that even flat out they are charted.


class LiveRun:
    def __init__(self, agent: Agent, seed: int, optimum: SolvedMaze) -> None:
        self.agent, self.optimum = agent, optimum
        self.trainer = Trainer(MazeTask(optimum.maze), agent, seed, count_tries=True)
        self.is_over, self.is_edited = False, False
        self.problem: str | None = None
        self.notice: str | None = None
        self.explanation: Message | None = None
        self.opened: Run | None = None  # The saved run that this shows, until it is changed.
        self.edits: list[int] = []  # The steps at which the maze changed.
        self.moments: list[Moment] = []
        self._chunks: Iterator[None] | None = None
        self._first_agent = self.trainer.agent  # Before any extension.
        self._is_maze_new = False  # Whether it has changed since exploring began.
        self._before_edits: tuple[Trainer, Iterator[None] | None, str | None] | None = None
        self._taken: Run | None = None  # The run as it stands, once it has been asked for.
        self._next_moment, self._free_seconds = 0.0, _FREE_SECONDS
        self._route: tuple[Moment | None, list[int]] = None, []  # The latest, and when it was found.
        self._graded: tuple[Moment, Grade] | None = None
        self._remember()

    @classmethod
    def showing(cls, run: Run, agent: Agent, optimum: SolvedMaze) -> Self:
        """A saved run, which can be trained further."""
        live = cls(agent, run.seed, optimum)
        live.trainer.continue_from(run)
        live.moments = []
        live.opened = live._taken = run
        live.is_over = run.outcome.status != "interrupted" or not live.trainer.budget
        live.is_edited = live._is_maze_new = was_edited(run)
        live.problem = run.outcome.problem
        live._remember()
        return live

    @property
    def steps(self) -> int:
        return int(self.trainer.tally.steps[0])

    @property
    def must_retrace(self) -> bool:
        """A saved run has too little to carry on exactly, but its seed gives it again."""
        return bool(self.opened) and not (self.is_over or self.is_edited)

    def retraced(self, is_wanted: Callable[[], bool]) -> "LiveRun":
        """Trained again up to the step at which it was saved, unless that is called off."""
        live = LiveRun(self.agent, self.trainer.seed, self.optimum)
        while live.steps < self.steps and not live.is_over:
            if not is_wanted():
                return self
            live.advance(self.steps - live.steps, watched=False)
        return live

    def idle_steps(self) -> int:
        """How many steps will only be stored before one leads to an update, if that is known."""
        is_batched = self.agent.equation.form == "batch"
        return inspection.idle_steps(self.trainer.policy.learner) if is_batched else 0

    def step(self, after: int = 0) -> None:
        """Take one watched step, after so many unwatched ones and any more that are idle."""
        until, latest = self.steps + after, self.steps + _MOST_IDLE_STEPS
        while not self.is_over and self.steps < latest:
            unwatched = until - self.steps if self.steps < until else self.idle_steps()
            if not unwatched:
                break
            self.advance(unwatched, watched=False)
        if not self.is_over:
            self.advance(1, watched=True)

    def advance(self, most_steps: int, watched: bool) -> None:
        """Train for one chunk. A watched one is a single step, which leaves an explanation."""
        trainer, points, is_early = self.trainer, len(self.trainer.points), self._free_seconds > 0
        trainer.step_cap = min(most_steps, 1 + self.steps // 2) if is_early else most_steps
        self.explanation = self.opened = self._taken = self._before_edits = None
        if self._chunks is None:
            self._chunks = trainer.chunks(_CHUNK_SECONDS)
            self._next_chunk()  # The first pause comes before any training.
        if watched and not self.is_over:
            self._watch_step()
        else:
            self._next_chunk()
        has_grown = self.steps >= self.moments[-1].steps * _MOMENT_GROWTH
        is_due = has_grown and (is_early or time.perf_counter() >= self._next_moment)
        is_on_curve = len(trainer.points) > points and not math.isnan(trainer.points[-1].gap)
        if is_on_curve and not self.is_over:
            self._remember(trainer.points[-1].gap)  # The trainer has just measured it.
        elif self.is_over or is_due:
            self._remember()

    def catch_up(self) -> None:
        """Bring the history, and so the grade, up to the present."""
        if self.moments[-1].steps < self.steps or self.moments[-1].optimum is not self.optimum:
            self._remember()

    def adapted(self, optimum: SolvedMaze) -> "LiveRun":
        """Carrying on in an edited maze, or a new run if this one has taken no step."""
        if not self.steps:
            return LiveRun(self.agent, self.trainer.seed, optimum)
        self.catch_up()
        # Until it trains again, each edit starts from what it knew before the first, so Undo loses nothing.
        self._before_edits = self._before_edits or (self.trainer, self._chunks, self.notice)
        self.trainer, self._chunks, self.notice = self._before_edits
        if not transfer.move_in_place(self.trainer, optimum.maze):
            self._replace_trainer(self.trainer.agent, optimum)
        self.optimum, self.is_edited, self._is_maze_new = optimum, True, True
        self.explanation = self.opened = self._taken = None
        self.edits = sorted({*self.edits, self.steps})[-history.MAX_MOMENTS :]
        self._remember()
        self.trainer.points.append(self.moments[-1].point)  # The curves show what the edit did.
        return self

    def extended(self) -> "LiveRun":
        """With as much again of its budget, or a new run if this one cannot go on.

        In a maze that has changed, ε starts again, and falls as fast as it did the first time.
        """
        old, first = self.trainer, self._first_agent
        if self.problem or not self.steps:
            return LiveRun(self.agent, old.seed, self.optimum)
        assert isinstance(first, ValueAgent)
        added = first.steps or first.episodes or 0
        budget = old.spent + added
        span = (first.epsilon_span or 1) * added / budget
        more = {"steps" if first.steps else "episodes": budget, "epsilon_span": span}
        self._replace_trainer(first.replace(**more), self.optimum)
        if self._is_maze_new:
            self.trainer.explorer.schedule.epsilon[0] = first.epsilon_start
        self.is_over, self.is_edited, self._is_maze_new = False, True, False
        self.opened = self._taken = self._before_edits = None
        return self

    def run(self, maze_name: str | None = None) -> Run:
        """An ordinary run of what is on screen. It is the same object until something changes."""
        run = self._taken or self._as_it_stands()
        if maze_name not in (None, run.task.name):
            maze = dataclasses.replace(self.optimum.maze, name=maze_name)
            run = dataclasses.replace(run, source=MazeTask(maze, run.task.observe), path=None)
        self._taken = run
        return run

    def moment(self, steps: int | None, maze: Maze | None = None) -> Moment:
        """The kept moment at so many steps, in that maze if there is one; or the present."""
        return self._now(math.nan) if steps is None else history.moment_at(self.moments, steps, maze)

    def frame(self, moment: Moment, held: int | None, is_fast: bool) -> Message:
        """The board at a moment. While training is fast, the route is found again only for a new moment."""
        is_now, trainer = moment.learned is None, self.trainer
        if held is None and is_now and self.explanation:
            held = self.explanation.get("held")  # Those before the step, to show the value that it changed.
        with moment.policy.recalling(moment.learned) as policy, np.errstate(all="ignore"):
            board = boards.learned_board(moment.optimum, policy, moment.tries, held)
            if not (is_fast and self._route[0] is self.moments[-1]):
                self._route = self.moments[-1], boards.learned_route(moment.optimum, policy)
        problem = self.problem if is_now else None
        grade = Grade() if problem else self._grade(self.moments[-1] if is_now else moment)
        if board.pop("areValuesWild") and not problem:
            problem = f"Its values are far beyond any return. {trainer.agent.divergence_advice()}"
        return board | {
            "route": boards.route_if_shown(moment.optimum, self._route[1], held),
            "agent": None if self.is_over and is_now and not self.explanation else moment.cell,
            "plans": not trainer.budget,
            "steps": moment.steps,
            "episodes": moment.point.episodes,
            "epsilon": finite(moment.point.epsilon) or 0,  # A planner has none.
            "gap": grade.gap,
            "optimal": grade.optimal,
            "judgedOn": grade.judged_on,
            "shortfall": grade.shortfall(),
            "done": 1 if self.is_over or not trainer.budget else trainer.spent / trainer.budget,
            "explanation": self.explanation if is_now else None,
            "problem": problem,
            "notice": self.notice if is_now else None,
        }

    def charts(self) -> Message:
        """The curves that saving would give, and where it can be rewound to. Any thread may ask."""
        opened = self.opened
        curves = opened.curves if opened else Curves.through(self._points())
        moments = [] if opened else [moment.steps for moment in self.moments]
        return history.charts(curves) | {"edits": self.edits, "moments": moments}

    def _points(self) -> list[Point]:
        """The trainer's own, which do not depend on the pauses, and then the latest moment."""
        points, latest = list(self.trainer.points), self.moments[-1].point
        return [*points, latest] if not points or points[-1].steps < latest.steps else points

    def _as_it_stands(self) -> Run:
        self.catch_up()
        status: Status = "diverged" if self.problem else "finished" if self.is_over else "interrupted"
        run = self.trainer.finish(status, self.problem, latest=True)
        run.curves = Curves.through(self._points())
        if run.outcome.kept_step is None and run.grade.mean_return is not None:
            run.curves.greedy_return[-1] = run.grade.mean_return
        if self.is_edited:
            note = " ".join(filter(None, [run.grade.note, EDITED]))
            run.grade = dataclasses.replace(run.grade, note=note)
        return run

    def _watch_step(self) -> None:
        """Evaluation episodes teach the agent nothing, so they are passed over if that is quick."""
        trainer, deadline = self.trainer, time.perf_counter() + 5 * _CHUNK_SECONDS
        trainer.step_cap, explanation = 1, None
        while not (explanation or self.is_over or time.perf_counter() > deadline):
            explanation = explained_step(trainer, self.optimum.maze, self._next_chunk)
        self.explanation = explanation or OF_EVALUATION

    def _next_chunk(self) -> None:
        try:
            next(self._chunks or iter(()))
        except StopIteration:
            self.is_over = True
        except ValuelabError as error:
            self.is_over, self.problem = True, str(error)

    def _replace_trainer(self, agent: Agent, optimum: SolvedMaze) -> None:
        new = Trainer(MazeTask(optimum.maze), agent, self.trainer.seed, count_tries=True)
        if not transfer.carry_over(new, self.trainer):
            self.notice = "Its inputs changed with the size or the badges, so it began learning again."
        self.trainer, self._chunks = new, None

    def _now(self, gap: float) -> Moment:
        trainer, env = self.trainer, self.trainer.env
        assert isinstance(env, MazeSimulator)
        cell = env.state()[0] if self.steps and not self.opened else self.optimum.route[0]
        return Moment(self.optimum, trainer.policy, None, trainer.tries, trainer.point(gap), cell)

    def _grade(self, moment: Moment) -> Grade:
        """A full grade takes some times as long as a gap, so only a moment that is shown gets one."""
        if not (self._graded and self._graded[0] is moment):
            task, agent = self.trainer.task, self.trainer.agent
            if moment.optimum.maze != self.optimum.maze:
                task = MazeTask(moment.optimum.maze).observed(agent.observe, agent.tabular)
            assert task.truth
            with moment.policy.recalling(moment.learned) as policy:
                self._graded = moment, task.truth.grader(agent.gamma).grade(policy.on_model(task.truth))
        return self._graded[1]

    def _remember(self, gap: float | None = None) -> None:
        began, policy, truth = time.thread_time(), self.trainer.policy, self.trainer.task.truth
        assert truth
        if gap is None:
            gap = truth.grader(self.agent.gamma).gap(cast(Ints, policy.on_model(truth)))  # It is greedy.
        now = self._now(gap)
        kept = dataclasses.replace(now, learned=policy.learned(), tries=copy.copy(now.tries))
        self.moments = history.with_moment(self.moments, kept)
        cost = time.thread_time() - began
        self._next_moment = time.perf_counter() + cost / _MOMENT_SHARE
        self._free_seconds -= cost

"""One agent's run in the studio: an ordinary trainer, taken a chunk at a time."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from valuelab.agents.base import Agent
from valuelab.envs.maze_task import MazeSimulator, MazeTask
from valuelab.errors import ValuelabError
from valuelab.experiments.summary.command import EDITED, was_edited
from valuelab.studio import boards, handover, history
from valuelab.studio.history import Moment
from valuelab.studio.lesson import lesson
from valuelab.studio.observer import watch_step
from valuelab.studio.survey import Survey
from valuelab.training import grading
from valuelab.training.run import Run, Status
from valuelab.training.trainer import Trainer

_CHUNK_SECONDS = 0.01
_MOMENT_GROWTH = 1.04  # A moment is kept each time that the steps have grown by this,
_REST = 50  # if the last one was at least this many times its own cost ago.
_GRACE_SECONDS = 0.015  # Of moments that need no rest, so that even flat out the first steps are charted.


class Lane:
    def __init__(self, agent: Agent, seed: int, survey: Survey) -> None:
        self.agent, self.survey = agent, survey
        self.trainer = Trainer(MazeTask(survey.maze), agent, seed)
        self.is_over, self.is_edited = False, False
        self.problem: str | None = None
        self.notice: str | None = None
        self.lesson: dict[str, Any] | None = None
        self.opened: Run | None = None  # The saved run that this shows, until it is changed.
        self.edits: list[int] = []  # The steps at which the maze changed.
        self.moments: list[Moment] = []
        self._chunks: Iterator[None] | None = None
        self._first_budget, self._next_moment, self._grace = self.trainer.budget, 0.0, _GRACE_SECONDS
        self._route: tuple[Moment | None, list[int]] = None, []
        self._remember(self.trainer.gap)

    @classmethod
    def showing(cls, run: Run, agent: Agent, survey: Survey) -> Self:
        lane = cls(agent, run.seed, survey)
        trainer, tally = lane.trainer, lane.trainer.tally
        trainer.q_function.restore(run.learned)
        trainer.explorer.tries[...] = run.learned["tries"]
        if len(run.curves.epsilon):
            trainer.explorer.schedule.epsilon[0] = run.curves.epsilon[-1]
        tally.steps[0], tally.episodes[0], tally.successes[0] = run.steps, run.episodes, run.outcome.successes
        tally.returns[0] = np.nansum(run.curves.mean_return * np.diff(run.curves.episodes, prepend=0))
        trainer.seconds, lane.moments = run.train_seconds, []
        lane.opened, lane.is_over, lane.is_edited = run, True, was_edited(run)
        lane._remember()
        return lane

    @property
    def steps(self) -> int:
        return int(self.trainer.tally.steps[0])

    def advance(self, most_steps: int, watched: bool) -> None:
        """Train for one chunk. A watched one is a single step, which leaves a lesson."""
        trainer, marks = self.trainer, len(self.trainer.points)
        trainer.step_cap = min(most_steps, 1 + self.steps // 2) if self._grace > 0 else most_steps
        self.lesson = None
        if self._chunks is None:
            self._chunks = trainer.chunks(_CHUNK_SECONDS)
            self._next_chunk()  # The first pause comes before any training.
        if watched and not self.is_over:
            self._watch_step()
        else:
            self._next_chunk()
        has_grown = self.steps >= self.moments[-1].steps * _MOMENT_GROWTH
        if len(trainer.points) > marks and not math.isnan(trainer.curves().gap[-1]):
            self._remember(trainer.gap)  # The trainer has just graded it.
        elif self.is_over or (has_grown and (self._grace > 0 or time.perf_counter() >= self._next_moment)):
            self._remember()

    def catch_up(self) -> None:
        """Bring the history, and so the gap, up to the present."""
        if self.moments[-1].steps < self.steps or self.moments[-1].survey is not self.survey:
            self._remember()

    def adapted(self, survey: Survey) -> "Lane":
        """Carrying on in an edited maze, or a new lane if this one has taken no step."""
        if not self.steps:
            return Lane(self.agent, self.trainer.seed, survey)
        if not handover.move_in_place(self.trainer, self.survey.maze, survey.maze):
            self._hand_over(self.trainer.agent, survey)
        self.survey, self.lesson, self.is_edited, self.opened = survey, None, True, None
        self.edits = sorted({*self.edits, self.steps})[-history.MAX_MOMENTS :]
        return self

    def extended(self) -> "Lane":
        """With as much again of its budget, or a new lane if this one cannot go on."""
        old = self.trainer
        if self.problem or not self.steps:
            return Lane(self.agent, old.seed, self.survey)
        budget = {"steps" if old.agent.steps else "episodes": old.spent + self._first_budget}
        self._hand_over(old.agent.replace(**budget), self.survey)
        self.is_over, self.is_edited, self.opened = False, True, None
        return self

    def run(self) -> Run:
        """An ordinary run, as it stands."""
        if self.opened:
            return self.opened
        status: Status = "diverged" if self.problem else "finished" if self.is_over else "interrupted"
        run = self.trainer.finish(status, self.problem)
        if self.is_edited:
            note = " ".join(filter(None, [run.grade.note, EDITED]))
            run.grade = dataclasses.replace(run.grade, note=note)
        return run

    def moment(self, steps: int | None) -> Moment:
        """The kept moment at so many steps, or the present."""
        return self._now(self.moments[-1].gap) if steps is None else history.moment_at(self.moments, steps)

    def followed(self, moment: Moment) -> int | None:
        """The badges held before the step just watched, so that the board shows the value that changed."""
        return self.lesson.get("held") if self.lesson and moment.learned is None else None

    def frame(self, moment: Moment, held: int | None, is_fast: bool) -> dict[str, Any]:
        """At speed, the route is followed again only as often as the gap is graded."""
        is_now, trainer = moment.learned is None, self.trainer
        with moment.recalled() as q_function, np.errstate(all="ignore"):
            board = boards.learned_board(moment.survey, q_function, moment.tries, held)
            if not (is_fast and self._route[0] is self.moments[-1]):
                self._route = self.moments[-1], boards.learned_route(moment.survey, q_function)
        return board | {
            "route": boards.route_if_shown(moment.survey, self._route[1], held),
            "agent": None if self.is_over and is_now and not self.lesson else moment.cell,
            "plans": not trainer.budget,
            "steps": moment.steps,
            "episodes": moment.episodes,
            "epsilon": moment.epsilon,
            "gap": boards.finite(moment.gap),
            "done": 1 if self.is_over or not trainer.budget else trainer.spent / trainer.budget,
            "lesson": self.lesson if is_now else None,
            "notice": self.problem or self.notice,
        }

    def curves(self) -> Callable[[], dict[str, Any]]:
        """The charts' data, to be worked out only if it is sent."""
        return functools.partial(_curves, self.moments, self.edits, self.opened)

    def _watch_step(self) -> None:
        """Trial episodes teach the agent nothing, so they are passed over if that is quick."""
        trainer, deadline = self.trainer, time.perf_counter() + 5 * _CHUNK_SECONDS
        trainer.step_cap, notes = 1, None
        while not (notes or self.is_over or time.perf_counter() > deadline):
            notes = watch_step(trainer, self._next_chunk)
        self.lesson = lesson(trainer, self.survey.maze, notes)

    def _next_chunk(self) -> None:
        try:
            next(self._chunks or iter(()))
        except StopIteration:
            self.is_over = True
        except ValuelabError as error:
            self.is_over, self.problem = True, str(error)

    def _hand_over(self, agent: Agent, survey: Survey) -> None:
        heir = Trainer(MazeTask(survey.maze), agent, self.trainer.seed)
        if not handover.inherit(heir, survey.maze, self.trainer, self.survey.maze):
            self.notice = "Its inputs changed with the size or the badges, so it began learning again."
        self.trainer, self._chunks = heir, None

    def _now(self, gap: float) -> Moment:
        trainer, env, tally = self.trainer, self.trainer.env, self.trainer.tally
        assert isinstance(env, MazeSimulator)
        cell = env.now[0] if self.steps and not self.opened else env.dynamics.starts[0]
        return Moment(
            self.survey, trainer.q_function, None, trainer.explorer.tries, self.steps, int(tally.episodes[0]),
            float(tally.returns[0]), gap, float(trainer.explorer.schedule.epsilon[0]), int(cell),
        )  # fmt: skip

    def _remember(self, gap: float | None = None) -> None:
        began, q_function = time.thread_time(), self.trainer.q_function
        now = self._now(grading.exact_gap(q_function, self.trainer.task) if gap is None else gap)
        kept = dataclasses.replace(now, learned=q_function.learned(), tries=now.tries.copy())
        self.moments = history.with_moment(self.moments, kept)
        cost = time.thread_time() - began
        self._next_moment, self._grace = time.perf_counter() + _REST * cost, self._grace - cost


def _curves(moments: list[Moment], edits: list[int], opened: Run | None) -> dict[str, Any]:
    if opened is None:
        return history.curves(moments) | {"edits": edits, "scrubs": True}
    saved = {"steps": opened.curves.steps, "return": opened.curves.mean_return, "gap": opened.curves.gap}
    return {name: list(map(boards.finite, values)) for name, values in saved.items()} | {"edits": []}

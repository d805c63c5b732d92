"""One tab's work. It outlives its connection, so that a reload loses nothing."""

import dataclasses
import time
from collections.abc import Callable

from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.maze.layout import Maze
from valuelab.studio import controls
from valuelab.studio.design import Design
from valuelab.studio.outbox import Outbox
from valuelab.studio.race import Race, Wishes
from valuelab.studio.shelf import Shelf
from valuelab.studio.survey import Survey
from valuelab.studio.worker import Worker
from valuelab.training.run import Run

MAX_UNDO = 200
_SETTLING_SECONDS = 0.1  # The checks wait for a stroke to end, so that they never slow it.


class Session:
    def __init__(self, design: Design, shelf: Shelf) -> None:
        self.shelf, self.outbox, self.wishes = shelf, Outbox(), Wishes(design)
        self.race = Race(self.wishes, self.outbox)
        self.chores = Worker(self.outbox, skips=False)
        self.left_at = time.monotonic()
        self._surveyor, self._checker = Worker(self.outbox, skips=True), Worker(self.outbox, skips=True)
        self._past: list[Maze] = []
        self._undone: list[Maze] = []
        self._gesture: object = None

    @property
    def design(self) -> Design:
        return self.wishes.design

    @property
    def is_attached(self) -> bool:
        return self.outbox.on_post is not None

    def attach(self, on_post: Callable[[], object]) -> None:
        """A tab has connected: tell it everything."""
        self.outbox.on_post = on_post
        self.outbox.post(catalogue=controls.catalogue(), optimum=self.race.optimum)
        self._announce()

    def detach(self) -> None:
        """With no tab listening, the race stands still."""
        self.outbox.on_post, self.left_at = None, time.monotonic()

    def close(self) -> None:
        for thread in (self.race, self.chores, self._surveyor, self._checker):
            thread.close()

    def change(self, design: Design, gesture: object = None, afresh: bool = False) -> None:
        """Other agents start afresh; another maze is adapted to. One gesture is one step to undo."""
        old = self.design
        if design.maze != old.maze:
            if gesture is None or gesture != self._gesture:
                self._past = [*self._past, old.maze][-MAX_UNDO:]
            self._undone, self._gesture = [], gesture
        self._adopt(design, afresh or (design.agents, design.seed) != (old.agents, old.seed))

    def undo(self, forwards: bool) -> None:
        source, sink = (self._undone, self._past) if forwards else (self._past, self._undone)
        if source:
            sink.append(self.design.maze)
            self._gesture = None
            self._adopt(dataclasses.replace(self.design, maze=source.pop()), afresh=False)

    def show(self, design: Design, run: Run) -> None:
        self.wishes.is_running = False
        self.change(design, afresh=True)
        self.wishes.saved = run
        self.race.wake()

    def with_runs(self, chore: Callable[[list[Run]], object], at: object) -> None:
        """Take the runs as they stand, between two chunks, and then work on them while training goes on."""

        def take() -> None:
            if not self.race.lanes:
                raise ValuelabError("There is no run yet. Press Train first.")
            runs = [lane.run() for lane in self.race.lanes]
            self.chores.do(lambda: chore(runs), at)

        self.race.do(take, at)

    def _adopt(self, design: Design, afresh: bool) -> None:
        wishes, old = self.wishes, self.design
        if _badges(design.maze) != _badges(old.maze):
            wishes.held = None
        # In one update, so that the race never sees new agents in the old epoch.
        vars(wishes).update(design=design, epoch=wishes.epoch + afresh, saved=None, scrubbed_to=None)
        self._announce()

    def _announce(self) -> None:
        design, can = self.design, {"canUndo": bool(self._past), "canRedo": bool(self._undone)}
        self.outbox.post(design=lambda: design.described() | can)
        self._surveyor.do(lambda: self._survey(design))
        self.race.wake()

    def _survey(self, design: Design) -> None:
        survey = self.wishes.survey
        if not (survey and survey.is_of(design.maze, design.gamma)):
            self.wishes.survey = Survey(design.maze, design.gamma)
            self.outbox.post(optimum=self.race.optimum)
            self.race.wake()
        self._checker.do(lambda: self._check(design))

    def _check(self, design: Design) -> None:
        time.sleep(_SETTLING_SECONDS)
        if design is not self.design:
            return
        hides_badges = any(agent.observe == "position" for agent in design.agents)
        task = MazeTask(design.maze, "position" if hides_badges else "full")
        findings = [finding._asdict() for finding in task.findings(design.gamma, thorough=True)]
        solution = task.truth and task.truth.grader(design.gamma).solution
        self.outbox.post(checks={"findings": findings, "bestReturn": solution and solution.optimal_return})


def _badges(maze: Maze) -> tuple[int, tuple[int, int]]:
    return maze.flags, maze.shape

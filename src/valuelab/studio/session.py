"""One tab's work. It outlives its connection, so that a reload loses nothing."""

import dataclasses
import time
from collections.abc import Callable

from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.maze.layout import Maze
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.editing import controls
from valuelab.studio.editing.design import TabDesign
from valuelab.studio.messages import PendingMessages
from valuelab.studio.saved_runs import SavedRuns
from valuelab.studio.training.playback import Requests
from valuelab.studio.training.scheduler import Scheduler
from valuelab.studio.worker import Worker
from valuelab.training.run import Run

MAX_UNDO = 200
_SETTLING_SECONDS = 0.1  # The checks wait for a stroke to end, so that they never slow it.


class Session:
    def __init__(self, design: TabDesign, saved_runs: SavedRuns) -> None:
        self.saved_runs, self.pending, self.requests = saved_runs, PendingMessages(), Requests(design)
        self.scheduler = Scheduler(self.requests, self.pending)
        self.file_worker = Worker(self.pending, skips=False)
        self.left_at = time.monotonic()
        self._solver, self._checker = Worker(self.pending, skips=True), Worker(self.pending, skips=True)
        self._past: list[Maze] = []
        self._undone: list[Maze] = []
        self._gesture: object = None

    @property
    def design(self) -> TabDesign:
        return self.requests.design

    @property
    def is_attached(self) -> bool:
        return self.pending.on_post is not None

    def attach(self, on_post: Callable[[], object]) -> None:
        """A tab has connected: tell it everything."""
        self.pending.on_post = on_post
        self.pending.post(catalogue=controls.catalogue(), optimum=self.scheduler.frames.optimal_board)
        self._announce()

    def detach(self) -> None:
        """With no tab listening, training stands still."""
        self.pending.on_post, self.left_at = None, time.monotonic()

    def close(self) -> None:
        for thread in (self.scheduler, self.file_worker, self._solver, self._checker):
            thread.close()

    def change(self, design: TabDesign, gesture: object = None, afresh: bool = False) -> None:
        """Training restarts for other agents, and carries on in another maze. A gesture is undone as one."""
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

    def show(self, design: TabDesign, run: Run) -> None:
        self.requests.is_running = False
        self.change(design, afresh=True)
        self.requests.saved = run
        self.scheduler.wake()

    def with_runs(self, job: Callable[[list[Run]], object], at: object) -> None:
        """Take the runs as they stand, between two chunks, and then work on them while training goes on."""

        def take() -> None:
            if not self.scheduler.runs:
                raise ValuelabError("There is no run yet. Press Train first.")
            runs = [live.run() for live in self.scheduler.runs]
            self.file_worker.do(lambda: job(runs), at)

        self.scheduler.do(take, at)

    def _adopt(self, design: TabDesign, afresh: bool) -> None:
        requests, old = self.requests, self.design
        if (design.maze.flags, design.maze.shape) != (old.maze.flags, old.maze.shape):
            requests.held = None
        # In one update, so that the scheduler never sees new agents without their restart.
        vars(requests).update(design=design, restarts=requests.restarts + afresh, saved=None, rewound_to=None)
        self._announce()

    def _announce(self) -> None:
        design, can = self.design, {"canUndo": bool(self._past), "canRedo": bool(self._undone)}
        self.pending.post(design=lambda: design.described() | can)
        self._solver.do(lambda: self._solve(design))
        self.scheduler.wake()

    def _solve(self, design: TabDesign) -> None:
        optimum = self.requests.optimum
        if not (optimum and optimum.is_of(design.maze, design.gamma)):
            self.requests.optimum = SolvedMaze(design.maze, design.gamma, before=optimum)
            self.pending.post(optimum=self.scheduler.frames.optimal_board)
            self.scheduler.wake()
        self._checker.do(lambda: self._check(design))

    def _check(self, design: TabDesign) -> None:
        time.sleep(_SETTLING_SECONDS)
        if design is not self.design:
            return
        hides_badges = any(agent.observe == "position" for agent in design.agents)
        task = MazeTask(design.maze, "position" if hides_badges else "full")
        findings = [finding._asdict() for finding in task.findings(design.gamma, thorough=True)]
        solution = task.truth and task.truth.grader(design.gamma).solution
        self.pending.post(checks={"findings": findings, "bestReturn": solution and solution.optimal_return})

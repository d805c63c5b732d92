"""One tab's work. It outlives its connection, so that a reload loses nothing."""

import time
from collections.abc import Callable

from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.editing import controls
from valuelab.studio.editing.design import TabDesign
from valuelab.studio.messages import PendingMessages
from valuelab.studio.saved_runs import SavedRuns
from valuelab.studio.training.playback import Requests, Training
from valuelab.studio.training.scheduler import Scheduler
from valuelab.studio.undo import UndoHistory, Work
from valuelab.studio.worker import Worker
from valuelab.training.run import Run

_SETTLING_SECONDS = 0.1  # The checks wait for a stroke to end, so that they never slow it.


class Session:
    def __init__(self, design: TabDesign, saved_runs: SavedRuns) -> None:
        self.saved_runs, self.pending, self.requests = saved_runs, PendingMessages(), Requests(design)
        self.scheduler = Scheduler(self.requests, self.pending)
        self.file_worker = Worker(self.pending, skips=False)
        self.left_at = time.monotonic()
        self._solver, self._checker = Worker(self.pending, skips=True), Worker(self.pending, skips=True)
        self.edits = UndoHistory()

    @property
    def design(self) -> TabDesign:
        return self.requests.design

    @property
    def is_attached(self) -> bool:
        return self.pending.on_post is not None

    def attach(self, on_post: Callable[[], object]) -> None:
        """A tab has connected: tell it everything."""
        self.pending.on_post = on_post
        optimum, charts = self.scheduler.frames.optimal_board, self.scheduler.charts
        self.pending.post(catalogue=controls.catalogue(), optimum=optimum, history=charts)
        self._announce()

    def detach(self) -> None:
        """With no tab listening, training stands still."""
        self.pending.on_post, self.left_at = None, time.monotonic()

    def close(self) -> None:
        for thread in (self.scheduler, self.file_worker, self._solver, self._checker):
            thread.close()

    def change(self, design: TabDesign, gesture: object = None, training: Training | None = None) -> None:
        """Training carries on in another maze, and starts afresh for other agents or if one is given."""
        old = self._work()
        if (design.agents, design.seed) != (old.design.agents, old.design.seed):
            training = training or Training()
        sets_aside = bool(training and old.training.runs)
        if sets_aside or (design, design.maze.name) != (old.design, old.design.maze.name):
            self.edits.record(old, gesture)
        if sets_aside:
            self.pending.post(notice="The training so far is set aside. Undo brings it back.")
        self._adopt(Work(design, training or old.training))

    def undo(self, forwards: bool) -> None:
        work = self.edits.step(self._work(), forwards)
        if work.training is not self.requests.training:
            self.stop()
        self._adopt(work)

    def stop(self) -> None:
        self.requests.is_running = False
        self.scheduler.steps_asked.clear()

    def with_runs(self, job: Callable[[list[Run]], object], at: object) -> None:
        """Take the runs as they stand, between two chunks, and then work on them while training goes on."""
        training, name = self.requests.training, self.design.maze.name

        def take() -> None:
            if not training.runs:
                raise ValuelabError("There is no run yet. Press Train first.")
            runs = [live.run(name) for live in training.runs]
            self.file_worker.do(lambda: job(runs), at)

        self.requests.rewound_to = None  # So that the screen shows what is taken.
        self.scheduler.do(take, at)
        self.scheduler.wake()

    def _work(self) -> Work:
        return Work(self.design, self.requests.training)

    def _adopt(self, work: Work) -> None:
        if work.design.maze.shape != self.design.maze.shape or not work.design.maze.flags:
            self.requests.held = None
        # In one update, so that the scheduler never sees new agents with the old training.
        vars(self.requests).update(work._asdict(), rewound_to=None)
        self._announce()

    def _announce(self) -> None:
        design, can = self.design, {"canUndo": bool(self.edits.past), "canRedo": bool(self.edits.undone)}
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

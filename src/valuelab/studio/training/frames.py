"""What a tab is sent of its training, and when: each agent's board, and the optimum and charts to match."""

import time
from collections.abc import Sequence

from valuelab.maze.layout import Maze
from valuelab.studio import boards
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.limits import FRAMES_PER_SECOND
from valuelab.studio.messages import Message, PendingMessages
from valuelab.studio.training.history import Moment
from valuelab.studio.training.live_run import LiveRun
from valuelab.studio.training.playback import Requests


class Frames:
    def __init__(self, requests: Requests, pending: PendingMessages) -> None:
        self._requests, self._pending, self._next_time = requests, pending, 0.0
        # An earlier maze, and the badges held.
        self._shown: tuple[SolvedMaze | None, int | None] = None, None
        self._charted: object = None

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._next_time and not self._pending.holds("frame")

    @property
    def maze(self) -> Maze:
        """The one on screen, which after rewinding may be an earlier one."""
        earlier, _ = self._shown
        return earlier.maze if earlier else self._requests.design.maze

    def optimal_board(self) -> Message | None:
        """The optimum of the maze and the badges that the first agent's board shows."""
        earlier, held = self._shown
        optimum = earlier or self._requests.optimum
        return boards.optimal_board(optimum, held) | {"isEarlier": bool(earlier)} if optimum else None

    def of(self, runs: Sequence[LiveRun], asked: Requests, is_training: bool, is_fast: bool) -> Message:
        """The next frame, with the optimum and the charts only if they have changed."""
        now = time.perf_counter()
        self._next_time = max(min(self._next_time, now) + 1 / FRAMES_PER_SECOND, now)  # Make up for a delay.
        if not is_training:
            for run in runs:
                run.catch_up()
        moments = _moments(runs, asked.rewound_to)
        frames = [
            run.frame(moment, boards.mask_of(moment.optimum.maze, asked.held), is_fast)
            for run, moment in zip(runs, moments, strict=True)
        ]
        messages: Message = {"frame": {"runs": frames}}

        earlier = moments[0].optimum if runs and moments[0].optimum.maze != asked.design.maze else None
        held = frames[0]["held"] if runs else boards.mask_of(asked.design.maze, asked.held)
        if (shown := (earlier, held)) != self._shown:
            self._shown, messages["optimum"] = shown, self.optimal_board
        charted = [(run.moments[-1], len(run.trainer.points)) for run in runs]
        if charted != self._charted or not is_training:
            self._charted, messages["history"] = charted, lambda: [run.charts() for run in runs]
        return messages


def _moments(runs: Sequence[LiveRun], steps: int | None) -> list[Moment]:
    """A racer that has finished takes no more steps, so the one that went furthest says which maze it was."""
    if not runs:
        return []
    maze = max(runs, key=lambda run: run.steps).moment(steps).optimum.maze
    return [run.moment(steps, maze) for run in runs]

"""What a tab is sent of its training, and when: each agent's board, and the optimum and charts to match."""

import time
from collections.abc import Sequence

from valuelab.studio import boards
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.limits import FRAMES_PER_SECOND
from valuelab.studio.messages import Message, PendingMessages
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
        moments = [run.moment(asked.rewound_to) for run in runs]
        frames = [run.frame(moment, asked.held, is_fast) for run, moment in zip(runs, moments, strict=True)]
        messages: Message = {"frame": {"runs": frames}}

        earlier = moments[0].optimum if runs and moments[0].optimum.maze != asked.design.maze else None
        if (shown := (earlier, frames[0]["held"] if runs else asked.held)) != self._shown:
            self._shown, messages["optimum"] = shown, self.optimal_board
        charted = [(run.moments[-1], run.edits) for run in runs]
        if charted != self._charted or not is_training:
            self._charted, messages["history"] = charted, lambda: [run.curves() for run in runs]
        return messages

"""Where runs post their progress and look for the sign to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from valuelab.arrays import Floats

_SHARE, _RATE, _GAP = range(3)


class Board:
    """A row for each run, and one more for the sign. Its array can be a memory map that processes share."""

    def __init__(self, cells: Floats) -> None:
        self.cells = cells
        self.cells[:] = 0, 0, np.nan

    @staticmethod
    def shape(runs: int) -> tuple[int, int]:
        return runs + 1, 3

    @contextlib.contextmanager
    def shared(self, path: Path) -> Iterator[Path]:
        """Keep the cells in this file meanwhile, where other processes reach them with `at`."""
        own, mapped = self.cells, np.memmap(path, float, "w+", shape=self.cells.shape)
        mapped[:], self.cells = own, mapped
        try:
            yield path
        finally:
            own[:], self.cells = mapped, own

    @classmethod
    def at(cls, path: Path) -> Self:
        board = cls.__new__(cls)
        board.cells = np.asarray(np.memmap(path, float, "r+")).reshape(-1, 3)
        return board

    def has_begun(self, run: int) -> bool:
        return bool(self.cells[run, _RATE])

    def post(self, run: int, share: float, steps_per_second: float, gap: float) -> None:
        self.cells[run] = share, steps_per_second, gap

    def progress(self, runs: slice) -> tuple[float, float, float]:
        """The share of these runs that is done, and the speed and gap of the latest to start."""
        rows = self.cells[:-1][runs]
        latest = rows[np.flatnonzero(rows[:, _RATE]).max(initial=0)]
        return float(rows[:, _SHARE].mean()), float(latest[_RATE]), float(latest[_GAP])

    def stop(self) -> None:
        self.cells[-1, 0] = 1

    @property
    def stopped(self) -> bool:
        return bool(self.cells[-1, 0])

    @contextlib.contextmanager
    def stopping_on_ctrl_c(self) -> Iterator[None]:
        """The first Ctrl-C lets each run end its chunk and be kept. A second one does not wait."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def handle(_signal: int, _frame: object) -> None:
            signal.signal(signal.SIGINT, previous)
            self.stop()

        previous = signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

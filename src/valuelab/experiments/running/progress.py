"""How far each run has come, and whether all are to stop."""

import contextlib
import math
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from valuelab.mdp.verdict import figure

_SHARE, _RATE, _GAP = range(3)
_NOT_BEGUN = 0, math.nan, math.nan


class Progress:
    """A row of numbers for each run, and a last one for the signal to stop. Processes can share it."""

    def __init__(self, runs: int) -> None:
        self._rows = np.full((runs + 1, 3), _NOT_BEGUN)

    @contextlib.contextmanager
    def shared(self, path: Path) -> Iterator[Path]:
        """Keep the rows in this file meanwhile, where other processes reach them with `attached`."""
        own, mapped = self._rows, np.memmap(path, float, "w+", shape=self._rows.shape)
        mapped[:], self._rows = own, mapped
        try:
            yield path
        finally:
            own[:], self._rows = mapped, own

    @classmethod
    def attached(cls, path: Path) -> Self:
        progress = cls(0)
        progress._rows = np.asarray(np.memmap(path, float, "r+")).reshape(-1, 3)
        return progress

    def update(self, row: int, share: float, steps_per_second: float, gap: float) -> None:
        self._rows[row] = share, steps_per_second, gap

    def mark_begun(self, row: int) -> None:
        self._rows[row, _RATE] = 0

    def mark_done(self, rows: int | list[int]) -> None:
        self._rows[rows, _SHARE] = 1

    def has_begun(self, row: int) -> bool:
        return not math.isnan(self._rows[row, _RATE])

    @property
    def runs_left(self) -> int:
        return int(np.sum(self._rows[:-1, _SHARE] < 1))

    def stop(self) -> None:
        self._rows[-1, 0] = 1

    @property
    def stopped(self) -> bool:
        return bool(self._rows[-1, 0])

    def stopping_on_ctrl_c(self) -> contextlib.AbstractContextManager[None]:
        """The first Ctrl-C lets each run end its chunk and be kept. A second one does not wait."""

        def handle(*_: object) -> None:
            if self.stopped:
                raise KeyboardInterrupt
            self.stop()

        return on_ctrl_c(handle)

    @contextlib.contextmanager
    def bars(self, groups: Mapping[str, range], is_shown: bool) -> Iterator[None]:
        """On standard error, a bar for each group of rows, with the speed and gap of its latest run."""
        if not is_shown:
            yield
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        def draw() -> Table:
            table = Table.grid(padding=(0, 2))
            for title, group in groups.items():
                rows = self._rows[group.start : group.stop]
                share = rows[:, _SHARE].mean()
                _, rate, gap = rows[np.flatnonzero(rows[:, _RATE] > 0).max(initial=0)]
                table.add_row(
                    title,
                    ProgressBar(total=1, completed=share, width=20),
                    f"{math.floor(100 * share):3}%",
                    f"{rate:,.0f} steps/s" if rate > 0 else "",
                    "" if math.isnan(gap) else f"gap {figure(gap)}",
                )
            return table

        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        try:
            with Live(console=console, get_renderable=draw, redirect_stdout=False):
                yield
        finally:
            if not console.is_terminal:
                console.line()


@contextlib.contextmanager
def on_ctrl_c(handler: Callable[..., None] | signal.Handlers) -> Iterator[None]:
    """Only the main thread can handle a signal. In any other, this changes nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)

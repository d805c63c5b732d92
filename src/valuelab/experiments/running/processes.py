"""Runs in worker processes, which end when their work does, or Ctrl-C comes, or their parent dies."""

import contextlib
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from joblib.externals import loky

from valuelab.experiments.running.board import Board
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pickling import CannotTravel, Packer, Parcel, with_task
from valuelab.experiments.running.pool import Died, Pool, Work


class Processes(Pool):
    """For Python environments, which hold the GIL. A job that cannot travel runs in the parent."""

    grace = 0.6

    def __init__(self, board: Board, count: int) -> None:
        super().__init__(board)
        self.width, self._count, self._packer = 2 * count, count, Packer()
        self._processes: Any = None
        self._busy: set[Future[Any]] = set()
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self._board_file = self.enter_context(board.shared(Path(folder) / "board"))
        self.callback(self._shut_down)

    def submit(self, work: Work[Any], job: Job, number: int) -> Future[Any]:
        try:
            call = _carry_out, self._packer.pack(work, job), number, self._board_file
        except CannotTravel:
            return super().submit(work, job, number)
        future: Future[Any] | None = None
        with contextlib.suppress(loky.BrokenProcessPool):
            future = self._processes and self._processes.submit(*call)
        if future is None:
            self._shut_down()
            with _deaf_to_ctrl_c():
                self._processes = loky.ProcessPoolExecutor(
                    self._count, initializer=_settle_in, initargs=(os.getpid(),)
                )
                future = self._processes.submit(*call)
        self._busy.add(future)
        return future

    def collect(self, future: Future[Any], work: Work[Any], job: Job, number: int) -> Any:
        self._busy.discard(future)
        try:
            return with_task(future.result(), job.task)
        except CannotTravel:
            return work(job, number, self.board)
        except loky.BrokenProcessPool:
            raise Died(
                "A training process died: it ran out of memory, or the environment brought it down. "
                "Any finished runs are saved. Use --jobs 1 to see why."
            ) from None

    def _shut_down(self) -> None:
        if self._processes:
            self._processes.shutdown(kill_workers=bool(self._busy))


@contextlib.contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process started meanwhile inherits this, and leaves Ctrl-C to its parent even while it loads."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _settle_in(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for the parent's result.
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _carry_out(parcel: Parcel, number: int, board_file: Path) -> Any:
    return parcel.carry_out(number, Board.at(board_file))

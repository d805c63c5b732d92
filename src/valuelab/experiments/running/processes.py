"""Runs in worker processes, which end when their work does, or Ctrl-C comes, or their parent dies."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from joblib.externals import loky

from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pickling import CannotSend, JobPickler, PickledJob, with_task
from valuelab.experiments.running.pool import Died, Pool, T, Work
from valuelab.experiments.running.progress import Progress, on_ctrl_c


class Processes(Pool):
    """For Python environments, which hold the GIL. A job that cannot be sent runs in the parent."""

    def __init__(self, progress: Progress, workers: int) -> None:
        super().__init__(progress)
        self.capacity = 2 * workers
        self._workers, self._pickler = workers, JobPickler()
        self._executor: loky.ProcessPoolExecutor | None = None
        self._uncollected = 0
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self._progress_file = folder / "progress"
        self.enter_context(progress.shared(self._progress_file))
        self._lifeline, _ = map(self.enter_context, multiprocessing.Pipe(duplex=False))
        self.callback(self._shut_down)

    def submit(self, work: Work[T], job: Job, row: int) -> Future[T | None]:
        self._uncollected += 1
        try:
            call = _on_a_worker, self._pickler.pickled(work, job), row, self._progress_file
        except CannotSend as reason:
            refused = Future[T | None]()
            refused.set_exception(reason)
            return refused
        if self._executor:
            with contextlib.suppress(loky.BrokenProcessPool):
                return self._executor.submit(*call)
        self._shut_down()
        with on_ctrl_c(signal.SIG_IGN):  # Workers inherit this, so they ignore Ctrl-C even while they load.
            self._executor = loky.ProcessPoolExecutor(
                self._workers, initializer=_start_worker, initargs=(self._lifeline,)
            )
            return self._executor.submit(*call)

    def collect(self, future: Future[T | None], work: Work[T], job: Job, row: int) -> T | None:
        self._uncollected -= 1
        try:
            return with_task(future.result(), job.task)
        except CannotSend:
            return work(job, row, self.progress)
        except loky.BrokenProcessPool:
            raise Died(
                "A training process died: it ran out of memory, or the environment brought it down. "
                "Any finished runs are saved. Use --jobs 1 to see why."
            ) from None

    def _shut_down(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=self._uncollected > 0)


def _start_worker(lifeline: Any) -> None:
    def leave_with_parent() -> None:
        """Nothing is ever sent: the pipe closes when the parent dies."""
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for the parent's result.
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _on_a_worker(job: PickledJob, row: int, progress_file: Path) -> object:
    return job.run(row, Progress.attached(progress_file))

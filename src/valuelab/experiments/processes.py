"""Runs in worker processes, which end when their work does, or Ctrl-C comes, or their parent dies."""

import contextlib
import dataclasses
import os
import pickle
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals import loky

from valuelab.errors import ValuelabError
from valuelab.experiments.board import Board
from valuelab.training.run import Run

_POLL_SECONDS, _GRACE_SECONDS = 0.02, 0.6


def in_processes(
    work: Callable[[Any, int, Board], Run | None], jobs: Sequence[Any], workers: int, board: Board
) -> list[Run | None]:
    """Each job's run; None for one that was stopped unbegun, or that cannot travel to another process."""
    runs: list[Run | None] = [None] * len(jobs)
    try:
        tasks = {task: cloudpickle.dumps(task) for task in {job.task for job in jobs}}
        parcels = [cloudpickle.dumps(job._replace(task=None)) for job in jobs]
    except Exception:  # Each kind of object refuses in its own way.
        return runs
    with tempfile.TemporaryDirectory() as folder, board.shared(Path(folder) / "board") as path:
        with _deaf_to_ctrl_c():
            pool = loky.ProcessPoolExecutor(workers, initializer=_settle_in, initargs=(os.getpid(),))
            futures = [
                pool.submit(_unpack_and_run, work, tasks[job.task], parcels[number], number, path)
                for number, job in enumerate(jobs)
            ]
        try:
            while not board.stopped and wait(futures, _POLL_SECONDS).not_done:
                pass
            begun = [future for number, future in enumerate(futures) if board.has_begun(number)]
            wait(begun, _GRACE_SECONDS)
            for number, future in enumerate(futures):
                if future.done() and (run := future.result()):
                    runs[number] = dataclasses.replace(run, source=jobs[number].task)
        except loky.BrokenProcessPool:
            raise ValuelabError(
                "A training process died: it ran out of memory, or the environment brought it down. "
                "Any finished runs are saved. Use --jobs 1 to see why."
            ) from None
        finally:
            pool.shutdown(kill_workers=not all(future.done() for future in futures))
    return runs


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


def _unpack_and_run(work: Any, task: bytes, parcel: bytes, number: int, board: Path) -> Run | None:
    try:
        job = pickle.loads(parcel)._replace(task=pickle.loads(task))
    except Exception:  # Such as a class that only the parent can import; the parent then runs the job.
        return None
    run = work(job, number, Board.at(board))
    return dataclasses.replace(run, source=None) if run else None

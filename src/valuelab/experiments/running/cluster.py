"""Runs on a Dask cluster that the user started. Workers get all they need in the job, and save nothing."""

import contextlib
import importlib.metadata
import logging
import math
import pickle
import threading
import time
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple

import distributed
import numpy as np

from valuelab.errors import ValuelabError
from valuelab.experiments.running.board import Board
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pickling import CannotTravel, Packer, Parcel, with_task
from valuelab.experiments.running.pool import Died, Pool, Work
from valuelab.experiments.running.progress import stderr
from valuelab.training.run import Run
from valuelab.training.saving import save_into

CONNECT_SECONDS = 5.0

_VERSION = importlib.metadata.version("valuelab")
_JOBS_A_THREAD = 3  # Enough to hide the round trip.
_RECOUNT_SECONDS = 1.0
_NOISY = ("distributed.client", "tornado.application")  # They tell of a lost scheduler in tracebacks.
_ONE_AT_A_TIME = threading.Lock()  # Python environments share their process's folder and generators.


class Cluster(Pool):
    grace = 0.0

    def __init__(self, board: Board, address: str, most: int | None) -> None:
        super().__init__(board)
        self._address, self._most, self._packer = address, most, Packer()
        self._client = _connect(address)
        for name in _NOISY:
            log = logging.getLogger(name)
            self.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        self.callback(self._client.close)  # The scheduler then cancels whatever is left.
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = 1, -math.inf

    @property
    def width(self) -> int:  # type: ignore[override]
        """Workers come and go, so they are counted again now and then."""
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._check_connection()
            with contextlib.suppress(OSError):
                before, self._threads = self._threads, sum(self._client.nthreads().values())
                if before and not self._threads:
                    stderr().print(f"Waiting for a worker to join {self._address}.")
            self._counted = time.monotonic()
        return self._most or _JOBS_A_THREAD * max(1, self._threads)

    def submit(self, work: Work[Any], job: Job, number: int) -> Future[Any]:
        self._check_connection()
        try:
            parcel = self._packer.pack(work, job._replace(folder=None))
        except CannotTravel as reason:
            raise ValuelabError(
                f"This cannot be sent to a cluster. {reason}\nLeave out --scheduler."
            ) from None
        # Unpickling an errand runs it. The scheduler sees only bytes, and so needs no valuelab.
        future: Future[Any] = self._executor.submit(pickle.loads, pickle.dumps(_Errand(parcel)))
        return future

    def collect(self, future: Future[Any], work: Work[Any], job: Job, number: int) -> Any:
        try:
            result = with_task(future.result(), job.task)
        except (CancelledError, OSError):
            raise self._lost() from None
        except distributed.KilledWorker:
            raise Died(
                "Every worker that was given one of the runs died: it ran out of memory, or the environment "
                "brought it down. Any finished runs are saved. See the workers' logs."
            ) from None
        except (CannotTravel, ImportError) as reason:
            raise ValuelabError(
                f"A worker could not load the job. {reason}\nEach worker needs valuelab {_VERSION}, and the "
                "packages and data files that the environment uses."
            ) from None
        self.board.post(number, 1, 0, math.nan)
        if job.folder and isinstance(result, Run):
            job.folder.mkdir(exist_ok=True)
            result.path = save_into(result, job.folder)
        return result

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> ValuelabError:
        return ValuelabError(
            f"The scheduler at {self._address} has gone. Any finished runs are saved: "
            "carry on with valuelab resume."
        )


def _connect(address: str) -> distributed.Client:
    """Given no address, Dask would start a cluster of its own, or look for one."""
    try:
        if not distributed.comm.get_address_host_port(address)[0]:
            raise ValueError("it names no host")
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, NotImplementedError) as error:
        raise ValuelabError(
            f"{address!r} is not a scheduler's address ({error}). One looks like tcp://127.0.0.1:8786."
        ) from None
    except OSError:
        raise ValuelabError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from None


class _Errand(NamedTuple):
    parcel: Parcel

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_a_worker, (self.parcel, _VERSION)


def _on_a_worker(parcel: Parcel, version: str) -> Any:
    if version != _VERSION:
        raise CannotTravel(f"It has valuelab {_VERSION}.")
    board = _WorkersBoard()
    with _ONE_AT_A_TIME if parcel.in_python else contextlib.nullcontext():
        result = parcel.carry_out(0, board)
    if board.stopped:  # Dask can want a cancelled job after all, and must not be given half a run.
        raise distributed.Reschedule
    return result


class _WorkersBoard(Board):
    """Dask cannot interrupt a job, so the job looks whether it was cancelled, as when its parent is gone."""

    def __init__(self) -> None:
        super().__init__(np.empty(Board.shape(1)))
        worker = distributed.get_worker()
        self._job = worker.state.tasks[worker.get_current_task()]

    @property
    def stopped(self) -> bool:
        if self._job.state == "cancelled":
            self.stop()
        return super().stopped

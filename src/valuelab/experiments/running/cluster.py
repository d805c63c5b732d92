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

from valuelab.errors import ValuelabError, say
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pickling import CannotSend, JobPickler, PickledJob, with_task
from valuelab.experiments.running.pool import Died, Pool, T, Work
from valuelab.experiments.running.progress import Progress
from valuelab.training.run import Run

CONNECT_SECONDS = 5.0

_VERSION = importlib.metadata.version("valuelab")
_JOBS_A_THREAD = 3  # Enough to hide the round trip.
_RECOUNT_SECONDS = 1.0
_NOISY = ("distributed.client", "tornado.application")  # They tell of a lost scheduler in tracebacks.
_ONE_AT_A_TIME = threading.Lock()  # Python environments share their process's folder and generators.


class Cluster(Pool):
    """Its runs report no progress until they are done, so Ctrl-C waits for none of them."""

    def __init__(self, progress: Progress, address: str, most: int | None) -> None:
        super().__init__(progress)
        self._address, self._most, self._pickler = address, most, JobPickler()
        self._client = _connect(address)
        for name in _NOISY:
            log = logging.getLogger(name)
            self.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        self.callback(self._client.close)  # The scheduler then cancels whatever is left.
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = 1, -math.inf

    def room(self, under_way: int) -> int:
        """Workers come and go, so their threads are counted again now and then."""
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._check_connection()
            with contextlib.suppress(OSError):
                before, self._threads = self._threads, sum(self._client.nthreads().values())
                if before and not self._threads:
                    say(f"Waiting for a worker to join {self._address}.")
            self._counted = time.monotonic()
        self.capacity = self._most or _JOBS_A_THREAD * max(1, self._threads)
        return super().room(under_way)

    def submit(self, work: Work[T], job: Job, row: int) -> Future[T | None]:
        self._check_connection()
        try:
            pickled = self._pickler.pickled(work, job._replace(folder=None))
        except CannotSend as reason:
            raise ValuelabError(
                f"This cannot be sent to a cluster. {reason}\nLeave out --scheduler."
            ) from None
        # The scheduler sees only bytes, and so needs no valuelab.
        return self._executor.submit(pickle.loads, pickle.dumps(_RunWhenUnpickled(pickled)))

    def collect(self, future: Future[T | None], work: Work[T], job: Job, row: int) -> T | None:
        try:
            result = with_task(future.result(), job.task)
        except (CancelledError, OSError):
            raise self._lost() from None
        except distributed.KilledWorker:
            raise Died(
                "Every worker that was given one of the runs died: it ran out of memory, or the environment "
                "brought it down. Any finished runs are saved. See the workers' logs."
            ) from None
        except (CannotSend, ImportError) as reason:
            raise ValuelabError(
                f"A worker could not load the job. {reason}\nEach worker needs valuelab {_VERSION}, and the "
                "packages and data files that the environment uses."
            ) from None
        self.progress.mark_done(row)
        if isinstance(result, Run):
            job.save(result)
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


class _RunWhenUnpickled(NamedTuple):
    job: PickledJob

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_a_worker, (self.job, _VERSION)


def _on_a_worker(job: PickledJob, version: str) -> object:
    if version != _VERSION:
        raise CannotSend(f"It has valuelab {_VERSION}.")
    progress = _WorkerProgress()
    with _ONE_AT_A_TIME if job.needs_own_process else contextlib.nullcontext():
        result = job.run(0, progress)
    if progress.stopped:  # Dask can want a cancelled job after all, and must not be given half a run.
        raise distributed.Reschedule
    return result


class _WorkerProgress(Progress):
    """Dask cannot interrupt a job, so the job looks whether it was cancelled, as when its parent is gone."""

    def __init__(self) -> None:
        super().__init__(runs=1)
        worker = distributed.get_worker()
        self._job = worker.state.tasks[worker.get_current_task()]

    @property
    def stopped(self) -> bool:
        if self._job.state == "cancelled":
            self.stop()
        return super().stopped

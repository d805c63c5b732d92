"""Training many runs side by side. Each depends on its seed alone, so where it runs changes nothing."""

import contextlib
from collections.abc import Iterable, Iterator

from valuelab.envs.task import Task
from valuelab.errors import require
from valuelab.experiments.running.pool import Pool, Threads
from valuelab.experiments.running.progress import Progress


@contextlib.contextmanager
def open_pool(
    progress: Progress, tasks: Iterable[Task], workers: int | None, scheduler: str | None = None
) -> Iterator[Pool]:
    """The pool that suits the runs which `progress` has yet to see. Meanwhile, Ctrl-C tells them to stop."""
    pool = _pool_for(progress, tasks, workers, scheduler)
    with progress.stopping_on_ctrl_c(), pool:
        try:
            yield pool
        except BaseException:
            progress.stop()
            raise


def _pool_for(progress: Progress, tasks: Iterable[Task], workers: int | None, scheduler: str | None) -> Pool:
    """Processes and clusters are imported only when they are used, so that a single run starts quickly."""
    runs = progress.runs_left
    if scheduler is not None and runs:
        require("distributed", "A scheduler")
        from valuelab.experiments.running.cluster import Cluster

        return Cluster(progress, scheduler, workers)
    if runs <= 1 or (count := min(runs, workers or _cores())) <= 1:
        return Pool(progress)
    if any(task.needs_own_process for task in tasks):
        from valuelab.experiments.running.processes import Processes

        return Processes(progress, count)
    return Threads(progress, count)


def _cores() -> int:
    """Unlike `os.cpu_count`, this heeds a container's or a batch job's limit."""
    import joblib

    return int(joblib.cpu_count())

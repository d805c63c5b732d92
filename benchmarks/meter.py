"""Time and peak memory, of work in this process, of a command, and of a call in a fresh process."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psutil

import valuelab as vl


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # The peak, of the process and its workers together.
    output: str


@contextlib.contextmanager
def cores(count):
    """Keep this process and its children to so many cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def fastest(work, repeats=3):
    """The fewest seconds that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def steps_per_second(agent, env="forest", repeats=3, **options):
    """The best rate of a few runs, by the `train_seconds` that users see."""
    runs = [vl.train(env, agent, seed=seed, **options) for seed in range(repeats)]
    return max(run.steps / run.train_seconds for run in runs)


def _peak_megabytes(process, finished):
    """Sampled 50 times a second. Listing workers is slow, so that is done less often."""
    peak, samples, family = 0, 0, [process]
    while not finished.wait(0.02):
        samples, resident = samples + 1, 0
        if samples % 25 == 1:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
        for member in family:
            with contextlib.suppress(psutil.Error):  # It may end at any moment.
                resident += member.memory_info().rss
        peak = max(peak, resident)
    return peak / 1e6


def measure(*arguments, folder=None, until=None, **variables):
    """The usage of `python` with these arguments, by default in a scratch folder.

    It runs to its end, or is killed as soon as `until(process)` returns.
    """
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUTF8": "1"} | variables
    line, finished = [sys.executable, *map(str, arguments)], threading.Event()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as sampler:
        start = time.perf_counter()
        process = psutil.Popen(line, cwd=folder or scratch, env=variables, **pipes)
        peak = sampler.submit(_peak_megabytes, process, finished)
        try:
            if until:
                until(process)
                process.kill()
            output, errors = process.communicate()
            seconds = time.perf_counter() - start
        finally:
            finished.set()
            if process.poll() is None:
                process.kill()
    if process.returncode and not until:
        raise RuntimeError(f"{' '.join(line)} failed:\n{output}{errors}")
    return Usage(seconds, peak.result(), output)


def command(line, **options):
    return measure("-m", "valuelab", *line.split(), **options)


_CALLER = """
import time
import valuelab as vl
from valuelab.maze.generate import generate
{warm_up}
start = time.perf_counter()
{code}
print(time.perf_counter() - start)
"""


def call(code, warm_up, **options):
    """The seconds of `code` alone, once `warm_up` has loaded what it needs, and its process's memory."""
    usage = measure("-c", _CALLER.format(code=code, warm_up=warm_up), **options)
    return usage._replace(seconds=float(usage.output.split()[-1]))

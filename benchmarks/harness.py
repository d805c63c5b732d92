"""What the benchmarks share: peers in environments of their own, timing, and the table of results."""

import contextlib
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import valuelab as vl
from valuelab.maze.dynamics import Dynamics

HERE = Path(__file__).parent
PEERS = {
    "jax": "jax==0.10.2 gymnasium==1.4.0 scipy==1.17.1",
    # Later releases of rejax and JAX run this work some seventy times slower.
    "rejax": "rejax==0.1.0 jax==0.4.30 jaxlib==0.4.30 gymnax==0.0.8 flax==0.10.4 optax==0.2.5 chex==0.1.90 "
    "distrax==0.1.5 evosax==0.1.6 numpy==2.0.2 scipy==1.14.1",
    "sb3": "stable-baselines3==2.9.0 torch==2.13.0",
}


def peer_python(name):
    """The interpreter of a peer's environment, installed on first use."""
    folder = HERE / ".peers" / name
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        print(f"Installing {name} in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[name].split()], check=True)
        (folder / "ready").touch()
    return python


def run_peer(environment, script, maze="forest", **options):
    """The number that a script in peers/ prints, given the maze's own tables."""
    maze = vl.load_maze(maze)
    tables = {name: getattr(Dynamics.of(maze), name) for name in Dynamics._fields}
    given = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in tables.items()}
    given |= {"max_steps": maze.rules.max_steps, "options": options}
    command = [peer_python(environment), "-W", "ignore", HERE / "peers" / f"{script}.py"]
    return float(
        subprocess.run(command, input=json.dumps(given), text=True, stdout=subprocess.PIPE, check=True).stdout
    )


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


# A child inherits its parent's peak memory, so a small process stands between us and what is measured.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e6)
"""


def measure(*arguments, folder=None, **environment):
    """The seconds and peak megabytes of `python` with these arguments, run in a scratch folder."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=folder or scratch, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def command(line, **options):
    return measure("-m", "valuelab", *line.split(), **options)


def short(number):
    """Three significant digits, with k or M."""
    size, unit = next(
        ((size, unit) for size, unit in [(1e6, "M"), (1e3, "k")] if number >= 0.9995 * size), (1, "")
    )
    return f"{number / size:.3g}{unit}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ratio(work, ours, peer, theirs, target=None, unit="steps/s"):
    verdict = "" if target is None else f"{target}×{'' if ours / theirs >= target else ', missed'}"
    row(work, f"{short(ours)} {unit}", f"{peer}: {short(theirs)}", f"{short(ours / theirs)}×", verdict)


def bound(work, ours, most, unit):
    row(
        work,
        f"{ours:,.0f} {unit}" if ours >= 100 else f"{ours:.3g} {unit}",
        "",
        "",
        f"under {most:,} {unit}{'' if ours < most else ', missed'}",
    )


def heading(*names):
    print(f"\n{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores\n")
    row(*names)
    row(*["---"] * len(names))

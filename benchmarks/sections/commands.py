"""Every command on a small and a large input, from the command line and through the API."""

import shutil
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import fresh_maze
from meter import call, command, cores, measure
from tables import cost, row

from valuelab.maze.files import to_toml

COLUMNS = "Command", "Input", "Command line", "API"


class Size(NamedTuple):
    side: int  # Of the maze that is trained on.
    solved_side: int  # Of the slippery maze that is solved, checked, graded and played.
    generated_side: int
    seeds: int
    result: str


SMALL, LARGE = Size(10, 10, 10, 2, "figure-3.2"), Size(100, 200, 2000, 10, "all")
SWEEP = 'env = "maze.toml"\nseeds = {}\nfresh_seeds = 4\n[fixed]\nsteps = 1_000_000\n[grid]\n{}\n'


def _jobs(size):
    """For each command: its input in words, its arguments, and the same in Python, where there is a way."""
    maze, solved = f"{size.side}×{size.side}", f"{size.solved_side}×{size.solved_side}, slippery"
    side, seeds, many = size.generated_side, size.seeds, f"{maze}, {2 * size.seeds} runs"
    return {
        "train": (maze, "q-learning maze.toml --out new", "vl.train('maze.toml', out='new')"),
        "compare": (
            many,
            f"maze.toml --agents q-learning sarsa --seeds {seeds} --steps 5000000 --out new",
            f"vl.compare('maze.toml', ['q-learning', 'sarsa'], seeds={seeds}, steps=5_000_000, out='new')",
        ),
        "resume": (
            f"{maze}, one run",
            "stopped --checkpoint-seconds 3",
            "vl.resume('stopped', checkpoint_seconds=3)",
        ),
        "sweep": (
            f"{maze}, {4 * seeds + 4} runs",
            "sweep.toml --out new",
            "vl.sweep('sweep.toml', out='new')",
        ),
        "report": (many, "many --out new", "vl.gather('many').report('new')"),
        "export": (maze, "one --format numpy", "vl.load('one').export('numpy')"),
        "watch": (f"{maze}, to a GIF", "one --gif new.gif", None),
        "solve": (solved, "slippery.toml", "vl.solve('slippery.toml')"),
        "check": (solved, "slippery.toml", "vl.check('slippery.toml')"),
        "grade": (
            solved,
            "slippery.toml policy.npy",
            "vl.review('slippery.toml', 'policy.npy').plot_policy().savefig('new.png')",
        ),
        "generate": (f"{side}×{side}", f"--size {side} --out new.toml", f"generate({side})"),
        "reproduce": (f"`{size.result}`", size.result, None),
    }


def _prepare(size, folder):
    folder.mkdir()
    grid, shape = "learning_rate = [0.3, 1]\ndither = [0.1, 0.2]", (size.solved_side, size.solved_side)
    (folder / "maze.toml").write_text(to_toml(fresh_maze(size.side)), "utf-8")
    (folder / "slippery.toml").write_text(to_toml(fresh_maze(size.solved_side, slip=0.1)), "utf-8")
    (folder / "sweep.toml").write_text(SWEEP.format(size.seeds, grid), "utf-8")
    np.save(folder / "policy.npy", np.random.default_rng(0).choice([1, 3], shape))
    command("train q-learning maze.toml --no-plots --out one", folder=folder)
    brief = f"--agents q-learning sarsa --seeds {size.seeds} --steps 1000000"
    command(f"compare maze.toml {brief} --no-plots --out many", folder=folder)

    def has_checkpoint(process):
        while not any(folder.glob("stopped/**/checkpoint*.safetensors")):
            if process.poll() is not None:
                raise RuntimeError("The run that was to be resumed ended with no checkpoint.")
            time.sleep(0.01)

    line = "train q-learning maze.toml --checkpoint-seconds 0.05 --out stopped"
    command(line, folder=folder, until=has_checkpoint)


def _rows(name, inputs):
    """Each measurement gets a copy of its inputs. Any compiling is done by a warm-up, which goes first."""
    *_, small_code = _jobs(SMALL)[name]
    for size, folder in inputs.items():
        words, line, code = _jobs(size)[name]
        with tempfile.TemporaryDirectory() as scratch:
            warm, api, shell = (
                shutil.copytree(source, Path(scratch, copy))
                for source, copy in [(inputs[SMALL], "warm"), (folder, "api"), (folder, "shell")]
            )
            if code:
                warm_up = f"import os\n{small_code}\nos.chdir({str(api)!r})"
                through_api = cost(call(code, warm_up, folder=warm))
            else:
                through_api = "–"
                command(f"{name} {line}", folder=api)
            row(f"`{name}`", words, cost(command(f"{name} {line}", folder=shell)), through_api)


# The window is closed the first time that it asks for events, which is just after its first frame.
_PLAY = """
import pygame, runpy
pygame.event.get = lambda: [pygame.event.Event(pygame.QUIT)]
runpy.run_module("valuelab", run_name="__main__")
"""


def _serves_its_page(studio):
    address = studio.stdout.readline().split()[-1]
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60).close()


def _start_up(inputs):
    for size, folder in inputs.items():
        usage = measure("-c", _PLAY, "play", "slippery.toml", folder=folder, SDL_VIDEODRIVER="dummy")
        row("`play`, to its first frame", _jobs(size)["solve"][0], cost(usage), "–")
    usage = command("studio --port 0 --no-browser", until=_serves_its_page)
    row("`studio`, to its page", "", cost(usage), "–")
    for line in ("--help", "train --help"):
        row(f"`{line}`", "", cost(min(command(line) for _ in range(2))), "–")


@cores(2)
def commands():
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {SMALL: Path(scratch, "small"), LARGE: Path(scratch, "large")}
        for size, folder in inputs.items():
            _prepare(size, folder)
        for name in _jobs(SMALL):
            _rows(name, inputs)
        _start_up(inputs)

"""Time and memory at ten times the cells, episodes, seeds and replay, through the API."""

import math
import tempfile
from pathlib import Path

import numpy as np
from harness import fresh_maze
from meter import call, cores
from tables import cost, row, verdict

from valuelab.maze.files import to_toml

COLUMNS = "Work", "1×", "10×", "Growth in time", "Target"
MOST_TIME = 12  # Ten times, and a fifth for noise.
SPARE_MEGABYTES = 50

TINY_CELLS, CELLS = 100, 10_000
CLASSIC = "vl.QLearning.classic()"
REPLAY = "vl.train('forest', vl.DQN(replay_size={n}, steps={n}), out='run-{n}', plots=False)"

# Work, its code for a size n, a size to warm up on, the usual size, and how many times its memory may grow.
WORKS = [
    ("cells: solving", "vl.solve('{n}.toml')", TINY_CELLS, CELLS, 10),
    ("cells: checking", "vl.check('{n}.toml')", TINY_CELLS, CELLS, 10),
    ("cells: grading", "vl.grade('{n}.toml', '{n}.npy')", TINY_CELLS, CELLS, 10),
    (
        "cells: 5M steps, saved and drawn",
        "vl.train('{n}.toml', steps=5_000_000, out='run-{n}')",
        TINY_CELLS,
        CELLS,
        10,
    ),
    ("cells: generating", "generate(round({n} ** 0.5))", TINY_CELLS, 250_000, 10),
    ("episodes of classic Q-learning", f"vl.train('forest', {CLASSIC}, episodes={{n}})", 1000, 500_000, 1),
    ("episodes of classic DQN", "vl.train('forest', vl.DQN.classic(), episodes={n})", 100, 10_000, 1),
    ("seeds, with a report", f"vl.compare('forest', [{CLASSIC}], seeds={{n}}, out='seeds-{{n}}')", 2, 50, 10),
    ("transitions of replay, filled once", REPLAY, 5000, 100_000, 10),
]


def _write_maze(cells, folder):
    side = round(math.sqrt(cells))
    Path(folder, f"{cells}.toml").write_text(to_toml(fresh_maze(side, badges=1, slip=0.1)), "utf-8")
    np.save(Path(folder, f"{cells}.npy"), np.random.default_rng(0).choice([1, 3], (side, side)))


@cores(2)
def scaling():
    with tempfile.TemporaryDirectory() as folder:
        for cells in (TINY_CELLS, CELLS, 10 * CELLS):
            _write_maze(cells, folder)
        for work, code, tiny, usual, growth in WORKS:
            warm_up = code.format(n=tiny)
            call("", warm_up, folder=folder)  # Compiling takes memory too.
            idle, one, ten = (
                call(timed, warm_up, folder=folder)
                for timed in ("", code.format(n=usual), code.format(n=10 * usual))
            )
            most = idle.megabytes + growth * max(one.megabytes - idle.megabytes, 0) + SPARE_MEGABYTES
            stretch = ten.seconds / one.seconds
            targets = (
                verdict(f"{MOST_TIME}×", stretch <= MOST_TIME),
                verdict(f"{most:,.0f} MB", ten.megabytes <= most),
            )
            row(f"{usual:,} {work}", cost(one), cost(ten), f"{stretch:.1f}×", "; ".join(targets))

"""What every peer is given: a maze as tables, from the layout on standard input, and a way to report."""

import json
import os
import sys
import time

import numpy as np

# On one core, XLA's thread pool only halves its speed. JAX reads this when it first computes.
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

_given = json.load(sys.stdin)
OPTIONS = _given["options"]
STEP_REWARD, MAX_STEPS, _PRIZES = -0.05, 1000, {"B": 2, "H": -5, "G": 50}  # The default rules.

_grid = np.array([list(line) for line in _given["layout"].split()])
_letters, _cells = _grid.ravel(), np.arange(_grid.size)
COLS, START, ENDS = _grid.shape[1], int(np.argmax(_letters == "S")), np.isin(_letters, ["H", "G"])
BADGE_BIT = (_letters == "B") * 2 ** np.cumsum(_letters == "B") // 2

_open = np.pad(np.where(_letters == "#", -1, _cells).reshape(_grid.shape), 1, constant_values=-1)
_beside = np.dstack([_open[:-2, 1:-1], _open[2:, 1:-1], _open[1:-1, :-2], _open[1:-1, 2:]]).reshape(-1, 4)
NEIGHBOUR = np.where(_beside < 0, _cells[:, None], _beside)  # [cell, action], as is REWARD.
REWARD = STEP_REWARD + np.array([_PRIZES.get(letter, 0) for letter in _letters])[NEIGHBOUR] * (_beside >= 0)


def report(train, repeats=3):
    """Print the best steps a second of a few calls of `train`, which returns how many steps it took."""
    rates = []
    for _ in range(repeats):
        start = time.perf_counter()
        rates.append(train() / (time.perf_counter() - start))
    print(max(rates))

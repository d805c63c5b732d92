"""What every peer is given: the maze as tables on standard input, and a way to report its speed."""

import json
import os
import sys
import time

import numpy as np

# On one core, XLA's thread pool only halves its speed. JAX reads this when it first computes.
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

_given = json.load(sys.stdin)
OPTIONS = _given["options"]
COLS, START = _given["cols"], _given["starts"][0]
NEIGHBOUR, REWARD = (np.reshape(_given[name], (-1, 4)) for name in ("neighbour", "reward"))
BADGE_BIT, ENDS = np.array(_given["badge_bit"]), np.array(_given["ends"])
STEP_REWARD, MAX_STEPS = _given["step_reward"], _given["max_steps"]


def report(train, repeats=3):
    """Print the best steps a second of a few calls of `train`, which returns how many steps it took."""
    rates = []
    for _ in range(repeats):
        start = time.perf_counter()
        rates.append(train() / (time.perf_counter() - start))
    print(max(rates))

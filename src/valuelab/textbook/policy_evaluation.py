import numpy as np

import valuelab as vl
from valuelab.textbook.result import Board, Replication, top_row

TITLE = "Figure 4.1: iterative policy evaluation on the 4×4 gridworld"
ENV = "gridworld-4x4"


def run() -> Replication:
    stages = {f"k = {k}": vl.evaluate(ENV, "random", gamma=1, sweeps=k) for k in (0, 1, 2, 3, 10)}
    stages["k = ∞"] = limit = vl.evaluate(ENV, "random", gamma=1)
    return Replication(
        "Each action has chance 1/4, each step costs 1, and γ is 1. k counts the sweeps.",
        top_row(np.nan_to_num(limit.v), published=[0, -14, -20, -22]),  # A goal is worth 0.
        [
            [Board(f"Values at {stage}", ENV, values.v) for stage, values in stages.items()],
            [Board(f"Greedy at {stage}", ENV, action_values=values.q) for stage, values in stages.items()],
        ],
    )

"""Value iteration over SciPy sparse matrices, to 1e-6, on a slippery maze with no badges."""

import numpy as np
from scipy import sparse
from workload import ENDS, NEIGHBOUR, OPTIONS, REWARD, START, report

cells, gamma, slip = len(ENDS), OPTIONS["gamma"], OPTIONS["slip"]
goes = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 0, 0], [1, 1, 0, 0]]) * slip / 2 + np.eye(4) * (1 - slip)
moves = [sparse.csr_array((~ENDS[to] * 1.0, (np.arange(cells), to)), (cells, cells)) for to in NEIGHBOUR.T]
transitions = sparse.vstack(
    [sum(chance * move for chance, move in zip(row, moves, strict=True)) for row in goes]
)
transitions.eliminate_zeros()
rewards = (goes @ REWARD.T).ravel()


def solve():
    values, change = np.zeros(cells), np.inf
    while change * gamma / (1 - gamma) > 1e-6:
        updated = (rewards + gamma * (transitions @ values)).reshape(4, cells).max(axis=0)
        values, change = updated, abs(updated - values).max()
    assert abs(values[START] - OPTIONS["answer"]) < 2e-6, "The two solvers disagree."
    return 1


report(solve)

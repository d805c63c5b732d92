"""Small sweep files, and their tables read back."""

import csv

GRID = """
env = "S..B\\n.#H.\\n...G"
seeds = 4
fresh_seeds = 3

[fixed]
exploration = "epsilon-greedy"

[grid]
learning_rate = [0.01, 0.5]
steps = [30, 3000]
"""

SEARCH = """
env = "S..B\\n.#H.\\n...G"
seeds = 2
fresh_seeds = 2
trials = 15

[search]
learning_rate = { low = 0.001, high = 1, log = true }
steps = { low = 20, high = 400 }
exploration = ["softmax", "epsilon-greedy"]
"""

TWO_AGENTS = """
env = "S..B\\n.#H.\\n...G"
agent = ["q-learning", "dyna-q"]
seeds = 2
fresh_seeds = 1

[grid]
steps = [30, 300]
planning_steps = [1, 5]
"""


def table(folder):
    """Each run's row, without what differs from one time to the next."""
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row | {"train_seconds": None, "path": None} for row in csv.DictReader(file)]

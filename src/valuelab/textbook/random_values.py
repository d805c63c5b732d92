import valuelab as vl
from valuelab.textbook.result import Board, Replication, top_row

TITLE = "Figure 3.2: a random policy on the 5×5 gridworld"


def run() -> Replication:
    values = vl.evaluate("gridworld-5x5", "random", gamma=0.9)
    return Replication(
        "Each action has chance 1/4, and γ is 0.9. Any move from (0, 1) pays 10 and jumps to (4, 1); "
        "any from (0, 3) pays 5 and jumps to (2, 3).",
        top_row(values.v, published=[3.3, 8.8, 4.4, 5.3, 1.5]),
        [[Board("State values", "gridworld-5x5", values.v)]],
    )

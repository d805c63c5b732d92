import valuelab as vl
from valuelab.textbook.result import Board, Replication, top_row

TITLE = "Figure 3.5: the optimal values and policy of the 5×5 gridworld"


def run() -> Replication:
    values = vl.evaluate("gridworld-5x5", "optimal", gamma=0.9)
    heat = Board("Optimal values", "gridworld-5x5", values.v)
    arrows = Board("Every optimal action", "gridworld-5x5", action_values=values.q)
    return Replication(
        "The gridworld is that of Figure 3.2, and γ is 0.9.",
        top_row(values.v, published=[22.0, 24.4, 22.0, 19.4, 17.5]),
        [[heat, arrows]],
    )

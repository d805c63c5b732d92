import numpy as np

import valuelab as vl
from valuelab.textbook.result import AS_IN_THE_BOOK, Board, Chart, Claim, Replication

TITLE = "Example 6.5: SARSA on the windy gridworld"
ENV = "windy-gridworld"
SEEDS = 200


def run(seed: int = 0, seeds: int = SEEDS) -> Replication:
    # So many episodes take at least 8,000 steps, however well they go.
    sarsa = vl.Sarsa(gamma=1, learning_rate=0.5, episodes=540, **AS_IN_THE_BOOK)
    lengths = vl.record_episodes(ENV, sarsa, seed=seed, seeds=seeds).lengths
    steps = np.arange(0, 8001, 50)
    finished = np.array([np.searchsorted(ends, steps, side="right") for ends in lengths.cumsum(axis=1)])

    optimum = vl.review(ENV, vl.evaluate(ENV, "optimal", gamma=1).q, gamma=1).policy_map
    assert optimum
    (route,) = optimum.routes
    chart = Chart("Episodes finished", "steps", steps, {"SARSA": finished}, limits=(0, 180))
    board = Board(
        "The grid, with the upward wind under each column",
        ENV,
        routes={"optimal": route.cells},
        under_columns="0001112210",
    )
    return Replication(
        f"ε is 0.1, α is 0.5 and γ is 1, over {seeds:,} seeds.",
        [
            Claim("steps on the optimal route", len(route.actions), published=15),
            Claim("SARSA's best episode, beside that minimum", float(np.median(lengths.min(axis=1))), 15),
        ],
        [[chart, board]],
    )

import numpy as np

import valuelab as vl
from valuelab.arrays import Ints
from valuelab.textbook.result import AS_IN_THE_BOOK, Board, Chart, Claim, Replication

TITLE = "Figure 8.2: planning speeds up learning in the Dyna maze"
ENV = "dyna-maze"
SEEDS = 500


def run(seed: int = 0, seeds: int = SEEDS) -> Replication:
    optimum = vl.review(ENV, vl.evaluate(ENV, "optimal", gamma=0.95).q, gamma=0.95).policy_map
    assert optimum
    (route,) = optimum.routes
    shortest = len(route.actions)

    def episodes_to_learn(lengths: Ints) -> int:
        """The first episode whose mean length is under twice the shortest: on a plot, where it goes flat."""
        return 1 + int(np.argmax([*(lengths.mean(axis=0) < 2 * shortest), True]))

    lines, claims = {}, [Claim("fewest steps, counted on the book's maze", shortest, published=14)]
    for planning, published in ((0, 25), (5, 5), (50, 3)):
        agent = vl.DynaQ(
            gamma=0.95, learning_rate=0.1, planning_steps=planning, episodes=50, **AS_IN_THE_BOOK
        )
        lengths = vl.record_episodes(ENV, agent, seed=seed, seeds=seeds).lengths
        name = f"{planning} planning steps"
        lines[name] = lengths[:, 1:]  # The first episode is a random walk for them all.
        claims.append(Claim.about(f"{name}: episodes to learn", lengths, published, episodes_to_learn))

    chart = Chart("Steps an episode", "episodes", np.arange(2, 51), lines, limits=(0, 800))
    board = Board("The maze", ENV, routes={"optimal": route.cells})
    return Replication(f"ε and α are 0.1 and γ is 0.95, over {seeds:,} seeds.", claims, [[chart, board]])

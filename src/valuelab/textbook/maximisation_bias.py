import numpy as np

import valuelab as vl
from valuelab.textbook.result import AS_IN_THE_BOOK, Chart, Claim, Replication

TITLE = "Figure 6.5: maximisation bias, and its cure"
SEEDS = 10_000
LEFT = 0


def run(seed: int = 0, seeds: int = SEEDS) -> Replication:
    left, claims = {}, []
    for name, method, published in (
        ("Q-learning", vl.QLearning, 13),
        ("Double Q-learning", vl.DoubleQLearning, 7),
    ):
        agent = method(gamma=1, learning_rate=0.1, episodes=300, **AS_IN_THE_BOOK)
        episodes = vl.record_episodes("maximisation-bias", agent, seed=seed, seeds=seeds)
        left[name] = 100.0 * (episodes.first_actions == LEFT)
        claims.append(Claim.about(f"{name}: % left at episode 300", left[name][:, -1], published))

    level = "best at this ε", 5
    chart = Chart("% of seeds that go left", "episodes", np.arange(1, 301), left, (0, 100), level)
    return Replication(
        f"Left leads to ten actions that each pay N(−0.1, 1), and right pays 0. ε and α are 0.1 and γ is 1, "
        f"over {seeds:,} seeds.",
        claims,
        [[chart]],
    )

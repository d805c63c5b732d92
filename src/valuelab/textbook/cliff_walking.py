import numpy as np

import valuelab as vl
from valuelab.textbook.result import AS_IN_THE_BOOK, Board, Chart, Claim, Replication

TITLE = "Example 6.6: SARSA and Q-learning on the cliff"
ENV = "cliff-walking"
SEEDS = 1000


def run(seed: int = 0, seeds: int = SEEDS) -> Replication:
    returns, routes, claims = {}, {}, []
    for name, method, published in (("SARSA", vl.Sarsa, -25), ("Q-learning", vl.QLearning, -50)):
        agent = method(gamma=1, learning_rate=0.5, episodes=500, **AS_IN_THE_BOOK)
        returns[name] = vl.record_episodes(ENV, agent, seed=seed, seeds=seeds).returns
        routes[name] = vl.train(ENV, agent, seed=seed).policy_map().routes[0].cells
        late = returns[name][:, 400:].mean(axis=1)
        claims.append(Claim.about(f"{name}: return in episodes 401 to 500", late, published))

    chart = Chart("Return while learning", "episodes", np.arange(1, 501), returns, limits=(-100, 0))
    board = Board(f"The greedy routes that seed {seed} learned", ENV, routes=routes)
    return Replication(f"ε is 0.1, α is 0.5 and γ is 1, over {seeds:,} seeds.", claims, [[chart, board]])

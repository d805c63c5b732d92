"""What random actions earn: the one yardstick that every environment has."""

import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.indexer import Indexer
from valuelab.envs.task import Task


def random_returns(task: Task, steps: int) -> Floats:
    """The returns of whole episodes, begun until so many steps have been taken."""
    rng, spaces, returns = np.random.default_rng(0), task.spaces, list[float]()
    with task.hosting():
        env = task.simulator(rng, Indexer.of(spaces), needs_numbers=False)
        while steps > 0:
            env.reset()
            returns.append(0.0)
            for _ in range(spaces.max_steps):
                allowed = env.observe().allowed
                actions = np.arange(spaces.actions) if allowed is None else np.flatnonzero(allowed)
                reward, terminated, truncated = env.step(int(actions[rng.integers(len(actions))]))
                returns[-1], steps = returns[-1] + reward, steps - 1
                if terminated or truncated:
                    break
    return np.array(returns)

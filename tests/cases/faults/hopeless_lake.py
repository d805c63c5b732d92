"""A slippery lake whose only route is a ledge between holes: 20 steps, each with a likely fall.

Right: a finding that even the best policy almost never arrives (best chance 6e-9).
Got: "Nothing wrong was found"; train says 1/1 optimal, success 0%, and no more.
    valuelab check hopeless_lake.py:make
    valuelab train q-learning hopeless_lake.py:make --steps 50000 --jobs 1
"""

import gymnasium as gym


def make():
    return gym.make("FrozenLake-v1", desc=["H" * 21, "S" + "F" * 19 + "G", "H" * 21])

"""A grid world with a bug that raises no error. From this folder:

valuelab check treasure_hunt.py:TreasureHunt
valuelab compare treasure_hunt.py:TreasureHunt --env-arg show_key=true --seeds 2
"""

import gymnasium as gym
import numpy as np

SIZE, KEY, CHEST, PITS = 6, (0, 5), (5, 5), {(1, 4), (2, 1), (3, 3), (4, 1)}
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


class TreasureHunt(gym.Env):
    """The chest pays 10 with the key and 1 without. Unless `show_key`, the agent cannot see which."""

    metadata = {"render_modes": ["ansi"], "render_fps": 3}  # noqa: RUF012

    def __init__(self, show_key=False, render_mode=None):
        self.show_key, self.render_mode = show_key, render_mode
        self.action_space = gym.spaces.Discrete(len(MOVES))
        self.observation_space = gym.spaces.MultiDiscrete([SIZE, SIZE, 2] if show_key else [SIZE, SIZE])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.has_key, self.steps = (0, 0), False, 0
        return self.observation(), {}

    def step(self, action):
        self.cell = tuple(
            min(max(at + by, 0), SIZE - 1) for at, by in zip(self.cell, MOVES[action], strict=True)
        )
        self.has_key |= self.cell == KEY
        self.steps += 1
        prize = (10 if self.has_key else 1) if self.cell == CHEST else -5 if self.cell in PITS else 0
        return self.observation(), prize - 0.1, prize != 0, self.steps >= 100, {}

    def observation(self):
        return np.array([*self.cell, self.has_key] if self.show_key else self.cell)

    def render(self):
        marks = dict.fromkeys(PITS, "O") | {KEY: "." if self.has_key else "k", CHEST: "$", self.cell: "@"}
        return "\n".join(" ".join(marks.get((row, col), ".") for col in range(SIZE)) for row in range(SIZE))

"""A 4x4 room. Start and exit are drawn anew at each reset; the exit is not in the observation.

Right: a `hidden-state` finding (a cell already visited is never the exit; a new one is, 1 time
in 16 or more), and no optimum. Got: "Nothing wrong was found", with no caveat.
With a fixed start in a 3x3 room the finding does appear.
    valuelab check hidden_goal.py
    valuelab solve hidden_goal.py                       # claims an optimal return of -0.674
    valuelab grade hidden_goal.py hidden_goal_tour.csv  # claims -2.17, gap 1.068

The table tours all 16 cells, so its true return is 1 - 0.1 * 7.5 = 0.25 (0.246 over 10,000 episodes).
"""

import gymnasium as gym


class HiddenExit(gym.Env):
    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.Discrete(16)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.exit = (int(n) for n in self.np_random.integers(16, size=2))
        self.clock = 0
        return self.cell, {}

    def step(self, action):
        row, col = divmod(self.cell, 4)
        down, right = [(-1, 0), (1, 0), (0, -1), (0, 1)][action]
        self.cell = 4 * min(max(row + down, 0), 3) + min(max(col + right, 0), 3)
        self.clock += 1
        out = self.cell == self.exit
        return self.cell, 1.0 if out else -0.1, out, self.clock >= 200, {}

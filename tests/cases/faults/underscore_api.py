"""The oldest Gym style: _reset and _step, with a leading underscore.

Right: run it (optimal return 1), or say to rename _reset and _step.
Got: "reset() returned nothing", though the file has no reset().
    valuelab check underscore_api.py
"""

import gym


class Lever(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Discrete(1)

    def _reset(self):
        return 0

    def _step(self, action):
        return 0, float(action), True, {}

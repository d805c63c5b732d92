"""An environment that trains at compiled speed: valuelab train examples/rover.py:Rover"""

from gymnasium.spaces import Discrete, MultiDiscrete

import valuelab as vl


@vl.compiled
class Rover(vl.Env):
    """Cross a plain on one battery. Resting charges it, driving drains it, and a sprint may skid."""

    length: int = 20
    skid: float = 0.3
    max_steps = 100

    def setup(self):
        self.observation_space = MultiDiscrete([self.length + 1, 6])  # Where it is, and its charge.
        self.action_space = Discrete(3)  # Rest, drive or sprint.

    def start(self, rng):
        return 0, 5

    def transition(self, state, action, rng):
        place, charge = state
        if action == 0:
            charge = min(charge + 3, 5)
        elif charge >= action:
            skids = action == 2 and rng.random() < self.skid
            place, charge = min(place + (0 if skids else 2 * action - 1), self.length), charge - action
        return (place, charge), -1.0, place == self.length

    def is_goal(self, state):
        return state[0] == self.length

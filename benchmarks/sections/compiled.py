"""The classics' twins beside Gymnasium's own, and a `vl.Env` beside the same rules as a Gymnasium class."""

import functools

import gymnasium as gym
import numpy as np
from harness import HERE
from meter import cores, fastest, steps_per_second
from sections.targets import stepping_rate
from tables import ratio

import valuelab as vl
from valuelab.envs.compiled.classics import TWINS
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import open_task
from valuelab.jit import hot_kernel

ROVER = f"{HERE.parent / 'examples' / 'rover.py'}:Rover"


class GymnasiumRover(gym.Env):
    observation_space, action_space = gym.spaces.MultiDiscrete([21, 6]), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.charge = 0, 5
        return np.array([self.place, self.charge]), {}

    def step(self, action):
        if action == 0:
            self.charge = min(self.charge + 3, 5)
        elif self.charge >= action:
            skids = action == 2 and self.np_random.random() < 0.3
            self.place = min(self.place + (0 if skids else 2 * action - 1), 20)
            self.charge -= action
        has_arrived = self.place == 20
        return np.array([self.place, self.charge]), -1.0, has_arrived, False, {"is_success": has_arrived}


@hot_kernel
def _drive_twin(env, actions, max_steps):
    steps = max_steps
    for action in actions:
        if steps == max_steps:
            env.reset()
            steps = 0
        _, terminated, _ = env.step(action)
        steps = max_steps if terminated else steps + 1


@cores(1)
def twins():
    """Random actions, with resets. Gymnasium's is as `gym.make` returns it."""
    for name in list(TWINS)[1:]:
        real = gym.make(name)
        task = open_task(
            name, {} if isinstance(real.action_space, gym.spaces.Discrete) else {"action_bins": 5}
        )
        rng, limit = np.random.default_rng(0), task.spaces.max_steps
        twin = task.training_simulator(rng, Indexer.of(task.spaces).without_rows(), True)
        actions = rng.integers(task.spaces.actions, size=1_000_000)
        own = [task.spaces.action_set.own(action) for action in actions[:10_000]]
        ours = len(actions) / fastest(functools.partial(_drive_twin, twin, actions, limit))
        ratio(f"Stepping {name}", ours, "Gymnasium", stepping_rate(real, own), 100)


@cores(1)
def own_env():
    """The Gymnasium class is hardly explored, since only its training is timed."""
    rover, hosted = open_task(ROVER), open_task(gym.wrappers.TimeLimit(GymnasiumRover(), 100), seconds=0)
    for label, agent in [("Classic", vl.QLearning.classic()), ("Default", vl.QLearning())]:
        ours = steps_per_second(agent.replace(steps=10_000_000), rover)
        theirs = steps_per_second(agent.replace(steps=200_000), hosted, repeats=2)
        ratio(f"{label} Q-learning on a `vl.Env`", ours, "as a Gymnasium class", theirs, 100)

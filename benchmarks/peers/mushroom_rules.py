"""A tabular or linear rule in MushroomRL. Its Q(λ) never cuts traces, and its linear ones accumulate."""

import numpy as np
from mushroom_rl.algorithms import value
from mushroom_rl.approximators.parametric import LinearApproximator
from mushroom_rl.core import Core, Environment, MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.tiles import Tiles
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.parameters import Parameter
from mushroom_rl.utils.spaces import Box, Discrete
from workload import MAX_STEPS, OPTIONS, report
from worlds import Maze, make_world

TABULAR = {
    "q-learning": value.QLearning,
    "double-q-learning": value.DoubleQLearning,
    "sarsa": value.SARSA,
    "expected-sarsa": value.ExpectedSARSA,
    "sarsa-lambda": value.SARSALambda,
    "q-lambda": value.QLambda,
}


class Adapter(Environment):
    def __init__(self, world):
        self.world, is_maze = world, isinstance(world, Maze)
        states, horizon = (
            (Discrete(world.states), MAX_STEPS) if is_maze else (Box(world.low, world.high), 200)
        )
        super().__init__(MDPInfo(states, Discrete(world.actions), OPTIONS["gamma"], horizon))

    def reset(self, state=None):
        return np.array(self.world.reset(), ndmin=1)

    def step(self, action):
        state, reward, terminated, _ = self.world.step(action.item())
        return np.array(state, ndmin=1), reward, terminated, {}


def linear_sarsa(world, info, policy):
    tilings = OPTIONS["tilings"]
    if isinstance(world, Maze):
        tiles = Tiles([0, world.states], world.states)
    else:
        tiles = Tiles.generate(tilings, [OPTIONS["tiles"] + 1] * len(world.low), world.low, world.high)
    features, step_size = Features(tilings=tiles), Parameter(OPTIONS["learning_rate"] / tilings)
    shape = {"input_shape": (features.size,), "output_shape": (world.actions,), "n_actions": world.actions}
    return value.SARSALambdaContinuous(
        info, policy, LinearApproximator, step_size, OPTIONS["trace_decay"], features, shape
    )


def train():
    np.random.seed(0)  # noqa: NPY002 (MushroomRL draws from the global generator.)
    env, policy = Adapter(world := make_world()), EpsGreedy(Parameter(OPTIONS["epsilon_end"]))
    if OPTIONS["rule"] == "linear-sarsa":
        agent = linear_sarsa(world, env.info, policy)
    else:
        traces = [OPTIONS["trace_decay"]] if "trace_decay" in OPTIONS else []
        agent = TABULAR[OPTIONS["rule"]](env.info, policy, Parameter(OPTIONS["learning_rate"]), *traces)
    Core(agent, env).learn(n_steps=OPTIONS["steps"], n_steps_per_fit=1, quiet=True)
    assert world.has_learned(), "It should have found the goal."
    return OPTIONS["steps"]


report(train, repeats=1)

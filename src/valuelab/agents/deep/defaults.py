"""DQN's defaults, which depend on the spaces alone."""

import math
from typing import Any

import numpy as np

from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.replay import Replay
from valuelab.envs.spaces import Spaces

_MAX_DISCRETE_WIDTH = 64  # More whole numbers than this are a picture.
_SMALL = 100  # The one-hot inputs of a 10×10 maze.
_REPLAY_BYTES = 2**29


def defaults_for(spaces: Spaces) -> dict[str, Any]:
    encoder = Encoder.of(spaces, "auto")
    is_discrete = spaces.counted.all() and spaces.width <= _MAX_DISCRETE_WIDTH
    chosen = _discrete(encoder, spaces) if is_discrete else _continuous()
    fitting = max(1, _REPLAY_BYTES // Replay.bytes_each(encoder.width, spaces.actions))
    return chosen | {"replay_size": min(chosen["replay_size"], fitting)}


def _discrete(encoder: Encoder, spaces: Spaces) -> dict[str, Any]:
    """Values must be right to a fraction of a percent, and the rare step that pays must be replayed.

    Adam visits every one-hot weight at each update, so a larger problem takes fewer, larger batches.
    """
    states = math.prod(np.diff(encoder.first_category).tolist())
    size = min(max(states / _SMALL, 1), 16)
    stride = int(np.clip((encoder.categories / _SMALL) ** 0.6, 1, 16))
    return {
        "steps": int(250_000 * (min(size, 2) if spaces.slow_steps else size)),
        # A greedy policy that goes round in circles would otherwise use up the steps.
        "max_episode_steps": None if spaces.slow_steps else min(max(200, 2 * states), spaces.max_steps),
        "exploration": "curious",
        "epsilon_start": 0.5,
        "epsilon_end": 0.2,
        "epsilon_span": 0.8,
        "trials": 50,
        "hidden": (64,),
        "learning_rate": round(0.0015 / size**0.6, 5),
        "replay_size": int(100_000 * size),
        "batch_size": 32 * stride,
        "train_every": 4 * stride,
        "target_every": 1000 * stride,
        "n_step": 1,  # An expedition's later steps say nothing about the greedy policy.
        "cap_values": True,
        "dueling": False,
        "prioritised": True,
    }


def _continuous() -> dict[str, Any]:
    return {
        "steps": 500_000,
        "exploration": "epsilon-greedy",
        "epsilon_start": 1.0,
        "epsilon_end": 0.02,
        "epsilon_span": 0.05,
        "trials": 30,
        "hidden": (64, 64),
        "learning_rate": 0.001,
        "replay_size": 100_000,
        "batch_size": 64,
        "train_every": 4,
        "target_every": 500,
        "n_step": 3,
        "cap_values": False,
        "dueling": True,
        "prioritised": False,
    }

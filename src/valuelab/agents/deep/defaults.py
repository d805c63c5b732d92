"""DQN's defaults, which depend on the spaces alone."""

from typing import Any

from valuelab.envs.spaces import Spaces


def defaults_for(spaces: Spaces, rows: int) -> dict[str, Any]:
    return {
        "steps": 250_000,
        "exploration": "curious",
        "hidden": (32, 32),
        "learning_rate": 0.002,
        "learning_rate_fall": 0.9,
        "replay_size": 100_000,
        "batch_size": 32,
        "warmup_steps": 1000,
        "train_every": 4,
        "target_every": 500,
        "n_step": 1,
        "double": True,
        "dueling": False,
        "trials": 50,
        "prioritised": True,
        "max_episode_steps": None if spaces.in_python else max(200, 2 * int((spaces.high[:2] + 1).prod())),
    }

"""DQN's settings, and the learner that they build."""

from typing import Any, ClassVar, Literal

import numpy as np

from valuelab.agents.base import MAX_BUDGET, Agent
from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.mlp import MLP
from valuelab.agents.deep.replay import Replay, Uniform
from valuelab.agents.deep.update import Batch, DeepQLearner, Recipe
from valuelab.envs.spaces import Spaces
from valuelab.settings import setting
from valuelab.state import Arrays


class DQN(Agent):
    """Q-learning with a neural network, trained on replayed steps against a trailing copy of itself."""

    name = "dqn"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "classic": {
            "gamma": 0.9,
            "episodes": 10_000,
            "max_episode_steps": 1000,
            "observe": "position",
            "encoding": "raw",
            "hidden": (16, 16),
            "learning_rate": 0.001,
            "reward_scale": 1.0,
            "exploration": "epsilon-greedy",
            "epsilon_start": 1.0,
            "epsilon_end": 0.01,
            "epsilon_decay": 0.9999,
            "epsilon_per": "step",
            "replay_size": 50_000,
            "batch_size": 16,
            "warmup_steps": 1000,
            "train_every": 1,
            "target_every": 500,
            "target_share": 1.0,
            "n_step": 1,
            "max_gradient_norm": 0.0,
            "trials": 0,
        }
    }

    exploration: Literal["epsilon-greedy", "softmax", "curious"] = "curious"
    hidden: tuple[int, ...] = setting((32, 32), "The width of each hidden layer.", low=1, high=8192)
    encoding: Literal["auto", "raw"] = setting(
        "auto", "Scale and one-hot the inputs, or leave them as they are."
    )
    learning_rate: float = setting(0.001, "Adam's step size.", above=0)
    reward_scale: float = setting(0.1, "The network learns rewards multiplied by this.", above=0)
    replay_size: int = setting(100_000, "How many transitions to remember.", low=1, high=MAX_BUDGET)
    batch_size: int = setting(32, "Transitions in each update.", low=1, high=65_536)
    warmup_steps: int = setting(1000, "Steps before the first update.", low=0, high=MAX_BUDGET)
    train_every: int = setting(2, "Steps between updates.", low=1, high=MAX_BUDGET)
    target_every: int = setting(500, "Steps between moves of the target network.", low=1, high=MAX_BUDGET)
    target_share: float = setting(
        1.0, "How far the target moves: 1 copies, less is soft (τ).", above=0, high=1
    )
    n_step: int = setting(1, "Rewards summed before bootstrapping.", low=1, high=1000)
    max_gradient_norm: float = setting(0.0, "Clip the gradient to this length; 0 does not clip.", low=0)

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        return {"steps": 300_000}

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> DeepQLearner:
        encoder = Encoder.of(spaces, self.encoding)
        widths, width = (
            [len(encoder.dense), *self.hidden, spaces.actions],
            len(encoder.dense) + encoder.groups,
        )
        return DeepQLearner(
            MLP.of(widths, encoder.categories, encoder.groups, self.batch_size, self.max_gradient_norm, rng),
            encoder,
            Replay.of(min(self.replay_size, self.steps or MAX_BUDGET), width, spaces.actions),
            Uniform(rng),
            Recipe(*(getattr(self, name) for name in Recipe._fields)),
            Batch.of(self.batch_size, width, spaces.actions),
            np.zeros(spaces.actions),
        )

    def learned(self, learner: DeepQLearner) -> Arrays:
        return learner.network.parameters()

    def divergence_advice(self) -> str:
        return (
            f"Lower learning_rate (now {self.learning_rate:g}) or reward_scale (now {self.reward_scale:g})."
        )

"""DQN's settings, and the learner that they build."""

import itertools
import math
from typing import Any, ClassVar, Literal, Self

import numpy as np

from valuelab.agents.base import MAX_BUDGET
from valuelab.agents.deep.defaults import defaults_for
from valuelab.agents.deep.encoder import Encoder, Encoding
from valuelab.agents.deep.replay import Replay, Sampler
from valuelab.agents.deep.update import Batch, BudgetShare, DeepQLearner, UpdateSettings
from valuelab.agents.deep.value_range import RewardScale, ValueCap
from valuelab.agents.update import Equation
from valuelab.agents.value_based import ValueAgent
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.nn.adam import Adam
from valuelab.nn.layers import dense, dueling, one_hot
from valuelab.nn.network import Network
from valuelab.settings import setting
from valuelab.state import Arrays

MAX_BYTES = 4 * 2**30  # For each of the replay, the weights and a batch.
_FALL_SPAN = 0.8  # The share of the budget over which the learning rate falls; trials take much of the rest.


class DQN(ValueAgent):
    """Q-learning with a neural network, trained on replayed steps against a trailing copy of itself."""

    name = "dqn"
    equation = Equation(form="batch")
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "classic": {
            "gamma": 0.9,
            "episodes": 10_000,
            "max_episode_steps": 1000,
            "observe": "position",
            "encoding": "raw",
            "hidden": (16, 16),
            "learning_rate": 0.001,
            "learning_rate_fall": 0.0,
            "loss": "huber",
            "reward_scale": 1.0,
            "exploration": "epsilon-greedy",
            "epsilon_start": 1.0,
            "epsilon_end": 0.01,
            "epsilon_decay": 0.9999,
            "epsilon_per": "step",
            "epsilon_span": 0.8,
            "replay_size": 50_000,
            "batch_size": 16,
            "warmup_steps": 1000,
            "train_every": 1,
            "target_every": 500,
            "target_share": 1.0,
            "n_step": 1,
            "cap_values": False,
            "double": False,
            "dueling": False,
            "prioritised": False,
            "priority_alpha": 0.6,
            "priority_beta": 0.4,
            "max_gradient_norm": 0.0,
            "trials": 0,
        }
    }

    hidden: tuple[int, ...] | None = setting(None, "The width of each hidden layer.", low=1, high=8192)
    encoding: Encoding = setting("auto", "One-hot and standardise the inputs, only scale them, or neither.")
    learning_rate: float | None = setting(None, "Adam's step size.", above=0)
    learning_rate_fall: float = setting(
        0.9, "The share of the learning rate that is gone by the end; 0 keeps it constant.", low=0, high=1
    )
    loss: Literal["squared", "huber"] = setting("squared", "Huber's loss caps the pull of errors above 1.")
    reward_scale: float | None = setting(
        None, "The network learns rewards multiplied by this; by default, estimated as they come.", above=0
    )
    replay_size: int | None = setting(None, "How many transitions to remember.", low=1, high=MAX_BUDGET)
    batch_size: int | None = setting(None, "Transitions in each update.", low=1, high=65_536)
    warmup_steps: int = setting(1000, "Steps before the first update.", low=0, high=MAX_BUDGET)
    train_every: int | None = setting(None, "Steps between updates.", low=1, high=MAX_BUDGET)
    target_every: int | None = setting(None, "Steps between target updates.", low=1, high=MAX_BUDGET)
    target_share: float = setting(
        1.0, "How far the target moves: 1 copies, less is soft (τ).", above=0, high=1
    )
    n_step: int | None = setting(None, "Rewards summed before bootstrapping.", low=1, high=1000)
    cap_values: bool | None = setting(None, "Never bootstrap from more than any episode has shown possible.")
    double: bool = setting(True, "The online network picks the action that the target network values.")
    dueling: bool | None = setting(None, "Learn a state's value apart from each action's advantage.")
    prioritised: bool | None = setting(None, "Replay the transitions with the largest errors most often.")
    priority_alpha: float = setting(0.6, "How strongly errors set priorities (α).", low=0, high=1)
    priority_beta: float = setting(
        0.4, "How much of the priorities' bias is undone at first (β).", low=0, high=1
    )
    max_gradient_norm: float = setting(0.0, "Clip the gradient to this length; 0 does not clip.", low=0)
    # A PyTorch module, or a function of (shape, outputs) that makes one. Once saved, only its name.
    network: Any = None
    device: str = "cpu"  # Where that module runs.

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "device", str(self.device))
        if self.network is None and self.device != "cpu":
            raise ValuelabError(
                "The built-in network runs on the CPU. For a device, give a PyTorch network too."
            )

    def as_dict(self) -> dict[str, Any]:
        """Plain data: a network is only named."""
        network = self.network
        if not isinstance(network, str | None):
            network = getattr(network, "__name__", type(network).__name__)
        return super().as_dict() | {"network": network}

    def replace(self, /, **changes: Any) -> Self:
        return super().replace(**{"network": self.network} | changes)

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        own_network = {} if self.network is None else {"dueling": False}  # It would need one more output.
        return defaults_for(spaces) | own_network

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> DeepQLearner:
        chosen: Any = self.suited_to(spaces, rows)
        keeps_shape = self.network is not None and len(spaces.shape) > 1 and self.encoding == "auto"
        encoder = Encoder.of(spaces, "scaled" if keeps_shape else self.encoding)
        capacity = min(chosen.replay_size, chosen.steps or MAX_BUDGET)
        _check_memory("replay_size", capacity * Replay.bytes_each(encoder.width, spaces.actions))
        _check_memory("batch_size", chosen.batch_size * 16 * (encoder.width + spaces.actions))
        online, target = chosen._networks(spaces, encoder, rng)
        per_step, per_episode = (1 / (_FALL_SPAN * n) if n else 0.0 for n in (chosen.steps, chosen.episodes))
        values = chosen.as_dict() | {"huber_delta": 1.0 if self.loss == "huber" else math.inf}
        return DeepQLearner(
            online,
            target,
            Adam.of(online, self.max_gradient_norm),
            encoder,
            Replay.of(capacity, encoder.width, spaces.actions),
            Sampler.of(capacity, chosen.prioritised, self.priority_alpha, self.priority_beta, rng),
            RewardScale.of(self.reward_scale, self.gamma),
            ValueCap.of(chosen.cap_values, self.gamma),
            BudgetShare(np.zeros(1), per_step, per_episode),
            UpdateSettings._make(values[name] for name in UpdateSettings._fields),
            Batch.of(chosen.batch_size, encoder.width, spaces.actions),
            np.zeros(spaces.actions),
        )

    def learned(self, learner: DeepQLearner) -> Arrays:
        arrays = learner.online.named_parameters()
        if self.reward_scale is None:
            arrays["reward_scale"] = learner.reward_scale.factor
        if len(learner.encoder.fitted):
            arrays |= {"input_shift": learner.encoder.shift, "input_scale": learner.encoder.scale}
        return arrays

    def divergence_advice(self) -> str:
        scale = f" or reward_scale (now {self.reward_scale:g})" if self.reward_scale else ""
        return f"Lower learning_rate (now {self.learning_rate:g}){scale}."

    def _networks(self: Any, spaces: Spaces, encoder: Encoder, rng: np.random.Generator) -> list[Network]:
        """The online network and the target network, which start alike."""
        inputs, outputs = len(encoder.dense), spaces.actions + self.dueling
        head = [dueling(spaces.actions)] if self.dueling else []
        if self.network is None:
            widths = [*self.hidden, outputs]
            layers = [one_hot(inputs, encoder.groups, encoder.categories, widths[0])]
            layers += itertools.starmap(dense, itertools.pairwise(widths))
            layers[:-1] = [layer._replace(relu=True) for layer in layers[:-1]]
            _check_memory("hidden", 24 * sum(layer.length for layer in layers))
            _check_memory("batch_size", 8 * self.batch_size * sum(width + 8 for width in [inputs, *widths]))
            online, target = (Network.of(layers + head, self.batch_size) for _ in range(2))
            online.initialise(rng)
            target.parameters[:] = online.parameters
            return [online, target]
        if isinstance(self.network, str):
            raise ValuelabError(
                f"The PyTorch network {self.network!r} is only a name: a run saves weights, not code. "
                "Supply it again: vl.load(path, network=…)."
            )
        from valuelab.nn.torch_host import TorchHost, new_module

        shape = spaces.shape if len(spaces.shape) > 1 else (inputs + encoder.categories,)
        module = new_module(self.network, shape, outputs, seed=int(rng.integers(2**63)))
        hosts = (TorchHost(module, self.device, shape, learns) for learns in (True, False))
        return [host.network(inputs, encoder.groups, outputs, head, self.batch_size) for host in hosts]


def _check_memory(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise ValuelabError(
            f"These settings would take {size / 2**30:,.1f} GiB, and the limit is {MAX_BYTES >> 30} GiB. "
            f"Choose a smaller {name}."
        )

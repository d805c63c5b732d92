"""Any run's values as one plain network: a table is a single layer over one-hot inputs."""

import math
from typing import NamedTuple

import numpy as np

from valuelab.agents.deep.update import DeepQLearner
from valuelab.arrays import Floats
from valuelab.errors import ValuelabError
from valuelab.grading.policy import Choices
from valuelab.nn.layers import DUELING
from valuelab.training.run import Run


class Digit(NamedTuple):
    """One of the observation's numbers as a whole number: ⌊(number − low) × scale⌋, within [0, size)."""

    place: int
    low: float
    scale: float
    size: int


class Linear(NamedTuple):
    weight: Floats  # [output, input]
    bias: Floats


class PlainNetwork(NamedTuple):
    """Its inputs are the `dense` numbers as they are, then one one-hot vector for each group of digits.

    A group's digits index its vector as they would a flattened array. There is a ReLU between layers.
    """

    dense: list[int]
    groups: list[list[Digit]]
    layers: list[Linear]


def categories(group: list[Digit]) -> int:
    return math.prod(digit.size for digit in group)


def network_of(run: Run, looks_up: bool = False) -> PlainNetwork:
    """With float32 weights.

    A table may rule actions out with −∞. That survives only in a format that `looks_up` its rows,
    since multiplying by a one-hot vector would make it NaN.
    """
    learner, may_be_infinite = run.policy.learner, 0
    with np.errstate(all="ignore"):
        if isinstance(learner, DeepQLearner) and not len(learner.online.host):
            network = _perceptron(learner, run.spaces.actions)
        else:
            table, digits = table_of(run)
            weight = table.reshape(-1, run.spaces.actions).T
            network = PlainNetwork([], [digits], [Linear(weight, np.zeros(len(weight)))])
            may_be_infinite = int(np.isinf(table).sum()) if looks_up else 0
        layers = [Linear(*(np.ascontiguousarray(part, np.float32) for part in one)) for one in network.layers]
    if sum(np.count_nonzero(~np.isfinite(part)) for layer in layers for part in layer) > may_be_infinite:
        raise ValuelabError(
            "This run has values that are not finite as float32. Export it as numpy, or train anew."
        )
    return network._replace(layers=layers)


def table_of(run: Run) -> tuple[Floats, list[Digit]]:
    """The values of every observation, or else its probabilities before any mask, and how to index them."""
    kind = "values" if run.agent.has_values else "probabilities"
    if not (run.agent.tabular or run.spaces.counted.all()):
        advice = (
            "Export DQN's built-in network as torch or onnx; any other's weights are in learned.safetensors."
        )
        raise ValuelabError(f"This run's observations are continuous, so no table holds its {kind}. {advice}")

    def unmasked(observations: Floats) -> Choices:
        return run.policy.decide(observations, np.ones((len(observations), run.spaces.actions), bool))

    table, indexer = run.q_table if run.agent.has_values else run.tabulate(unmasked), run.policy.indexer
    if run.agent.tabular and indexer.spare_used[0]:
        raise ValuelabError(
            "This run saw observations outside its observation_space, which a table has no place for. "
            f"Widen the space and train again, or in Python use run.{kind}(observation)."
        )
    columns = indexer.low.tolist(), indexer.scale.tolist(), indexer.digits.tolist()
    return table, [Digit(place, *digit) for place, digit in enumerate(zip(*columns, strict=True))]


def _perceptron(learner: DeepQLearner, actions: int) -> PlainNetwork:
    """Scaling the inputs, dueling and scaling the rewards are all linear, so they fold into the weights."""
    encoder = learner.encoder
    saved = {name: array.astype(float) for name, array in learner.online.named_parameters().items()}
    depth = sum(name.endswith(".bias") for name in saved)
    layers = [Linear(saved[f"{layer}.weight"], saved[f"{layer}.bias"]) for layer in range(depth)]

    scaled = layers[0].weight * encoder.scale[encoder.dense]
    one_hot = saved.get("0.one_hot", scaled[:, :0])
    layers[0] = Linear(np.hstack([scaled, one_hot]), layers[0].bias - scaled @ encoder.shift[encoder.dense])

    head = np.eye(actions)
    if learner.online.layers[-1].kind == DUELING:  # Q = A − mean A + V, and V is the last output.
        head = np.column_stack([head - 1 / actions, np.ones(actions)])
    head = head / learner.reward_scale.factor[0]
    layers[-1] = Linear(head @ layers[-1].weight, head @ layers[-1].bias)

    groups: list[list[Digit]] = [[] for _ in range(encoder.groups)]
    for place, group, size, _ in sorted(encoder.one_hot.tolist(), key=lambda entry: -entry[3]):
        groups[group].append(Digit(place, float(encoder.shift[place]), 1.0, size))
    return PlainNetwork(encoder.dense.tolist(), groups, layers)

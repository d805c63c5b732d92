"""Looking into DQN between two steps, to show an update. Values are in the rewards' own unit."""

from typing import NamedTuple

import numpy as np

from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.update import DeepQLearner
from valuelab.arrays import Floats


class Sample(NamedTuple):
    """A replayed step, or n of them as one. Its target is reward + discount × next_value."""

    observation: Floats
    action: int
    next_observation: Floats
    reward: float
    discount: float  # 0 where the episode ended.
    next_value: float  # The target network's, after any cap.


def idle_steps(learner: DeepQLearner) -> int:
    """How many more steps will be stored without an update."""
    settings, stored = learner.settings, int(learner.replay.added[0])
    earliest = max(stored + 1, settings.warmup_steps)
    return earliest + -earliest % settings.train_every - stored - 1


def first_sample(learner: DeepQLearner) -> Sample:
    """Of the latest batch: the one whose old value and target `latest_update` gives."""
    batch, replay, scale = learner.batch, learner.replay, learner.reward_scale.factor[0]
    reward, discount = batch.rewards[0] / scale, batch.discounts[0]
    return Sample(
        _decoded(learner.encoder, replay.inputs[batch.slots[0]]),
        int(replay.action[batch.slots[0]]),
        _decoded(learner.encoder, replay.next_inputs[batch.last_slots[0]]),
        reward,
        discount,
        (batch.targets[0] / scale - reward) / discount if discount else 0.0,
    )


def batch_loss(learner: DeepQLearner) -> float:
    return float(learner.batch.loss[0] / learner.reward_scale.factor[0] ** 2)


def _decoded(encoder: Encoder, inputs: Floats) -> Floats:
    """Undo `Encoder.encode`, up to rounding."""
    numbers, dense = encoder.shift.copy(), len(encoder.dense)
    numbers[encoder.dense] += inputs[:dense] / encoder.scale[encoder.dense]
    place, group, size, stride = encoder.one_hot.T
    numbers[place] += (inputs[dense + group] - encoder.first_category[group]) // stride % size
    return np.asarray(numbers)

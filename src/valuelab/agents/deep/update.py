"""DQN (Mnih et al., 2015): minimise (Q(s, a) − [r + γ max Q_target(s′, ·)])² over replayed steps."""

import math
from typing import NamedTuple, Self

import numpy as np

from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.replay import Replay, Sampler
from valuelab.agents.deep.value_range import RewardScale, ValueCap
from valuelab.agents.exploration import Explorer
from valuelab.agents.targets import double_q_target, q_target, td_target
from valuelab.agents.update import Update
from valuelab.arrays import Floats, Ints
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled, index
from valuelab.linking import compiled_once
from valuelab.nn.adam import Adam
from valuelab.nn.losses import huber
from valuelab.nn.network import Network
from valuelab.state import Unsaved, in_range

_LEAST_SAMPLES = 100  # Fewer say too little about the spread of the inputs.


class UpdateSettings(NamedTuple):
    """The settings that the update reads."""

    gamma: float
    learning_rate: float
    learning_rate_fall: float
    huber_delta: float
    warmup_steps: int
    train_every: int
    target_every: int
    target_share: float
    n_step: int
    double: bool


@compiled
class BudgetShare(NamedTuple):
    """The share of the budget that is spent, from 0 to 1, whether that is in steps or in episodes."""

    share: Floats
    per_step: float
    per_episode: float

    def record(self, step: Step) -> None:
        gain = self.per_step + self.per_episode * (step.terminated or step.truncated)
        self.share[0] = min(1.0, self.share[0] + gain)


class Batch(NamedTuple):
    slots: Ints  # In the replay.
    last_slots: Ints  # Where each sample's n steps end.
    weights: Floats  # Importance weights.
    rewards: Floats
    discounts: Floats
    targets: Floats
    errors: Floats
    inputs: Floats
    next_inputs: Floats
    gradient: Floats  # [sample, action]: the loss's, at each predicted value.
    loss: Floats

    @classmethod
    def of(cls, size: int, width: int, actions: int) -> Self:
        inputs, gradient = np.zeros((2, size, width), np.float32), np.zeros((size, actions), np.float32)
        return cls._make([*np.zeros((2, size), int), *np.zeros((5, size)), *inputs, gradient, np.zeros(1)])


@compiled
class DeepQLearner(NamedTuple):
    online: Network
    target: Network
    adam: Adam
    encoder: Encoder
    replay: Replay
    sampler: Sampler
    reward_scale: RewardScale
    value_cap: ValueCap
    progress: BudgetShare
    settings: UpdateSettings
    batch: Unsaved[Batch]
    action_values: Unsaved[Floats]

    def values(self, observation: Observation) -> Floats:
        self._predict(observation.numbers)
        return self.action_values

    def learn(self, step: Step, explorer: Explorer) -> Update | None:
        slot = self.replay.add(step)
        # Without its masks, a step has the same type in every environment, so the rest compiles once.
        state, following = Observation(0, step.state.numbers, None), Observation(0, step.next.numbers, None)
        unmasked = Step(state, step.action, step.reward, following, step.terminated, step.truncated)
        return self.latest_update() if self._learn(slot, unmasked) else None

    def latest_update(self) -> Update:
        """Its values are in the rewards' own unit."""
        batch, scale = self.batch, self.reward_scale.factor[0]
        old, target = (batch.targets[0] + batch.errors[0]) / scale, batch.targets[0] / scale
        return Update(batch.loss[0], -1, -1, old, target, math.nan, math.nan, math.nan, len(batch.slots))

    @compiled_once
    def _predict(self, numbers: Floats) -> None:
        self.encoder.encode(numbers, self.batch.inputs[0])
        values = self.online.forward(self.batch.inputs[:1])
        for action in range(len(self.action_values)):
            self.action_values[action] = values[0, action] / self.reward_scale.factor[0]

    @compiled_once
    def _learn(self, slot: int, step: Step) -> bool:
        """Returns whether it made an update."""
        self.encoder.encode(step.state.numbers, self.replay.inputs[slot])
        self.encoder.encode(step.next.numbers, self.replay.next_inputs[slot])
        self.sampler.add(slot)
        self.reward_scale.record(step)
        self.value_cap.record(step)
        self.progress.record(step)

        settings, replay, steps = self.settings, self.replay, self.replay.added[0]
        if steps == settings.warmup_steps and replay.size() >= _LEAST_SAMPLES:
            self.encoder.standardise(replay.inputs[:steps], replay.next_inputs[:steps])
        is_due = steps >= settings.warmup_steps and steps % settings.train_every == 0
        if is_due:
            self.update()
        if steps % settings.target_every == 0:
            self.target.move_towards(self.online, settings.target_share)
        return is_due

    def update(self) -> None:
        """One gradient step on a replayed batch."""
        batch, settings, size = self.batch, self.settings, len(self.batch.slots)
        self._draw_batch()

        next_values = self.target.forward(batch.next_inputs)
        next_online = self.online.forward(batch.next_inputs) if settings.double else next_values
        for i in range(size):
            step, gamma = self._sample(i), batch.discounts[i]
            if settings.double:
                target, _ = double_q_target(step, gamma, next_online[i], next_values[i], None)
            else:
                target, _ = q_target(step, gamma, next_values[i])
            batch.targets[i] = min(target, td_target(step, gamma, self._highest_value()))

        values, mean_loss = self.online.forward(batch.inputs), 0.0
        batch.gradient.fill(0)
        for i in range(size):
            action, weight = self._sample(i).action, batch.weights[i] / size
            batch.errors[i] = values[i, action] - batch.targets[i]
            loss, gradient = huber(batch.errors[i], settings.huber_delta)
            mean_loss += weight * loss
            batch.gradient[i, action] = weight * gradient

        self.online.backward(batch.gradient)
        self.adam.step(self.online, self._learning_rate())
        self.sampler.update_priorities(batch.slots, batch.errors)
        batch.loss[0] = mean_loss

    def is_sound(self, rows: int, actions: int) -> bool:
        """The replay's inputs end with the index of each one-hot category."""
        used = np.s_[: self.replay.size(), len(self.encoder.dense) :]
        return in_range([self.replay.inputs[used], self.replay.next_inputs[used]], self.encoder.categories)

    def _draw_batch(self) -> None:
        batch, replay, settings = self.batch, self.replay, self.settings
        self.sampler.draw(replay.size(), self.progress.share[0], batch.slots, batch.weights)
        for i in range(len(batch.slots)):
            last, rewards, discount = replay.look_ahead(
                index(batch.slots[i]), settings.n_step, settings.gamma
            )
            batch.last_slots[i], batch.discounts[i] = last, discount
            batch.rewards[i] = rewards * self.reward_scale.factor[0]
        for at in range(batch.inputs.shape[1]):  # Inputs are mostly few, and short inner loops are slow.
            for i in range(len(batch.slots)):
                batch.inputs[i, at] = replay.inputs[index(batch.slots[i]), at]
                batch.next_inputs[i, at] = replay.next_inputs[index(batch.last_slots[i]), at]

    def _sample(self, i: int) -> Step:
        """A sample's n steps, as one."""
        batch, replay = self.batch, self.replay
        state = Observation(0, batch.inputs[i], None)
        following = Observation(0, batch.next_inputs[i], replay.next_allowed[index(batch.last_slots[i])])
        action, terminated = replay.action[index(batch.slots[i])], batch.discounts[i] == 0
        return Step(state, index(action), batch.rewards[i], following, terminated, False)

    def _highest_value(self) -> float:
        return self.value_cap.value[0] * self.reward_scale.factor[0]

    def _learning_rate(self) -> float:
        return self.settings.learning_rate * (1 - self.settings.learning_rate_fall * self.progress.share[0])

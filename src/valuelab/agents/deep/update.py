"""DQN's logic (Mnih et al., 2015), over any network."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from valuelab.agents.deep.ceiling import Ceiling
from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.replay import Replay
from valuelab.agents.deep.reward_scale import RewardScale
from valuelab.agents.deep.samplers import Prioritised, Uniform
from valuelab.agents.exploration import Explorer
from valuelab.agents.greedy import best_action, best_value
from valuelab.arrays import Floats, Ints
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled, index, inline
from valuelab.state import Arrays

_LEAST_SAMPLES = 100  # Fewer say too little about the spread of the inputs.


class Network(Protocol):
    """Online weights that learn, and target weights that trail them. `MLP` describes each method."""

    def forward(self, inputs: Floats, use_target: bool) -> Floats: ...

    def descend(self, output_slopes: Floats, learning_rate: float) -> None: ...

    def follow(self, share: float) -> None: ...

    def parameters(self) -> Arrays: ...


class Recipe(NamedTuple):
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
    dueling: bool


@compiled
class Progress(NamedTuple):
    """From 0 to 1 as the budget goes, whether that is in steps or in episodes."""

    share: Floats
    per_step: float
    per_episode: float

    def notice(self, step: Step) -> None:
        gain = self.per_step + self.per_episode * (step.terminated or step.truncated)
        self.share[0] = min(1.0, self.share[0] + gain)


class Batch(NamedTuple):
    slots: Ints
    last_slots: Ints  # Where each sample's look ahead ended.
    next_actions: Ints
    weights: Floats
    targets: Floats
    discounts: Floats
    errors: Floats
    inputs: Floats
    next_inputs: Floats
    slopes: Floats  # [sample, output]

    @classmethod
    def of(cls, size: int, width: int, outputs: int) -> Self:
        inputs, slopes = np.zeros((2, size, width), np.float32), np.zeros((size, outputs), np.float32)
        return cls._make([*np.zeros((3, size), int), *np.zeros((4, size)), *inputs, slopes])


@compiled
class DeepQLearner(NamedTuple):
    network: Network
    encoder: Encoder
    replay: Replay
    sampler: Uniform | Prioritised
    reward_scale: RewardScale
    ceiling: Ceiling
    progress: Progress
    recipe: Recipe
    batch: Batch
    action_values: Floats

    def values(self, observation: Observation) -> Floats:
        self.encoder.encode(observation.numbers, self.batch.inputs[0])
        values = self._q(self.batch.inputs[:1], False)
        for action in range(len(self.action_values)):
            self.action_values[action] = values[0, action] / self.reward_scale.factor[0]
        return self.action_values

    def learn(self, step: Step, explorer: Explorer) -> float | None:
        self._remember(step)
        recipe, replay, steps, loss = self.recipe, self.replay, self.replay.added[0], None
        if steps == recipe.warmup_steps and replay.size() >= _LEAST_SAMPLES:
            self.encoder.standardise(replay.inputs[:steps], replay.next_inputs[:steps])
        if steps >= recipe.warmup_steps and steps % recipe.train_every == 0:
            self._draw_batch()
            self._bootstrap()
            loss = self._fit()
        if steps % recipe.target_every == 0:
            self.network.follow(recipe.target_share)
        return loss

    def _q(self, inputs: Floats, use_target: bool) -> Floats:
        """[sample, action], valid until the next call."""
        outputs = self.network.forward(inputs, use_target)
        if self.recipe.dueling:
            _duel(outputs)
        return outputs[:, : len(self.action_values)]

    def _remember(self, step: Step) -> None:
        slot = self.replay.add(step)
        self.encoder.encode(step.state.numbers, self.replay.inputs[slot])
        self.encoder.encode(step.next.numbers, self.replay.next_inputs[slot])
        self.sampler.welcome(slot)
        self.reward_scale.notice(step)
        self.ceiling.notice(step)
        self.progress.notice(step)

    def _draw_batch(self) -> None:
        """Each target begins as the n-step return, r₁ + γ r₂ + … + γⁿ⁻¹ rₙ (Watkins, 1989)."""
        batch, replay, recipe = self.batch, self.replay, self.recipe
        self.sampler.draw(replay.size(), self.progress.share[0], batch.slots, batch.weights)
        for sample in range(len(batch.slots)):
            slot = index(batch.slots[sample])
            last, rewards, batch.discounts[sample] = replay.look_ahead(slot, recipe.n_step, recipe.gamma)
            batch.last_slots[sample], batch.targets[sample] = last, rewards * self.reward_scale.factor[0]
        for at in range(batch.inputs.shape[1]):  # Inputs are mostly few, and short inner loops are slow.
            for sample in range(len(batch.slots)):
                batch.inputs[sample, at] = replay.inputs[index(batch.slots[sample]), at]
                batch.next_inputs[sample, at] = replay.next_inputs[index(batch.last_slots[sample]), at]

    def _bootstrap(self) -> None:
        """target += γⁿ Q_target(s′, a′), where a′ = argmax Q_target(s′, ·).

        Double DQN (van Hasselt et al., 2016) lets the online network choose: a′ = argmax Q(s′, ·).
        """
        batch, double = self.batch, self.recipe.double
        allowed, ceiling = self.replay.next_allowed, self.ceiling.value[0] * self.reward_scale.factor[0]
        if double:
            online = self._q(batch.next_inputs, False)
            for sample, slot in enumerate(batch.last_slots):
                batch.next_actions[sample] = best_action(online[sample], allowed[index(slot)])
        target = self._q(batch.next_inputs, True)
        for sample in range(len(batch.slots)):
            if double:
                future = target[sample, batch.next_actions[sample]]
            else:
                future = best_value(target[sample], allowed[index(batch.last_slots[sample])])
            batch.targets[sample] += batch.discounts[sample] * min(future, ceiling)

    def _fit(self) -> float:
        """One step down the mean Huber loss between Q(s, a) and its target."""
        batch, recipe, loss = self.batch, self.recipe, 0.0
        values = self._q(batch.inputs, False)
        batch.slopes.fill(0)
        for sample in range(len(batch.slots)):
            action = index(self.replay.action[index(batch.slots[sample])])
            weight = batch.weights[sample] / len(batch.slots)
            error = values[sample, action] - batch.targets[sample]
            slope = max(-recipe.huber_delta, min(error, recipe.huber_delta))
            loss += weight * slope * (error - slope / 2)
            batch.errors[sample], batch.slopes[sample, action] = error, weight * slope
            if recipe.dueling:
                _duel_backward(batch.slopes[sample], action)
        self.sampler.revise(batch.slots, batch.errors)
        fallen = recipe.learning_rate_fall * self.progress.share[0]
        self.network.descend(batch.slopes, recipe.learning_rate * (1 - fallen))
        return loss


@inline
def _duel(outputs: Floats) -> None:
    """Dueling (Wang et al., 2016): Q(s, a) = V(s) + A(s, a) − mean A(s, ·). V is the last output."""
    actions = outputs.shape[1] - 1
    for sample in range(len(outputs)):
        total = np.float32(0)
        for action in range(actions):
            total += outputs[sample, action]
        offset = outputs[sample, actions] - total / np.float32(actions)
        for action in range(actions):
            outputs[sample, action] += offset


@inline
def _duel_backward(slopes: Floats, taken: int) -> None:
    """From the loss's slope at Q(s, taken) to its slopes at each A(s, ·) and at V(s)."""
    actions = len(slopes) - 1
    slopes[actions] = slopes[taken]
    share = slopes[taken] / np.float32(actions)
    for action in range(actions):
        slopes[action] -= share

"""DQN's logic (Mnih et al., 2015), over any network."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.replay import Replay, Uniform
from valuelab.agents.exploration import Explorer
from valuelab.agents.greedy import best_action
from valuelab.arrays import Floats, Ints
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled
from valuelab.state import Arrays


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
    reward_scale: float
    warmup_steps: int
    train_every: int
    target_every: int
    target_share: float
    n_step: int


class Batch(NamedTuple):
    slots: Ints
    last_slots: Ints  # Where each sample's look ahead ended.
    weights: Floats
    targets: Floats
    discounts: Floats
    inputs: Floats
    next_inputs: Floats
    slopes: Floats  # [sample, output]

    @classmethod
    def of(cls, size: int, width: int, outputs: int) -> Self:
        inputs, slopes = np.zeros((2, size, width), np.float32), np.zeros((size, outputs), np.float32)
        return cls(*np.zeros((2, size), int), *np.zeros((3, size)), *inputs, slopes)


@compiled
class DeepQLearner(NamedTuple):
    network: Network
    encoder: Encoder
    replay: Replay
    sampler: Uniform
    recipe: Recipe
    batch: Batch
    action_values: Floats

    def values(self, observation: Observation) -> Floats:
        self.encoder.encode(observation.numbers, self.batch.inputs[0])
        outputs = self.network.forward(self.batch.inputs[:1], False)
        for action in range(len(self.action_values)):
            self.action_values[action] = outputs[0, action] / self.recipe.reward_scale
        return self.action_values

    def learn(self, step: Step, explorer: Explorer) -> float | None:
        self._remember(step)
        recipe, steps, loss = self.recipe, self.replay.added[0], None
        if steps >= recipe.warmup_steps and steps % recipe.train_every == 0:
            self._draw_batch()
            self._bootstrap()
            loss = self._fit()
        if steps % recipe.target_every == 0:
            self.network.follow(recipe.target_share)
        return loss

    def _remember(self, step: Step) -> None:
        slot = self.replay.add(step)
        self.encoder.encode(step.state.numbers, self.replay.inputs[slot])
        self.encoder.encode(step.next.numbers, self.replay.next_inputs[slot])
        self.sampler.welcome(slot)

    def _draw_batch(self) -> None:
        batch, replay, recipe = self.batch, self.replay, self.recipe
        self.sampler.draw(replay.size(), batch.slots, batch.weights)
        for sample, slot in enumerate(batch.slots):
            last, rewards, batch.discounts[sample] = replay.look_ahead(slot, recipe.n_step, recipe.gamma)
            batch.last_slots[sample], batch.targets[sample] = last, rewards * recipe.reward_scale
            for at in range(batch.inputs.shape[1]):
                batch.inputs[sample, at] = replay.inputs[slot, at]
                batch.next_inputs[sample, at] = replay.next_inputs[last, at]

    def _bootstrap(self) -> None:
        """target = r + γ max Q_target(s′, ·)"""
        batch = self.batch
        next_values = self.network.forward(batch.next_inputs, True)
        for sample, slot in enumerate(batch.last_slots):
            action = best_action(next_values[sample], self.replay.next_allowed[slot])
            batch.targets[sample] += batch.discounts[sample] * next_values[sample, action]

    def _fit(self) -> float:
        """One step down the mean Huber loss between Q(s, a) and its target."""
        batch, loss = self.batch, 0.0
        values = self.network.forward(batch.inputs, False)
        batch.slopes[:] = 0
        for sample, slot in enumerate(batch.slots):
            action, weight = self.replay.action[slot], batch.weights[sample] / len(batch.slots)
            error = values[sample, action] - batch.targets[sample]
            slope = max(-1.0, min(error, 1.0))
            loss += weight * slope * (error - slope / 2)
            batch.slopes[sample, action] = weight * slope
            self.sampler.revise(slot, error)
        self.network.descend(batch.slopes, self.recipe.learning_rate)
        return loss

"""DQN written by hand as one `jax.lax.scan`, with the classic settings and random numbers drawn ahead."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workload import BADGE_BIT, COLS, ENDS, MAX_STEPS, NEIGHBOUR, OPTIONS, REWARD, START, STEP_REWARD, report

neighbour, rewards, badge_bit, ends = map(jnp.asarray, (NEIGHBOUR, REWARD, BADGE_BIT, ENDS))
seen = jnp.asarray(np.transpose(np.divmod(np.arange(len(ENDS)), COLS)), jnp.float32)
CAPACITY, CHUNK, adam = 50_000, 500, optax.adam(0.001)


def values(layers, cells):
    signals = seen[cells]
    for weights, biases in layers[:-1]:
        signals = jax.nn.relu(signals @ weights + biases)
    return signals @ layers[-1][0] + layers[-1][1]


@jax.jit
def chunk(carry, draws):
    """The steps between two copies of the target network."""
    target = carry[0]

    def loss(online, batch):
        cells, actions, next_cells = batch[:, :3].astype(jnp.int32).T
        targets = batch[:, 3] + 0.9 * ~ends[next_cells] * values(target, next_cells).max(axis=1)
        taken = jnp.take_along_axis(values(online, cells), actions[:, None], axis=1)[:, 0]
        return optax.huber_loss(taken, targets).mean()

    def step(carry, draw):
        online, moments, replay, count, cell, held, clock = carry
        epsilon = jnp.maximum(0.01, 0.9999**count)
        at_random = (draw[0] / epsilon * 4).astype(jnp.int32)
        action = jnp.where(draw[0] < epsilon, at_random, values(online, cell).argmax())
        arrival = neighbour[cell, action]
        reward = jnp.where(held & badge_bit[arrival], STEP_REWARD, rewards[cell, action])
        replay = replay.at[count % CAPACITY].set(jnp.array([cell, action, arrival, reward]))
        batch = replay[(draw[1:] * jnp.minimum(count + 1, CAPACITY)).astype(jnp.int32)]
        changes, moments = adam.update(jax.grad(loss)(online, batch), moments)
        is_over = ends[arrival] | (clock + 1 >= MAX_STEPS)
        onward = zip((START, 0, 0), (arrival, held | badge_bit[arrival], clock + 1), strict=True)
        state = (jnp.where(is_over, fresh, old) for fresh, old in onward)
        return (optax.apply_updates(online, changes), moments, replay, count + 1, *state), None

    return jax.lax.scan(step, carry, draws)[0]


def train():
    rng, chunks = np.random.default_rng(0), OPTIONS["steps"] // CHUNK
    layers = [
        tuple(jnp.asarray(rng.uniform(-1, 1, shape) / inputs**0.5) for shape in [(inputs, outputs), outputs])
        for inputs, outputs in itertools.pairwise([2, *OPTIONS["hidden"], 4])
    ]
    carry = layers, adam.init(layers), jnp.zeros((CAPACITY, 4)), *map(jnp.int32, (0, START, 0, 0))
    for _ in range(chunks):
        carry = chunk(carry, rng.random((CHUNK, 1 + OPTIONS["batch_size"]), np.float32))
    jax.block_until_ready(carry)
    return chunks * CHUNK


report(train)

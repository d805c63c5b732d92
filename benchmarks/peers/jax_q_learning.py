"""Classic Q-learning as one compiled `jax.lax.scan`, with its random numbers drawn a chunk at a time."""

import jax
import jax.numpy as jnp
import numpy as np
from workload import BADGE_BIT, ENDS, MAX_STEPS, NEIGHBOUR, REWARD, START, STEP_REWARD, report

CHUNK, CHUNKS = 100_000, 30
neighbour, rewards, badge_bit, ends = map(jnp.asarray, (NEIGHBOUR, REWARD, BADGE_BIT, ENDS))


def step(carry, draw):
    q, cell, held, clock, epsilon = carry
    action = jnp.where(draw < epsilon, (draw / epsilon * 4).astype(jnp.int32), q[cell].argmax())
    target = neighbour[cell, action]
    reward = jnp.where(held & badge_bit[target], STEP_REWARD, rewards[cell, action])
    future = jnp.where(ends[target], 0.0, q[target].max())
    q = q.at[cell, action].add(0.01 * (reward + 0.9 * future - q[cell, action]))
    is_over = ends[target] | (clock + 1 >= MAX_STEPS)
    fresh = START, 0, 0, jnp.maximum(0.1, epsilon * 0.995)
    onward = target, held | badge_bit[target], clock + 1, epsilon
    return (q, *(jnp.where(is_over, new, old) for new, old in zip(fresh, onward, strict=True))), None


@jax.jit
def chunk(carry, draws):
    return jax.lax.scan(step, carry, draws)[0]


def train():
    rng = np.random.default_rng(0)  # NumPy draws faster than JAX does on a CPU.
    carry = jnp.zeros((len(ENDS), 4)), jnp.int32(START), jnp.int32(0), jnp.int32(0), jnp.float32(1)
    for _ in range(CHUNKS):
        carry = chunk(carry, rng.random(CHUNK, np.float32))
    assert carry[0][START].max() > 0, "It should have found the goal."
    return CHUNK * CHUNKS


report(train, repeats=6)

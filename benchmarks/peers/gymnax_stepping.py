"""gymnax's FourRooms, 1,024 at once, stepped from Python as a vector environment is."""

import gymnax
import jax
import numpy as np
from workload import report

env, rules = gymnax.make("FourRooms-misc")
keys = jax.random.split(jax.random.PRNGKey(0), 1024)
step = jax.jit(jax.vmap(lambda key, state, action: env.step(key, state, action, rules)))
actions = np.random.default_rng(0).integers(4, size=(2000, 1024), dtype=np.int32)


def run():
    _, state = jax.vmap(lambda key: env.reset(key, rules))(keys)
    for batch in actions:
        _, state, *_ = step(keys, state, batch)
    jax.block_until_ready(state)
    return actions.size


report(run)

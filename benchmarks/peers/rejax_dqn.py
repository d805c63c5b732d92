"""DQN in rejax, with the classic settings, on the maze as a gymnax environment."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import struct
from gymnax.environments import environment, spaces
from rejax import DQN
from workload import BADGE_BIT, COLS, ENDS, MAX_STEPS, NEIGHBOUR, OPTIONS, REWARD, START, STEP_REWARD, report

neighbour, rewards, badge_bit, ends = map(jnp.asarray, (NEIGHBOUR, REWARD, BADGE_BIT, ENDS))


@struct.dataclass
class State(environment.EnvState):
    cell: int
    held: int


class Maze(environment.Environment):
    def reset_env(self, key, params):
        return self.get_obs(START), State(0, START, 0)

    def step_env(self, key, state, action, params):
        cell = neighbour[state.cell, action]
        reward = jnp.where(state.held & badge_bit[cell], STEP_REWARD, rewards[state.cell, action])
        state = State(state.time + 1, cell, state.held | badge_bit[cell])
        return self.get_obs(cell), state, reward, ends[cell] | (state.time >= MAX_STEPS), {}

    def get_obs(self, cell):
        return jnp.array(divmod(cell, COLS), jnp.float32)

    def action_space(self, params):
        return spaces.Discrete(4)

    def observation_space(self, params):
        return spaces.Box(0, len(ENDS), (2,))


steps = OPTIONS["steps"]
dqn = DQN.create(
    env=Maze(),
    agent_kwargs={"activation": "relu"},
    ddqn=False,
    num_envs=1,
    gamma=0.9,
    learning_rate=0.001,
    buffer_size=50_000,
    batch_size=OPTIONS["batch_size"],
    fill_buffer=OPTIONS["warmup_steps"],
    target_update_freq=500,
    eps_end=0.01,
    exploration_fraction=0.25,
    total_timesteps=steps,
    eval_freq=steps,
    skip_initial_evaluation=True,
)
agent = dataclasses.replace(dqn.agent, hidden_layer_sizes=tuple(OPTIONS["hidden"]))
compiled = jax.jit(dqn.replace(agent=agent, eval_callback=lambda *_: ()).train)
compiled = compiled.lower(jax.random.PRNGKey(0)).compile()
report(lambda: int(jax.block_until_ready(compiled(jax.random.PRNGKey(0)))[0].global_step))

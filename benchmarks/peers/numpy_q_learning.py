"""Classic Q-learning as a textbook writes it: NumPy over a Gymnasium environment."""

import gymnasium as gym
import numpy as np
from plain_maze import PlainMaze
from workload import COLS, ENDS, OPTIONS, report


def train():
    env = gym.make(OPTIONS["env"]) if "env" in OPTIONS else PlainMaze()
    is_maze = isinstance(env, PlainMaze)
    q = np.zeros((len(ENDS) // COLS, COLS, 4) if is_maze else (env.observation_space.n, env.action_space.n))
    key, rng, epsilon, steps = tuple if is_maze else int, np.random.default_rng(0), 1.0, 0
    for _ in range(OPTIONS["episodes"]):
        state, is_over = key(env.reset()[0]), False
        while not is_over:
            action = int(rng.integers(q.shape[-1]) if rng.random() < epsilon else q[state].argmax())
            observation, reward, terminated, truncated, _ = env.step(action)
            future = 0 if terminated else q[key(observation)].max()
            q[state][action] += 0.01 * (reward + 0.9 * future - q[state][action])
            state, is_over, steps = key(observation), terminated or truncated, steps + 1
        epsilon = max(0.1, epsilon * 0.995)
    return steps


report(train, repeats=1)

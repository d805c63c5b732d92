"""DQN in Stable-Baselines3, with the classic settings."""

import torch
from plain_maze import PlainMaze
from stable_baselines3 import DQN
from workload import OPTIONS, report

torch.set_num_threads(1)
model = DQN(
    "MlpPolicy",
    PlainMaze(),
    policy_kwargs={"net_arch": OPTIONS["hidden"]},
    gamma=0.9,
    learning_rate=0.001,
    buffer_size=50_000,
    batch_size=OPTIONS["batch_size"],
    learning_starts=OPTIONS["warmup_steps"],
    train_freq=1,
    target_update_interval=500,
    device="cpu",
    seed=0,
)
model.learn(OPTIONS["warmup_steps"])


def train():
    model.learn(OPTIONS["steps"], reset_num_timesteps=False)
    return OPTIONS["steps"]


report(train, repeats=2)

"""A small convolutional network learns a maze from pictures of it. Needs PyTorch."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import valuelab as vl

MAZE = """
S..#.
.#...
.#H#.
...#G
"""
COLOURS = {"#": (110, 110, 110), "H": (220, 50, 30), "G": (40, 200, 80)}
AGENT = (255, 255, 255)
CELL = 4  # Pixels along a cell's side.


class Pixels(gym.ObservationWrapper):
    """Shows a picture, [colour, y, x], in place of the agent's position."""

    def __init__(self, env):
        super().__init__(env)
        cells = [[COLOURS.get(letter, (0, 0, 0)) for letter in row] for row in MAZE.split()]
        self.scenery = np.array(cells, np.uint8).transpose(2, 0, 1).repeat(CELL, 1).repeat(CELL, 2)
        self.observation_space = gym.spaces.Box(0, 255, self.scenery.shape, np.uint8)

    def observation(self, position):
        picture, (y, x) = self.scenery.copy(), CELL * position
        picture[:, y : y + CELL, x : x + CELL] = np.reshape(AGENT, (3, 1, 1))
        return picture


def pixel_maze():
    return Pixels(gym.make("valuelab:Maze-v0", maze=MAZE, max_steps=40))


def convolutional(shape, outputs):
    return nn.Sequential(
        nn.Conv2d(shape[0], 8, kernel_size=CELL, stride=CELL),
        nn.ReLU(),
        nn.Flatten(),
        nn.LazyLinear(64),
        nn.ReLU(),
        nn.Linear(64, outputs),
    )


if __name__ == "__main__":
    torch.set_num_threads(1)  # A network this small gains nothing from more.
    agent = vl.DQN(
        network=convolutional,
        gamma=0.9,
        steps=10_000,
        exploration="curious",
        epsilon_span=0.8,
        learning_rate=0.003,
        n_step=1,
        batch_size=32,
        target_every=100,
        trials=1,
    )
    run = vl.train(pixel_maze, agent, progress=True)
    print(run)

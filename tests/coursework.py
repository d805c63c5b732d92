"""Grid worlds with the habits and the bugs of real coursework, and a clean one to compare them with."""

import random
from pathlib import Path

import gymnasium as gym
import numpy as np

COURTYARD = f"{Path(__file__).with_name('cases') / 'coursework_env.py'}:build"
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Clean(gym.Env):
    """From the top left to the bottom right, by the book."""

    def __init__(self, size=5, pits=((1, 1), (2, 3)), walls=(), slip=0.0, toll=0.1, prize=10.0, limit=200):
        self.size, self.pits, self.walls, self.goal = size, set(pits), set(walls), (size - 1, size - 1)
        self.slip, self.toll, self.prize, self.limit = slip, toll, prize, limit
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.MultiDiscrete([size, size])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps, self.visited = self.start(), 0, set()
        return self.show(), {}

    def step(self, action):
        if self.slip and self.chance() < self.slip:
            action = int(self.chance() * 4)
        aim = tuple(at + by for at, by in zip(self.cell, MOVES[action], strict=True))
        self.visited.add(self.cell)
        self.cell, self.steps = aim if self.is_open(aim) else self.cell, self.steps + 1
        ends = self.cell == self.goal or self.cell in self.pits
        return self.show(), self.pay(), ends, self.steps == self.limit, {}

    def start(self):
        return 0, 0

    def chance(self):
        return self.np_random.random()

    def is_open(self, cell):
        return min(cell) >= 0 and max(cell) < self.size and cell not in self.walls

    def show(self):
        return np.array(self.cell)

    def pay(self):
        return self.prize * (self.cell == self.goal) - 5.0 * (self.cell in self.pits) - self.toll


def scattered(size, share=0.15, seed=0):
    """Pits everywhere but along the top and the right."""
    draw = random.Random(seed).random
    return [(row, col) for row in range(1, size) for col in range(size - 1) if draw() < share]


class Old:
    """No base class, no spaces, no seed, no info from reset, and `done` for the time limit too."""

    def __init__(self, **layout):
        self.world, self.action_space = Clean(**layout), gym.spaces.Discrete(4)

    def reset(self):
        return tuple(self.world.reset()[0].tolist())

    def step(self, action):
        cell, reward, terminated, truncated, info = self.world.step(action)
        return tuple(cell.tolist()), reward, terminated or truncated, info


class DoneFirst(Clean):
    def step(self, action):
        cell, reward, terminated, _, info = super().step(action)
        return cell, terminated, reward, info


class OneArray(Clean):
    """Declared as float32, with bounds that are too tight."""

    def __init__(self, **layout):
        super().__init__(**layout)
        self.observation_space, self.array = gym.spaces.Box(0, 3, (2,)), np.zeros(2)

    def show(self):
        self.array[:] = self.cell
        return self.array


class Numbered(Clean):
    def __init__(self, **layout):
        super().__init__(**layout)
        self.observation_space = gym.spaces.Discrete(self.size**2)

    def show(self):
        return self.cell[0] * self.size + self.cell[1]


class Named(Clean):
    def __init__(self, **layout):
        super().__init__(**layout)
        side = gym.spaces.Discrete(self.size)
        self.observation_space = gym.spaces.Dict(x=side, y=side)

    def show(self):
        return {"y": self.cell[0], "x": self.cell[1]}


class PlainRandom(Clean):
    def chance(self):
        return random.random()


class NumpyRandom(Clean):
    def chance(self):
        return np.random.rand()  # noqa: NPY002


class OwnGenerator(Clean):
    def __init__(self, **layout):
        super().__init__(**layout)
        self.rng = np.random.default_rng()

    def chance(self):
        return self.rng.random()


class Reseeding(OwnGenerator):
    def reset(self, seed=None, options=None):
        self.rng = np.random.default_rng(seed)
        return super().reset(seed=seed)


class AnyStart(Clean):
    def start(self):
        return 0, int(self.np_random.integers(self.size))


class NoisyPay(Clean):
    def pay(self):
        return super().pay() + self.np_random.normal(0, 0.5)


class Coin(Clean):
    """Pays once an episode, and the observation does not say whether it has."""

    def pay(self):
        return super().pay() + 2 * (self.cell == (0, 2) and self.cell not in self.visited)


class Fountain(Clean):
    def pay(self):
        return super().pay() + 2 * (self.cell == (0, 2))


class Forgetful(Clean):
    """Its reset does not put the coin back."""

    coin = 2

    def pay(self):
        found = self.coin * (self.cell == (0, 2))
        self.coin -= found
        return super().pay() + found


class Door(Clean):
    """The goal is shut until the key in the top right corner has been fetched."""

    def is_open(self, cell):
        return super().is_open(cell) and (cell != self.goal or (0, self.size - 1) in self.visited)


class Ransom(Clean):
    """The goal pays double with the key from the top right corner."""

    def pay(self):
        return super().pay() + 10 * (self.cell == self.goal and (0, self.size - 1) in self.visited)


class Deadline(Clean):
    """Reports its time limit as `terminated`."""

    def step(self, action):
        cell, reward, terminated, _, info = super().step(action)
        return cell, reward, terminated or self.steps == 30, False, info


class Totalling(gym.Wrapper):
    def reset(self, **options):
        self.total = 0.0
        return self.env.reset(**options)

    def step(self, action):
        cell, reward, *rest = self.env.step(action)
        self.total += reward
        return cell, self.total, *rest


class Fragile(Clean):
    """Raises at a fixed step of its life."""

    def __init__(self, life=1000, **layout):
        super().__init__(**layout)
        self.life = life

    def step(self, action):
        self.life -= 1
        if self.life < 0:
            raise RuntimeError("worn out")
        return super().step(action)

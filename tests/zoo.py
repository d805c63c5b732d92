"""Small Gymnasium environments of every awkward kind, and a slow, obvious solver for them.

Each is a table of outcomes, which only the solver reads: valuelab gets an ordinary environment.
"""

import dataclasses
import functools
import random
from collections.abc import Callable

import gymnasium as gym
import numpy as np

MOVES = (-1, 0), (1, 0), (0, -1), (0, 1)
END = None


@dataclasses.dataclass
class World:
    table: dict  # [state][action]: a list of (chance, next state or END, mean reward). Others are masked.
    starts: dict  # [state]: its chance.
    limit: int = 60
    noise: float = 0.0
    gamma: float = 0.95
    shows: Callable | None = None  # What is seen of a state, where that is not all of it.
    mask_in_info: bool = True
    salt: int = 0  # Changes the environment's luck, and nothing else.

    @functools.cached_property
    def actions(self):
        return 1 + max(action for row in self.table.values() for action in row)

    @functools.cached_property
    def observation(self):
        seen = {state: self.shows(state) if self.shows else state for state in self.table}
        numbers = {view: number for number, view in enumerate(sorted(set(seen.values())))}
        return {state: numbers[view] for state, view in seen.items()}

    @property
    def is_random(self):
        """Whether any step is. The start may be, either way."""
        return self.noise > 0 or any(
            len(outcomes) > 1 for row in self.table.values() for outcomes in row.values()
        )

    def backup(self, values, gamma, policy):
        """One Bellman backup, of the best action or else of policy[observation]."""

        def q(state, action):
            return sum(p * (r + gamma * values.get(to, 0)) for p, to, r in self.table[state][action])

        return {
            state: q(state, policy[self.observation[state]]) if policy else max(q(state, a) for a in row)
            for state, row in self.table.items()
        }

    def solved(self, steps, gamma, policy):
        values = {}
        for _ in range(steps):
            values = self.backup(values, gamma, policy)
        return values

    def value(self, policy=None):
        values = self.solved(int(25 / (1 - self.gamma)), self.gamma, policy)
        return sum(chance * values[state] for state, chance in self.starts.items())

    def mean_return(self, policy=None):
        values = self.solved(self.limit, 1, policy)
        return sum(chance * values[state] for state, chance in self.starts.items())

    def best_policy(self):
        values = self.solved(int(25 / (1 - self.gamma)), self.gamma, None)

        def q(outcomes):
            return sum(p * (r + self.gamma * values.get(to, 0)) for p, to, r in outcomes)

        return {self.observation[s]: max(row, key=lambda a: q(row[a])) for s, row in self.table.items()}


class Env(gym.Env):
    def __init__(self, world):
        self.world = world
        self.action_space = gym.spaces.Discrete(world.actions)
        self.observation_space = gym.spaces.Discrete(1 + max(world.observation.values()))
        self.dice = random.Random()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.dice.seed(seed * 1000 + self.world.salt)
        (self.state,) = self.dice.choices(list(self.world.starts), list(self.world.starts.values()))
        self.steps = 0
        return self.world.observation[self.state], self.info()

    def step(self, action):
        outcomes, draw = self.world.table[self.state][action], self.dice.random()
        for chance, state, reward in outcomes:  # noqa: B007
            if (draw := draw - chance) < 0:
                break
        if self.world.noise:
            reward += self.dice.gauss(0, self.world.noise)
        self.state, self.steps = self.state if state is END else state, self.steps + 1
        is_cut = self.steps >= self.world.limit and state is not END
        return self.world.observation[self.state], float(reward), state is END, is_cut, self.info()

    def mask(self):
        return [action in self.world.table[self.state] for action in range(self.world.actions)]

    def info(self):
        is_masked = len(self.world.table[self.state]) < self.world.actions
        return {"action_mask": self.mask()} if is_masked and self.world.mask_in_info else {}


class MethodEnv(Env):
    def action_masks(self):
        return np.array(self.mask())


def grid(text, slip=0.0, step=-1.0, goal=20.0, scale=1.0, masked=False, **world):
    """S starts, G wins and H ends; B pays 5 once; once in 500, I and T cost 3,000, and I ends."""
    rows = text.split()
    cells = {(r, c): letter for r, row in enumerate(rows) for c, letter in enumerate(row) if letter != "#"}

    def moved(cell, move):
        return to if (to := (cell[0] + move[0], cell[1] + move[1])) in cells else cell

    def arrivals(chance, cell, has_badge):
        letter, state = cells[cell], (cell, has_badge or cells[cell] == "B")
        if letter in "GH":
            return [(chance, END, goal if letter == "G" else -goal)]
        if letter in "IT":
            return [(chance * 0.998, state, step), (chance * 0.002, END if letter == "I" else state, -3000)]
        return [(chance, state, step + 5 * (letter == "B" and not has_badge))]

    table, queue = {}, [(cell, False) for cell, letter in cells.items() if letter == "S"]
    starts = dict.fromkeys(queue, 1 / len(queue))
    for state in queue:
        if state in table:
            continue
        (cell, has_badge), table[state] = state, {}
        for action, move in enumerate(MOVES):
            ways = [(1 - slip, move), (slip / 2, move[::-1]), (slip / 2, (-move[1], -move[0]))]
            outcomes = [one for p, way in ways if p for one in arrivals(p, moved(cell, way), has_badge)]
            if not (masked and moved(cell, move) == cell):
                table[state][action] = [(p, to, scale * reward) for p, to, reward in outcomes]
                queue += [to for _, to, _ in outcomes if to is not END]
    return World(table, starts, **world)


def arms(*outcomes, **world):
    return World({0: {at: [(p, END, r) for p, r in arm] for at, arm in enumerate(outcomes)}}, {0: 1}, **world)


def tangle(seed, states=8, ending=0.15, **world):
    """A model drawn at random."""
    dice = random.Random(seed)

    def outcomes():
        split = dice.random() * (1 - ending)
        onward = [(p, dice.randrange(states), dice.randint(-3, 5)) for p in (split, 1 - ending - split)]
        return onward + [(ending, END, 0)] * bool(ending)

    table = {state: {action: outcomes() for action in range(3)} for state in range(states)}
    for state in range(states):  # So that all can be reached.
        chance, _, reward = table[state][0][0]
        table[state][0][0] = chance, (state + 1) % states, reward
    return World(table, {0: 1}, **world)


def shop(**world):
    """Stock is ordered at 2 and sold at 5, for ever."""

    def week(stock, order):
        shelf = min(stock + order, 4)
        demands = (0.2, 0), (0.4, 1), (0.3, 2), (0.1, 3)
        return [(p, max(shelf - d, 0), 5 * min(shelf, d) - 2 * order - 0.3 * shelf) for p, d in demands]

    return World(
        {stock: {order: week(stock, order) for order in range(3)} for stock in range(5)}, {0: 1}, **world
    )


def pile(**world):
    """Take one to three counters of seven, at a cost of 1 a move."""
    table = {n: {a: [(1, n - a - 1 or END, -1)] for a in range(min(n, 3))} for n in range(1, 8)}
    return World(table, {7: 1}, **world)


def hidden_exit():
    """A ring of six cells. The exit is drawn at each reset, and never shown."""
    places = [(cell, exit) for cell in range(6) for exit in range(6) if cell != exit]
    table = {
        (cell, exit): {
            action: [(1, END, 1) if (to := (cell + way) % 6) == exit else (1, (to, exit), -0.1)]
            for action, way in enumerate((-1, 1))
        }
        for cell, exit in places
    }
    return World(table, dict.fromkeys(places, 1 / len(places)), shows=lambda state: state[0])


def scattered(dice, **options):
    cells = ["H" if dice() < 0.25 else "." for _ in range(9)]
    return grid(f"S... {''.join(cells[:3])}. {''.join(cells[3:6])}. {''.join(cells[6:])}G", **options)


class DrawnEnv(Env):
    """Its layout is drawn as it is built."""

    def __init__(self, dice, **options):
        super().__init__(scattered(dice, **options))


ROOM, LEDGE = "S... .H.. ...H H..G", "S.I.G ....."

WORLDS = {
    "plain": lambda: grid(ROOM),
    "random starts": lambda: grid("S.S. .H.S S..H H..G"),
    "uneven starts": lambda: dataclasses.replace(
        grid("S..S..G"), starts={((0, 0), False): 0.9, ((0, 3), False): 0.1}
    ),
    "slippery": lambda: grid(ROOM, slip=0.2),
    "noisy": lambda: grid("S... .... .... ...G", noise=1),
    "noisy and slippery": lambda: grid(ROOM, slip=0.1, noise=2),
    "noisy, paid at the goal alone": lambda: grid("S.. ... ..G", step=0, goal=5, noise=0.5),
    "close arms": lambda: arms([(1, 1.0)], [(1, 1.02)], [(1, 0.9)], noise=1),
    "coins": lambda: arms([(0.3, 1), (0.7, 0)], [(0.6, 1), (0.4, 0)]),
    "tangle": lambda: tangle(1),
    "noisy tangle": lambda: tangle(2, noise=3),
    "endless tangle": lambda: tangle(3, ending=0, limit=30),
    "shop": lambda: shop(limit=20),
    "thin ice": lambda: grid(LEDGE),
    "thin ice that must be crossed": lambda: grid("S.I.G", goal=40),
    "rare toll": lambda: grid(LEDGE.replace("I", "T")),
    "thin ice and noise": lambda: grid(LEDGE, noise=1),
    "jackpot": lambda: arms([(1, 1)], [(0.998, 0), (0.002, 2000)]),
    "masked walls": lambda: grid("S.#. .... #.H. ...G", masked=True),
    "masked and slippery": lambda: grid("S.#. .... #.H. ...G", masked=True, slip=0.2),
    "masked pile": pile,
    "masked by a method": lambda: pile(mask_in_info=False),
    "hidden badge": lambda: grid("B.S..G", shows=lambda state: state[0]),
    "hidden badge, slippery": lambda: grid("B.S. ...G", slip=0.2, shows=lambda state: state[0]),
    "hidden exit": hidden_exit,
    "tight limit": lambda: grid("B...S...G", step=-0.1, limit=10, gamma=0.99),
    "tight limit, slippery": lambda: grid("S... ...G", slip=0.3, limit=7),
    "limit hides states": lambda: grid("G..S..........", limit=6),
    "far goal": lambda: grid("S" + "." * 30 + "G", gamma=0.5, limit=80),
    "far goal, slippery": lambda: grid("S" + "." * 24 + "G", slip=0.1, gamma=0.5, limit=120),
    "tiny rewards": lambda: grid(ROOM, scale=1e-9),
    "tiny and noisy": lambda: grid(ROOM, scale=1e-9, noise=1e-9),
    "huge rewards": lambda: grid(ROOM, scale=1e9, slip=0.1),
}


def made(world):
    return (Env if world.mask_in_info else MethodEnv)(world)


def _shifted(env):
    space = gym.spaces.Discrete(env.observation_space.n, start=3)
    return gym.wrappers.TransformObservation(env, lambda seen: seen + 3, space)


# Each gives an environment whose `unwrapped.world` is its truth.
ANIMALS = {name: lambda make=make: made(make()) for name, make in WORLDS.items()} | {
    "one-hot": lambda: gym.wrappers.FlattenObservation(made(grid("S.. .H. ..G", slip=0.1))),
    "shifted": lambda: _shifted(made(grid(ROOM))),
    "recorded": lambda: gym.wrappers.RecordEpisodeStatistics(made(grid(ROOM, noise=1))),
    "drawn by the global generator": lambda: DrawnEnv(random.random),
    "drawn by an unseeded generator": lambda: DrawnEnv(np.random.default_rng().random, slip=0.1),
}

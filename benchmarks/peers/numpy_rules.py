"""The rules that MushroomRL lacks, in plain NumPy. Each is a generator that yields after each step."""

import heapq
import itertools
import random
from collections import defaultdict, deque

import numpy as np
from workload import OPTIONS, report
from worlds import Maze, make_world

ALPHA, GAMMA, EPSILON = OPTIONS["learning_rate"], OPTIONS["gamma"], OPTIONS["epsilon_end"]


def choose(values):
    """ε-greedy, with ties broken at random. On so few numbers, a list and `random` are faster than NumPy."""
    if random.random() < EPSILON:
        return random.randrange(len(values))
    values = values.tolist()
    best = max(values)
    if values.count(best) == 1:
        return values.index(best)
    return random.choice([action for action, value in enumerate(values) if value == best])


def n_step_sarsa(world):
    q, waiting = np.zeros((world.states, world.actions)), deque()
    while True:
        state, is_over = world.reset(), False
        action = choose(q[state])
        while not is_over:
            after, reward, terminated, truncated = world.step(action)
            waiting.append((state, action, reward))
            state, action, is_over = after, choose(q[after]), terminated or truncated
            while len(waiting) >= (1 if is_over else OPTIONS["n_step"]):
                target = 0.0 if terminated else q[state, action]
                for _, _, reward in reversed(waiting):
                    target = reward + GAMMA * target
                oldest = waiting.popleft()[:2]
                q[oldest] += ALPHA * (target - q[oldest])
            yield


def monte_carlo(world):
    q = np.zeros((world.states, world.actions))
    while True:
        state, episode, terminated, truncated = world.reset(), [], False, False
        while not (terminated or truncated):
            pair = state, choose(q[state])
            state, reward, terminated, truncated = world.step(pair[1])
            episode.append((pair, reward))
            yield
        gain = 0.0 if terminated else (1 - EPSILON) * q[state].max() + EPSILON * q[state].mean()
        first_returns = {}
        for pair, reward in reversed(episode):
            first_returns[pair] = gain = reward + GAMMA * gain
        for pair, gain in first_returns.items():
            q[pair] += ALPHA * (gain - q[pair])


class Model:
    """What has followed each state and action. Like valuelab's, its targets average over all of that."""

    def __init__(self, world):
        self.world, self.q = world, np.zeros((world.states, world.actions))
        self.outcomes, self.sources, self.memories = defaultdict(dict), defaultdict(list), []

    def real_steps(self):
        """Act and record for ever, yielding each state and action."""
        while True:
            state, terminated, truncated = self.world.reset(), False, False
            while not (terminated or truncated):
                pair = state, choose(self.q[state])
                state, reward, terminated, truncated = self.world.step(pair[1])
                if state not in self.outcomes[pair]:
                    self.sources[state].append(pair)
                    self.memories.append(pair)
                times, rewards = self.outcomes[pair].get(state, (0, 0.0))
                self.outcomes[pair][state] = times + 1, rewards + reward
                yield pair

    def best(self, state):
        """0 where an episode ends, since nothing is ever learned there."""
        return max(self.q[state].tolist())

    def error(self, pair):
        total = tries = 0
        for after, (times, rewards) in self.outcomes[pair].items():
            total, tries = total + rewards + times * GAMMA * self.best(after), tries + times
        return total / tries - self.q[pair]


def dyna_q(world):
    model = Model(world)
    for taken in model.real_steps():
        for pair in taken, *random.choices(model.memories, k=OPTIONS["planning_steps"]):
            model.q[pair] += ALPHA * model.error(pair)
        yield


def prioritised_sweeping(world):
    model, heap, priorities = Model(world), [], {}

    def update(pair):
        before = model.best(pair[0])
        model.q[pair] += ALPHA * model.error(pair)
        if model.best(pair[0]) != before:
            for source in model.sources[pair[0]]:
                if (priority := abs(float(model.error(source)))) > priorities.get(source, 0):
                    priorities[source] = priority
                    heapq.heappush(heap, (-priority, source))

    for taken in model.real_steps():
        update(taken)
        planned = 0
        while priorities and planned < OPTIONS["planning_steps"]:
            priority, pair = heapq.heappop(heap)
            if priorities.get(pair) == -priority:  # Otherwise it has been queued again, higher.
                del priorities[pair]
                update(pair)
                planned += 1
        yield


def tile_coder(world):
    """How many tiles there are, and a function from a state to those that it lies in."""
    if isinstance(world, Maze):
        return world.states, lambda cell: slice(cell, cell + 1)
    tilings, across = OPTIONS["tilings"], OPTIONS["tiles"] + 1
    shifts = np.outer(np.arange(tilings), [1, 3]) % tilings / tilings
    scale, strides = OPTIONS["tiles"] / (world.high - world.low), np.array([across, 1])
    firsts = np.arange(tilings) * across**2
    return tilings * across**2, lambda at: firsts + ((at - world.low) * scale + shifts).astype(int) @ strides


def linear_q_learning(world):
    size, tiles_of = tile_coder(world)
    weights, step_size = np.zeros((size, world.actions)), ALPHA / OPTIONS["tilings"]
    while True:
        tiles, terminated, truncated = tiles_of(world.reset()), False, False
        while not (terminated or truncated):
            values = weights[tiles].sum(axis=0)
            action = choose(values)
            state, reward, terminated, truncated = world.step(action)
            next_tiles = tiles_of(state)
            future = 0.0 if terminated else max(weights[next_tiles].sum(axis=0).tolist())
            weights[tiles, action] += step_size * (reward + GAMMA * future - values[action])
            tiles = next_tiles
            yield


RULES = {
    rule.__name__.replace("_", "-"): rule
    for rule in (n_step_sarsa, monte_carlo, dyna_q, prioritised_sweeping, linear_q_learning)
}


def train():
    random.seed(0)
    world = make_world()
    steps = sum(1 for _ in itertools.islice(RULES[OPTIONS["rule"]](world), OPTIONS["steps"]))
    assert world.has_learned(), "It should have found the goal."
    return steps


report(train, repeats=2)

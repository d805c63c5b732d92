"""Slow, obvious answers in exact fractions, and small random models and mazes to ask about."""

from fractions import Fraction

import numpy as np

from valuelab.maze.layout import Maze, Rules
from valuelab.mdp.model import Model

NEARLY_ONE = 1 - Fraction(1, 10**40)  # Stands in for γ = 1: an infinite value comes out as a huge one.
HUGE = 1e20
WON, ENDED = "won", "ended"


def model_of(table, start=None, max_steps=100, has_goal=True):
    """From table[state][action] = [(chance, next state, reward), …]. An empty list is not allowed."""
    states, actions = len(table), max(map(len, table))
    shape = states, actions, max(len(outcomes) for row in table for outcomes in row)
    next_state, chance, reward = np.zeros(shape, int), np.zeros(shape), np.zeros(shape)
    for s, row in enumerate(table):
        for a, outcomes in enumerate(row):
            for k, (p, target, r) in enumerate(outcomes):
                target = {WON: states, ENDED: states + 1}.get(target, target)
                chance[s, a, k], next_state[s, a, k], reward[s, a, k] = p, target, r
    start = np.eye(states)[0] if start is None else start
    return Model(next_state, chance, reward, chance.any(axis=2), start, max_steps, has_goal)


def random_model(seed):
    """With forbidden actions, zero chances, repeated outcomes, and plenty of free loops."""
    random = np.random.default_rng(seed)
    states, actions, outcomes = shape = random.integers(1, [8, 4, 5])
    allowed = random.random((states, actions)) < 0.8
    allowed[np.arange(states), random.integers(actions, size=states)] = True
    pays = random.random((states, actions, 1)) < random.choice([0.2, 0.6, 1])
    return Model(
        next_state=random.integers(states + random.choice([0, 1, 2, 2]), size=shape),
        chance=random.multinomial(4, np.ones(outcomes) / outcomes, (states, actions)) / 4,
        reward=random.normal(random.choice([-2, 0]), 1, shape) * pays,
        allowed=allowed,
        start=random.multinomial(2, np.ones(states) / states) / 2,
        max_steps=int(random.choice([1, 2, 7, 60])),
        has_goal=True,
    )


def random_maze(seed, rows=3, cols=3, **rules):
    random = np.random.default_rng(seed)
    letters = random.choice(list(".#HBS"), rows * cols, p=[0.65, 0.17, 0.1, 0.04, 0.04])
    letters[random.permutation(rows * cols)[:3]] = list("SGB")
    drawn = {
        "slip": random.choice([0, 0, 0.2, 1]),
        "badges": str(random.choice(["once", "respawn"])),
        "step_reward": random.choice([-0.05, -0.05, 0, -3]),
        "goal_reward": random.choice([50, 1, -10]),
        "max_steps": random.choice([3, 20, 200]),
    }
    return Maze(tuple(map("".join, letters.reshape(rows, cols))), Rules(**drawn | rules))


def random_policy(model, seed):
    return (np.random.default_rng(seed).random(model.allowed.shape) + model.allowed).argmax(axis=1)


def _outcomes(model, s, a):
    chances = [Fraction(p) for p in model.chance[s, a]]
    for p, target, r in zip(chances, model.next_state[s, a], model.reward[s, a], strict=True):
        yield p / sum(chances), target, Fraction(r)


def _policy_values(model, gamma, policy):
    """Gauss–Jordan elimination of (I − γP) v = r."""
    n = model.states
    rows = [[Fraction(i == j) for j in range(n + 1)] for i in range(n)]
    for s in range(n):
        for p, target, r in _outcomes(model, s, policy[s]):
            rows[s][n] += p * r
            if target < n:
                rows[s][target] -= gamma * p
    for i in range(n):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for j in range(n):
            if j != i and rows[j][i]:
                rows[j] = [x - rows[j][i] * y for x, y in zip(rows[j], rows[i], strict=True)]
    return [row[n] for row in rows] + [0, 0]


def _fraction(gamma):
    return NEARLY_ONE if gamma == 1 else Fraction(gamma)


def policy_values(model, gamma, policy):
    return np.array(_policy_values(model, _fraction(gamma), policy)[:-2], float)


def optimal_action_values(model, gamma):
    gamma, policy = _fraction(gamma), model.allowed.argmax(axis=1).tolist()
    while True:
        v = _policy_values(model, gamma, policy)
        q = [
            [
                sum(p * (r + gamma * v[t]) for p, t, r in _outcomes(model, s, a)) if allowed else -np.inf
                for a, allowed in enumerate(model.allowed[s])
            ]
            for s in range(model.states)
        ]
        if all(max(q[s]) == v[s] for s in range(model.states)):
            return np.array(q, float)
        policy = [row.index(max(row)) for row in q]


def return_within_limit(model, policy=None, reward=None):
    """Plain backward induction: the best return, or a policy's."""
    reward, v = model.reward if reward is None else reward, np.zeros(model.states + 2)
    for _ in range(model.max_steps):
        q = np.where(model.allowed, (model.chance * (reward + v[model.next_state])).sum(axis=2), -np.inf)
        v[:-2] = q.max(axis=1) if policy is None else q[np.arange(model.states), policy]
    return model.start @ v[:-2]


def toy_text(name):
    """A Gymnasium toy-text model, in which to end on anything but a zero reward is to win."""
    import gymnasium as gym

    env = gym.make(name)
    table = [
        [
            [(p, (WON if r else ENDED) if ends else target, r) for p, target, r, ends in outcomes]
            for outcomes in row.values()
        ]
        for row in env.unwrapped.P.values()
    ]
    return model_of(table, env.unwrapped.initial_state_distrib, env.spec.max_episode_steps or 1000)

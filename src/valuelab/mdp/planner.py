"""The search for an optimal policy: sweeps, with exact evaluation where they are slow to settle."""

import math

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.mdp.kernels.bellman import (
    Bellman,
    InfiniteValue,
    action_values,
    advantages,
    expectation,
    rounding,
    typical,
)
from valuelab.mdp.kernels.chain import chain_of, chain_values
from valuelab.mdp.kernels.graph import UNREACHABLE, predecessors_of, routes
from valuelab.mdp.kernels.sweeps import Sweeps, sweep

_LONGEST_EPISODE = 1e9  # At γ = 1, rounding cannot tell earning for longer from earning for ever.
_REPEATS = 16
_TURNS_INWARDS = (
    16  # One sweep in so many runs the other way, to propagate rewards that are far from the goal.
)


class Planner:
    """Holds values and a policy, and improves them. `guess` may give values to begin from, at γ < 1.

    Once no backup can move a value by more than `slack`, all are within slack / (1 − γ) of the
    optimum; at γ = 1, within slack times the length of an optimal episode. At γ = 1 the policy starts
    with finite values and changes only for a gain, so it can come to loop only where looping pays.
    """

    policy: Ints
    values: Floats
    slack: float

    def __init__(self, bellman: Bellman, guess: Floats | None = None) -> None:
        self.bellman, self.predecessors = bellman, predecessors_of(bellman)
        self.states = np.arange(len(bellman.reward))
        self.won, self.ended = len(self.states), len(self.states) + 1
        self.wanted_slack = self.bellman.tolerance * (1 - bellman.gamma)

        allowed = bellman.reward > -np.inf
        self.policy = allowed.argmax(axis=1)
        way_out = routes(bellman, self.predecessors, allowed, [self.won], [self.ended])
        self.policy[way_out.order] = way_out.action[way_out.order]
        order = np.concatenate([way_out.order, self.states[way_out.distance[:-2] == UNREACHABLE]])
        self.outwards = Sweeps.over(bellman, self.predecessors, order)
        self.inwards = self.outwards._replace(order=self.outwards.order[::-1].copy())
        if guess is not None:
            self._restart(np.append(guess, [0, 0]))
        elif bellman.gamma < 1:
            self._start_at_typical_value()
        else:
            self._start_finite()

    def optimise(self) -> None:
        """Reach the optimum, by whichever of sweeps and exact evaluation gets there sooner."""
        self._converge()
        if self.bellman.gamma < 1 and max(self.slack, rounding(self.values)) > self.wanted_slack:
            self._refine()
        else:
            self._prefer_to_finish()

    def sweep(self, repeats: int = _REPEATS) -> bool:
        """Back up in place, from the goal outwards, for about the cost of `evaluate`. True once settled."""
        for turn in range(1, 40 + math.isqrt(len(self.states)) // 4):
            job = self.outwards if turn % _TURNS_INWARDS else self.inwards
            if sweep(self.bellman, job, self.values, self.policy, self.slack, repeats) == 0:
                return True
        return False

    def evaluate(self) -> None:
        """Set the values to exactly what the policy earns."""
        values = chain_values(self.bellman, chain_of(self.bellman, self.policy, self.states))
        most = _LONGEST_EPISODE * abs(self.bellman.reward.max()) if self.bellman.gamma == 1 else np.inf
        if not np.isfinite(values).all() or values.max() > most + self.bellman.tolerance:
            raise InfiniteValue(
                "At γ = 1 the optimal value is not finite: a policy can go round a loop for ever, or as good "
                "as, and gain reward each time. Use a γ below 1, or take the reward out of the loop."
            )
        self._restart(values)

    def action_values(self) -> Floats:
        return action_values(self.bellman, self.values)

    def _restart(self, values: Floats) -> None:
        self.values, self.slack = values, max(self.wanted_slack, rounding(values))
        self.outwards.due[:] = 1

    def _converge(self) -> None:
        tried = set()
        # At γ = 1, a slack that suited far larger values is not to be trusted.
        while not self.sweep() or (self.bellman.gamma == 1 and self.slack > 16 * rounding(self.values)):
            self.evaluate()
            if (policy := hash(self.policy.tobytes())) in tried:
                break  # Policies only improve, so this is the best that rounding can tell apart.
            tried.add(policy)

    def _refine(self) -> None:
        """Solve for the error that rounding left, which near γ = 1 can hide a better action.

        With advantages for rewards the best policy is the same (Ng, Harada and Russell, 1999),
        and its values are that small error.
        """
        bellman, values, previous = self.bellman, self.values, np.inf
        while True:
            self.bellman = bellman._replace(reward=advantages(bellman, values, values[:-2]))
            self.evaluate()
            self._converge()
            values, change = values + self.values, np.abs(self.values).max()
            only_noise = change > previous / 2 and self.values.sum() <= 0
            if change <= max(self.bellman.tolerance, rounding(values)) or only_noise:
                break
            previous = change
        self._prefer_to_finish()
        self.bellman, self.values = bellman, values

    def _prefer_to_finish(self) -> None:
        """Among equally good actions, take those that reach a goal, or else those that end the episode."""
        q = self.action_values()
        greedy = q.argmax(axis=1)
        best = q >= q[self.states, greedy, None] - self.slack
        if self.bellman.gamma == 1:  # Near ties add up without limit, so only states that may idle are free.
            best &= np.abs(self.values[:-2, None]) <= self.slack
            best[self.states, self.policy] = True
        self.policy = np.where(best[self.states, self.policy], self.policy, greedy)
        way_out = routes(self.bellman, self.predecessors, best, [self.won], [self.ended])
        self.policy[way_out.order] = way_out.action[way_out.order]

    def _start_at_typical_value(self) -> None:
        """Begin at what a typical state is worth without a goal, which is already right far from one."""
        bellman, some = self.bellman, slice(None, None, len(self.states) // 1000 + 1)
        ends = expectation(bellman.chance[some], bellman.next_state[some] >= self.won)
        level = typical(bellman.reward[some] / (1 - bellman.gamma + bellman.gamma * ends))
        self._restart(np.append(np.full(len(self.states), level), [0, 0]))

    def _start_finite(self) -> None:
        """Begin from a policy that idles for nothing wherever it can, and elsewhere gets there or ends."""
        idles = _idle_actions(self.bellman)
        idle = np.flatnonzero(idles.any(axis=1))
        way = routes(
            self.bellman,
            self.predecessors,
            self.bellman.reward > -np.inf,
            np.append(idle, self.won),
            [self.ended],
        )
        if trapped := np.count_nonzero(way.distance[:-2] == UNREACHABLE):
            raise InfiniteValue(
                f"At γ = 1 the optimal value is not finite: from {trapped:,} of the {len(self.states):,} "
                "states the episode can never end, and rewards or costs go on for ever. Use a γ below 1."
            )
        self.policy[way.order], self.policy[idle] = way.action[way.order], idles[idle].argmax(axis=1)
        self.evaluate()


def _idle_actions(bellman: Bellman) -> Bools:
    """[state, action]: it pays nothing, and so can every step after it."""
    idles: Bools = bellman.reward == 0
    while True:
        can_idle = np.append(idles.any(axis=1), [True, True])
        spoilt = (~can_idle[bellman.next_state[idles]] & (bellman.chance[idles] > 0)).any(axis=1)
        if not spoilt.any():
            return idles
        idles[idles.nonzero()] = ~spoilt

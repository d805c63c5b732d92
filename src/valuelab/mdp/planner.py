"""The search for an optimal policy: sweeps that only ever raise values, and exact evaluation between them."""

import math

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.jit import hot_kernel
from valuelab.mdp.bellman import (
    TOLERANCE,
    WORK_PER_CALL,
    Bellman,
    InfiniteValue,
    action_values,
    advantages,
    expectation,
    rounding,
)
from valuelab.mdp.chain import chain_of, chain_values
from valuelab.mdp.graph import UNREACHABLE, Sources, routes, sources_of


class Planner:
    """Holds a policy, and values that it is sure to earn. Both only improve.

    Once no backup can raise a value by more than `slack`, all are within slack / (1 − γ) of the
    optimum; at γ = 1, within slack times the length of an optimal episode.
    """

    def __init__(self, bellman: Bellman) -> None:
        self.bellman, self.sources = bellman, sources_of(bellman)
        self.states = np.arange(len(bellman.reward))
        self.won, self.ended = len(self.states), len(self.states) + 1
        self.slack = self.wanted_slack = TOLERANCE * (1 - bellman.gamma)
        self.stale = np.ones(len(self.states), bool)

        allowed = bellman.reward > -np.inf
        self.policy = allowed.argmax(axis=1)
        way_out = routes(bellman, self.sources, allowed, [self.won], [self.ended])
        self.policy[way_out.order] = way_out.action[way_out.order]
        self.order = np.concatenate([way_out.order, self.states[way_out.distance[:-2] == UNREACHABLE]])
        if bellman.gamma < 1:
            self._start_low()
        else:
            self._start_finite()

    def optimise(self) -> None:
        """Reach the optimum, by whichever of sweeps and exact evaluation gets there sooner."""
        self._converge()
        if self.bellman.gamma < 1 and rounding(self.values) > self.wanted_slack:
            # Rounding could hide a better action. With advantages for rewards, the best policy
            # is the same (Ng, Harada and Russell, 1999) and its values are the small error that remains.
            self.evaluate()
            bellman, rough = self.bellman, self.values
            self.bellman = bellman._replace(reward=advantages(bellman, rough, rough[:-2]))
            self.evaluate()
            self._converge()
            self._prefer_to_finish()
            self.bellman, self.values = bellman, rough + self.values
        else:
            self._prefer_to_finish()

    def sweep(self) -> bool:
        """Back up in place, from the goal outwards, for about the cost of `evaluate`. True once settled."""
        budget = self.bellman.chance.size * (30 + math.isqrt(len(self.states)))
        while budget > 0 and self.stale.any():
            work = min(budget, WORK_PER_CALL)
            _sweep(
                self.bellman, self.sources, self.order, self.stale, self.values, self.policy, self.slack, work
            )
            budget -= work
        return not self.stale.any()

    def evaluate(self) -> None:
        """Raise the values to exactly what the policy earns."""
        values = chain_values(self.bellman, chain_of(self.bellman, self.policy, self.states))
        if values is None or not np.isfinite(values).all():
            raise InfiniteValue(
                "At γ = 1 the optimal value is not finite: a policy can go round a loop for ever and gain "
                "reward each time. Use a γ below 1, or take the reward out of the loop."
            )
        self.values, self.slack = values, max(self.wanted_slack, rounding(values))
        self.stale[:] = True

    def action_values(self) -> Floats:
        return action_values(self.bellman, self.values)

    def _converge(self) -> None:
        tried = set()
        # Policies only improve, so one that comes back is the best that rounding can tell apart.
        while not self.sweep():
            self.evaluate()
            if (policy := hash(self.policy.tobytes())) in tried:
                break
            tried.add(policy)

    def _prefer_to_finish(self) -> None:
        """Among equally good actions, take those that reach a goal, or else those that end the episode."""
        best = self.action_values() >= self.values[:-2, None] - self.slack
        way_out = routes(self.bellman, self.sources, best, [self.won], [self.ended])
        self.policy[way_out.order] = way_out.action[way_out.order]

    def _start_low(self) -> None:
        """Begin at the highest single value that every state can keep up."""
        bellman = self.bellman
        ends = expectation(bellman.chance, bellman.next_state >= self.won)
        kept_up = bellman.reward / (1 - bellman.gamma + bellman.gamma * ends)
        safest = kept_up.argmax(axis=1)
        floor = kept_up[self.states, safest].min()
        self.policy = np.where(kept_up[self.states, self.policy] < floor, safest, self.policy)
        self.values = np.append(np.full(len(self.states), floor), [0, 0])

    def _start_finite(self) -> None:
        """Begin from a policy that idles for nothing wherever it can, and elsewhere gets there or ends."""
        idles = _idle_actions(self.bellman)
        idle = np.flatnonzero(idles.any(axis=1))
        way = routes(
            self.bellman, self.sources, self.bellman.reward > -np.inf, np.append(idle, self.won), [self.ended]
        )
        if trapped := np.count_nonzero(way.distance[:-2] == UNREACHABLE):
            raise InfiniteValue(
                f"At γ = 1 the optimal value is not finite: from {trapped:,} of the {len(self.states):,} states "
                "the episode can never end, and rewards or costs go on for ever. Use a γ below 1."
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


@hot_kernel
def _sweep(
    bellman: Bellman,
    sources: Sources,
    order: Ints,
    stale: Bools,
    values: Floats,
    policy: Ints,
    slack: float,
    work: int,
) -> None:
    """Back up the stale states, those whose successors have risen, until none is left or the work is done."""
    raised = True
    while raised and work > 0:
        raised = False
        for state in order:
            work -= 1
            if not stale[state]:
                continue
            work -= bellman.chance.shape[1] * bellman.chance.shape[2]
            stale[state] = False
            best, choice = -np.inf, 0
            for action in range(bellman.chance.shape[1]):
                value = bellman.action_value(values, state, action)
                if value > best:
                    best, choice = value, action
            if best > values[state] + slack:
                values[state], policy[state], raised = best, choice, True
                for source in sources.of(state):
                    stale[source] = True

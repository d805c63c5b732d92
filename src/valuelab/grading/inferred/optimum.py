"""The optimum of a model that was fitted to samples.

The fitted optimum is too high, since maximising picks out lucky samples. Its policy, scored on fresh
episodes, errs low. The truth lies between the two (Mak, Morton and Wood, 1999).
"""

import math
from typing import cast

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.inference.model import InferredTruth
from valuelab.envs.truth import Truth
from valuelab.grading.inferred.model_check import ModelCheck
from valuelab.grading.inferred.play import is_well_tested, play
from valuelab.grading.optimum import FAILED, Bracket, Optimum
from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade, Measure
from valuelab.mdp.grader import BY_RETURN, FAINT, Grader
from valuelab.mdp.kernels.horizon import finite_horizon_policy

_CUT_OFF = "The step limit hides some states, so the gap is unknown, and the verdict goes by the return."
_MAY_BE_INFINITE = "At γ = 1 the samples leave it open whether the optimal value is finite. Use a γ below 1."
_SEED = 2**63  # No run or grade has this one, so the optimum's episodes are never a policy's.
_RESAMPLINGS = 40
_WELL_TRIED = 100


def estimated_optimum(truth: Truth, gamma: float) -> Optimum | None:
    """Worked out once for each γ, from a fixed seed, so that all grades share it."""
    truth = cast(InferredTruth, truth)
    if gamma not in truth.optima and not truth.failures:
        truth.optima[gamma] = _estimate(truth, gamma, np.random.default_rng(_SEED))
    return None if truth.failures else truth.optima[gamma]


def _estimate(truth: InferredTruth, gamma: float, rng: np.random.Generator) -> Optimum:
    model, grader = truth.model, truth.grader(gamma)
    plan = grader.solution.policy[None] if grader.solution else finite_horizon_policy(model)
    played, is_surprising = _played(truth, plan, gamma, rng)
    is_estimate = truth.is_estimate or is_surprising
    is_certain = not is_estimate and np.count_nonzero(model.start) == 1
    others = [grader] if is_certain else [Grader(truth.resampled(rng), gamma) for _ in range(_RESAMPLINGS)]
    values = _bootstrap_interval(grader.optimal_value, [other.optimal_value for other in others])
    returns = _bootstrap_interval(grader.optimal_return, [other.optimal_return for other in others])

    value = played.estimate("value") if is_estimate else values
    best_value = Bracket(value, values.high) if value and math.isfinite(values.high) else None
    measure, note = _measure(truth, grader, best_value)
    if note == _CUT_OFF:
        best_value = None

    def earned_by(other: Ints) -> Estimate:
        """Another plan is played only if the model says that it would earn noticeably more."""
        own = played.estimate("mean_return")
        assert own
        to_gain = grader.optimal_return - grader.mean_return(plan[-1])
        if to_gain <= own.high - own.mean or np.array_equal(other, plan):
            return own
        return max(own, _played(truth, other, gamma, rng)[0].estimate("mean_return") or own)

    if is_estimate:
        best_return = Bracket(earned_by(finite_horizon_policy(model)), returns.high)
        stationary = (
            earned_by(grader.best_stationary_policy[None]) if measure == "return" else best_return.attained
        )
    else:
        best_return = Bracket(returns, returns.high)
        stationary = Estimate.certain(grader.stationary_return) if measure == "return" else returns
    surely_best = _surely_best(truth, [grader, *others]) if best_value else None
    return Optimum(best_value, best_return, stationary, measure, note, is_certain, is_surprising, surely_best)


def _measure(truth: InferredTruth, grader: Grader, value: Bracket | None) -> tuple[Measure, str | None]:
    """What to judge by, and why if that is not the value."""
    gamma = grader.gamma
    if truth.is_cut_off and gamma**truth.model.max_steps > FAINT:
        return "return", _CUT_OFF
    if value is None:
        return "return", grader.note or _MAY_BE_INFINITE
    if grader.measure == "value" and grader.discounted_goal_reward < value.estimate.high - value.estimate.low:
        return "return", f"At γ = {gamma} the reward is too far away to show through the noise, {BY_RETURN}"
    return grader.measure, grader.note


def _played(truth: InferredTruth, plan: Ints, gamma: float, rng: np.random.Generator) -> tuple[Grade, bool]:
    """What a plan[steps left − 1, state] earns, and whether it met anything new."""
    model, last = truth.model, len(plan) - 1

    def choose(state: int, steps: int, reader: Reader) -> int:
        if state >= model.states:
            return int(reader.allowed.argmax())
        return plan.item(min(model.max_steps - steps - 1, last), state)

    played = play(truth, choose, gamma, rng, not last and is_well_tested(truth, plan[0]))
    if (check := ModelCheck(truth, played)).has_failed():
        truth.failures.append(FAILED)
    return played.grade(truth, plan[-1], gamma), check.has_surprise


def _bootstrap_interval(fitted: float, resampled: list[float]) -> Estimate:
    centre, spread = float(np.mean(resampled)), 2.2 * float(np.std(resampled))
    return Estimate(fitted, centre - spread, centre + spread).including(fitted)


def _surely_best(truth: InferredTruth, graders: list[Grader]) -> Bools:
    """Only where every action of the state was tried often enough to have shown what it can do."""
    model = truth.model
    is_sure = ((truth.counts.sum(axis=2) >= _WELL_TRIED) | ~model.allowed).all(axis=1, keepdims=True)
    for grader in graders:
        assert grader.solution
        q: Floats = grader.solution.action_values
        is_sure = is_sure & (q >= q.max(axis=1, keepdims=True) - 1e-7 * model.unit)
    return is_sure

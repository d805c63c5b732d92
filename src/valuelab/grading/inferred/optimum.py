"""The optimum of a model that was fitted to samples.

The fitted optimum is too high, since it favours whatever was lucky. Its policy, scored on fresh episodes,
errs low. The truth lies between the two (Mak, Morton and Wood, 1999).
"""

import math
from typing import cast

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.inference.truth import InferredTruth
from valuelab.envs.truth import Truth
from valuelab.grading.inferred.play import is_proven, play
from valuelab.grading.inferred.testing import Test
from valuelab.grading.optimum import FAILED, Best, Optimum
from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade
from valuelab.mdp.grader import BY_RETURN, FAINT, Grader
from valuelab.mdp.kernels.bellman import action_values, bellman_of
from valuelab.mdp.model import Model

_CUT_OFF = "The step limit hides some states, so the gap is unknown, and the verdict goes by the return."
_MAY_BE_INFINITE = "At γ = 1 the samples leave it open whether the optimal value is finite. Use a γ below 1."
_SEED = 2**63  # No run or grade has this one, so the optimum's episodes are never a policy's.
_RESAMPLINGS = 40
_STAGES = 1000  # With more steps left than this, a plan does as it would with this many.
_WELL_TRIED = 100


def estimated_optimum(truth: Truth, gamma: float) -> Optimum | None:
    """Worked out once for each γ, from a fixed seed, so that all grades share it."""
    truth = cast(InferredTruth, truth)
    if gamma not in truth.optima and not truth.failures:
        truth.optima[gamma] = _estimate(truth, gamma, np.random.default_rng(_SEED))
    return None if truth.failures else truth.optima[gamma]


def _estimate(truth: InferredTruth, gamma: float, rng: np.random.Generator) -> Optimum:
    model, grader = truth.model, truth.grader(gamma)
    plan = grader.solution.policy[None] if grader.solution else _plan_for_the_return(model)
    played, is_surprising = _played(truth, plan, gamma, rng)
    is_estimate = truth.is_estimate or is_surprising
    is_certain = not is_estimate and np.count_nonzero(model.start) == 1
    others = [grader] if is_certain else [Grader(truth.resampled(rng), gamma) for _ in range(_RESAMPLINGS)]
    values = _spread(grader.optimal_value, [other.optimal_value for other in others])
    returns = _spread(grader.optimal_return, [other.optimal_return for other in others])

    value, mean_return = (
        (played.estimate("value"), played.estimate("mean_return")) if is_estimate else (values, returns)
    )
    assert mean_return
    if (
        is_estimate
        and len(plan) == 1
        and grader.optimal_return - grader.mean_return(plan[0]) > mean_return.high - mean_return.mean
    ):
        patient, _ = _played(truth, _plan_for_the_return(model), gamma, rng)
        mean_return = max(mean_return, patient.estimate("mean_return") or mean_return)
    if truth.is_cut_off and gamma**model.max_steps > FAINT:
        return Optimum(None, Best(mean_return, returns.high), "return", _CUT_OFF, is_certain, is_surprising)
    best_return = Best(mean_return, returns.high)
    if not (value and math.isfinite(values.high)):
        return Optimum(
            None, best_return, "return", grader.note or _MAY_BE_INFINITE, is_certain, is_surprising
        )
    best_value, surely_best = Best(value, values.high), _surely_best(truth, [grader, *others])
    measure, note = grader.measure, grader.note
    if measure == "value" and grader.prize_at_the_start < best_value.estimate.high - best_value.estimate.low:
        measure, note = (
            "return",
            f"At γ = {gamma} the reward is too far away to show through the noise, {BY_RETURN}",
        )
    return Optimum(best_value, best_return, measure, note, is_certain, is_surprising, surely_best)


def _played(truth: InferredTruth, plan: Ints, gamma: float, rng: np.random.Generator) -> tuple[Grade, bool]:
    """What a plan[steps left − 1, state] earns, and whether it met anything new."""
    model, last = truth.model, len(plan) - 1

    def choose(state: int, steps: int, reader: Reader) -> int:
        is_known = state < model.states
        return (
            plan.item(min(model.max_steps - steps - 1, last), state)
            if is_known
            else int(reader.allowed.argmax())
        )

    played = play(truth, choose, gamma, rng, not last and is_proven(truth, plan[0]))
    if (test := Test(truth, played)).has_failed():
        truth.failures.append(FAILED)
    return played.grade(truth, plan[-1], gamma), test.has_surprise


def _plan_for_the_return(model: Model) -> Ints:
    """Backward induction. A trace of discounting keeps it from idling until the last moment."""
    bellman, values = bellman_of(model, 1 - 1e-6), np.zeros(model.states + 2)
    plan = []
    for _ in range(min(model.max_steps, _STAGES)):
        q = action_values(bellman, values)
        plan.append(q.argmax(axis=1))
        values, before = np.append(q.max(axis=1), [0, 0]), values
        if abs(values - before).max() <= bellman.tolerance:
            break
    return np.array(plan)


def _spread(fitted: float, resampled: list[float]) -> Estimate:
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

"""What a value is moved towards. Tables, tiles and networks share these.

Nothing follows a terminated step, whatever its next values are. A truncated one bootstraps as usual.
For an n-step target, the step's reward is r₁ + γ r₂ + … + γⁿ⁻¹ rₙ, s′ is n steps on, and `gamma` is γⁿ.
"""

from valuelab.agents.greedy import any_best_action, best_action, best_value
from valuelab.arrays import Floats
from valuelab.envs.steps import Step
from valuelab.jit import inline
from valuelab.uniforms import Uniforms


@inline
def td_target(step: Step, gamma: float, next_value: float) -> float:
    """r + γ V(s′)."""
    return step.reward if step.terminated else step.reward + gamma * next_value


@inline
def q_target(step: Step, gamma: float, next_values: Floats) -> tuple[float, float]:
    """Q-learning (Watkins, 1989): r + γ max Q(s′, ·), and that next value."""
    next_value = 0.0 if step.terminated else best_value(next_values, step.next.allowed)
    return td_target(step, gamma, next_value), next_value


@inline
def double_q_target(
    step: Step, gamma: float, choosing: Floats, valuing: Floats, rng: Uniforms | None
) -> tuple[float, float]:
    """Double Q-learning (van Hasselt, 2010): r + γ B(s′, argmax A(s′, ·)), and that next value.

    A is `choosing` and B is `valuing`. Ties are broken by `rng`, or else go to the lowest action.
    """
    if step.terminated:
        next_value = 0.0
    elif rng is None:
        next_value = valuing[best_action(choosing, step.next.allowed)]
    else:
        next_value = valuing[any_best_action(choosing, step.next.allowed, rng)]
    return td_target(step, gamma, next_value), next_value

"""What a value is moved towards. Tables, tiles and networks share these.

`discount` is γ, or 0 once the episode has terminated. For an n-step target, `reward` is the discounted sum
r₁ + γ r₂ + … + γⁿ⁻¹ rₙ, `discount` is γⁿ, and s′ is the state n steps on.
"""

from valuelab.agents.greedy import best_action, best_value
from valuelab.arrays import Bools, Floats
from valuelab.envs.steps import Step
from valuelab.jit import inline


@inline
def one_step_target(step: Step, gamma: float, next_value: float) -> float:
    """r + γ V(s′). Give V(s′) = 0 after termination, but not after truncation, when more would follow."""
    return step.reward + gamma * next_value


@inline
def td_target(reward: float, discount: float, next_value: float) -> float:
    """The same, from remembered steps. A terminal state's value is ignored, even if it is not finite."""
    return reward + discount * next_value if discount else reward


@inline
def q_target(reward: float, discount: float, next_values: Floats, allowed: Bools | None) -> float:
    """Q-learning (Watkins, 1989): r + γ max Q(s′, ·)."""
    return td_target(reward, discount, best_value(next_values, allowed))


@inline
def double_q_target(
    reward: float, discount: float, choosing: Floats, valuing: Floats, allowed: Bools | None
) -> float:
    """Double Q-learning (van Hasselt, 2010): r + γ B(s′, argmax A(s′, ·)). A is `choosing`, B `valuing`."""
    return td_target(reward, discount, valuing[best_action(choosing, allowed)])

"""Semi-gradient Q-learning (Watkins, 1989): w ← w + α [r + γ max Q(s′, ·) − Q(s, a)] ∇Q(s, a)."""

from valuelab.agents.exploration import Explorer
from valuelab.agents.greedy import best_value
from valuelab.agents.linear.weights import LinearAgent
from valuelab.agents.targets import one_step_target
from valuelab.agents.update import Equation, Update, update_of
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class LinearQLearning(LinearAgent):
    """Q-learning over tiles. Off-policy and approximate, it has no guarantee of converging."""

    name = "linear-q-learning"
    equation = Equation("max Q(s′, ·)", "best next value", by_error=True)
    cost = 3

    def learn(self, step: Step, explorer: Explorer) -> Update:
        next_value = 0.0 if step.terminated else best_value(self.values(step.next), step.next.allowed)
        target = one_step_target(step, self.gamma, next_value)
        old, step_size = self.values(step.state)[step.action], 0.0
        for tile in self.weights.active:
            share = self.weights.step_size(tile, step.action, target - old)
            self.weights.table.q[tile, step.action] += share * (target - old)
            step_size += share
        return update_of(step.state.row, step.action, old, target, step_size, next_value)

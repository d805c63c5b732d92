"""Semi-gradient Q-learning (Watkins, 1989): w ← w + α [r + γ max Q(s′, ·) − Q(s, a)] ∇Q(s, a)."""

from valuelab.agents.exploration import Explorer
from valuelab.agents.linear.weights import LinearAgent
from valuelab.agents.targets import q_target
from valuelab.agents.update import Equation, Update, update_of
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class LinearQLearning(LinearAgent):
    """Q-learning over tiles. Off-policy and approximate, it has no guarantee of converging."""

    name = "linear-q-learning"
    equation = Equation("max Q(s′, ·)", "best next value", form="error")
    cost = 3

    def learn(self, step: Step, explorer: Explorer) -> Update:
        target, next_value = q_target(step, self.gamma, self.values(step.next))
        old, step_size = self.values(step.state)[step.action], 0.0
        for tile in self.weights.active:
            share = self.weights.step_size(tile, step.action, target - old)
            self.weights.table.q[tile, step.action] += share * (target - old)
            step_size += share
        return update_of(step.state.row, step.action, old, target, step_size, next_value)

"""SARSA (Rummery and Niranjan, 1994): Q(s, a) ← Q(s, a) + α [r + γ Q(s′, a′) − Q(s, a)]."""

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent
from valuelab.agents.targets import td_target
from valuelab.agents.update import Equation, Update
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class Sarsa(OnPolicyAgent):
    """Learns the values of the policy that it follows, exploration and all."""

    name = "sarsa"
    equation = Equation("Q(s′, a′)", "next action's value")

    def learn(self, step: Step, explorer: Explorer) -> Update:
        next_value = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        target = td_target(step, self.gamma, next_value)
        return self.table.move_towards(step.state.row, step.action, target, next_value)

"""Q-learning (Watkins, 1989): Q(s, a) ← Q(s, a) + α [r + γ max Q(s′, ·) − Q(s, a)]."""

from typing import Any, ClassVar

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import TabularAgent
from valuelab.agents.targets import q_target
from valuelab.agents.update import Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class QLearning(TabularAgent):
    """Learns the greedy policy's values, whatever it does meanwhile."""

    name = "q-learning"
    equation = Equation("max Q(s′, ·)", "best next value")

    def learn(self, step: Step, explorer: Explorer) -> Update:
        target, next_value = q_target(step, self.gamma, self.values(step.next))
        return self.table.move_towards(step.state.row, step.action, target, next_value)

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        """The full budget soon covers a small table. The rest is best spent close to the greedy path."""
        is_ample = not (self.steps or self.episodes or spaces.slow_steps) and rows * spaces.actions <= 2**13
        return super().defaults(spaces, rows) | ({"epsilon_span": 0.2, "dither": 0.25} if is_ample else {})

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "classic": {
            "gamma": 0.9,
            "episodes": 50_000,
            "observe": "position",
            "learning_rate": 0.01,
            "patience": 0,
            "exploration": "epsilon-greedy",
            "epsilon_start": 1.0,
            "epsilon_end": 0.1,
            "epsilon_decay": 0.995,
            "epsilon_per": "episode",
        }
    }

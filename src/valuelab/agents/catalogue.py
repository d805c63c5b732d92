"""The agents by name."""

from valuelab.agents.base import Agent
from valuelab.agents.deep.dqn import DQN
from valuelab.agents.tabular.q_learning import QLearning
from valuelab.errors import ValuelabError, unknown

AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (QLearning, DQN)}


def agent_class(name: str) -> type[Agent]:
    if name not in AGENTS:
        raise ValuelabError(unknown("agent", name, AGENTS))
    return AGENTS[name]

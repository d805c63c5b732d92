"""The agents by name."""

from pathlib import Path

from valuelab.agents.base import Agent
from valuelab.agents.deep.dqn import DQN
from valuelab.agents.linear.q_learning import LinearQLearning
from valuelab.agents.linear.sarsa import LinearSarsa
from valuelab.agents.planning import PolicyIteration, ValueIteration
from valuelab.agents.tabular.double_q_learning import DoubleQLearning
from valuelab.agents.tabular.dyna_q import DynaQ
from valuelab.agents.tabular.expected_sarsa import ExpectedSarsa
from valuelab.agents.tabular.monte_carlo import MonteCarlo
from valuelab.agents.tabular.n_step_sarsa import NStepSarsa
from valuelab.agents.tabular.prioritised_sweeping import PrioritisedSweeping
from valuelab.agents.tabular.q_lambda import QLambda
from valuelab.agents.tabular.q_learning import QLearning
from valuelab.agents.tabular.sarsa import Sarsa
from valuelab.agents.tabular.sarsa_lambda import SarsaLambda
from valuelab.errors import ValuelabError, unknown

_ALL = (
    QLearning,
    DoubleQLearning,
    Sarsa,
    ExpectedSarsa,
    NStepSarsa,
    SarsaLambda,
    QLambda,
    MonteCarlo,
    DynaQ,
    PrioritisedSweeping,
    LinearSarsa,
    LinearQLearning,
    ValueIteration,
    PolicyIteration,
    DQN,
)
AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in _ALL}


def agent_class(name: str) -> type[Agent]:
    if name not in AGENTS:
        raise ValuelabError(unknown("agent", name, AGENTS))
    return AGENTS[name]


def named_by_user(text: str) -> type[Agent]:
    """One of ours, or file.py:Name, which runs that file. Never pass this a name read from a run folder."""
    file, _, name = text.rpartition(":") if ".py:" in text else (text, "", "")
    if not file.endswith(".py"):
        return agent_class(text)
    from valuelab.agents.own.files import agent_in

    return agent_in(Path(file), name)

"""The agents by name: the built-in ones, and those in a user's file."""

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
from valuelab.envs.crash import EnvCrashed
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError, unknown
from valuelab.jit import is_users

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
    return _agent_in(Path(file), name)


def _agent_in(path: Path, name: str) -> type[Agent]:
    """With no name, the file's only agent."""
    file = UserFile.at(path)
    with file.in_own_folder():
        try:
            members = vars(file.module())
        except EnvCrashed as crash:
            raise ValuelabError(str(crash).replace("The environment", "The agent", 1)) from crash.__cause__
        agents = {
            key: member
            for key, member in members.items()
            if isinstance(member, type) and issubclass(member, Agent) and is_users(member)
        }
        if not agents:
            raise ValuelabError(
                f"{path} defines no agent. An agent is a subclass of valuelab.Agent or valuelab.PolicyAgent."
            )
        if not name and len(agents) > 1:
            raise ValuelabError(f"Name the agent too, as in {path}:{next(iter(agents))}.")
        name = name or next(iter(agents))
        if name not in agents:
            raise ValuelabError(unknown("agent", name, agents, where=f"in {path}"))
        agents[name].declared()  # Its annotations can be read only while its module is at hand.
    return agents[name]

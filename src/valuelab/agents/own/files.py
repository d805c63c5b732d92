"""`file.py:Name`: an agent's class, from a user's file."""

from pathlib import Path

from valuelab.agents.base import Agent
from valuelab.envs.crash import EnvCrashed
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError, unknown
from valuelab.jit import is_users


def agent_in(path: Path, name: str) -> type[Agent]:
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

"""From agents as a user names them, and changes to their settings, to labelled agents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class
from valuelab.errors import ValuelabError, unknown

AgentLike = str | Agent | type[Agent]
Lineup = Sequence[AgentLike] | Mapping[str, AgentLike]


def line_up(agents: Lineup, preset: str | None, changes: Mapping[str, Any]) -> dict[str, Agent]:
    """Each change applies to every agent that has such a setting; one that none has is an error."""
    given = (
        list(agents.values())
        if isinstance(agents, Mapping)
        else [agents]
        if isinstance(agents, str)
        else agents
    )
    if not given:
        raise ValuelabError("Name at least one agent, such as q-learning or dqn.")
    chosen = [_agent(agent, preset) for agent in given]
    known = {name for agent in chosen for name in agent.declared()}
    for name in changes.keys() - known:
        names = " and ".join(dict.fromkeys(agent.name for agent in chosen))
        raise ValuelabError(unknown("setting", name, sorted(known), where=f"for {names}"))
    chosen = [
        agent.replace(**{name: value for name, value in changes.items() if name in agent.declared()})
        for agent in chosen
    ]
    return dict(zip(agents if isinstance(agents, Mapping) else _labels(chosen), chosen, strict=True))


def _agent(agent: AgentLike, preset: str | None) -> Agent:
    if isinstance(agent, Agent):
        if preset:
            raise ValuelabError(
                f"This agent already has its settings. Use {type(agent).__name__}.{preset}() instead."
            )
        return agent
    cls = agent_class(agent) if isinstance(agent, str) else agent
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise ValuelabError(f'An agent is a name such as "dqn", or settings such as vl.DQN(), not {agent!r}.')
    return cls.preset(preset) if preset else cls()


def _labels(agents: Sequence[Agent]) -> list[str]:
    """An agent's name, numbered where several share it."""
    totals, seen = Counter(agent.name for agent in agents), Counter[str]()
    labels = []
    for agent in agents:
        seen[agent.name] += 1
        labels.append(agent.name if totals[agent.name] == 1 else f"{agent.name} {seen[agent.name]}")
    return labels

"""From agents as a user names them, and changes to their settings, to labelled agents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import named_by_user
from valuelab.errors import ValuelabError, unknown
from valuelab.settings import Settings, setting

AgentLike = str | Agent | type[Agent]
Lineup = AgentLike | Sequence[AgentLike] | Mapping[str, AgentLike]


class Seeds(Settings):
    seed: int = setting(0, "The first seed.", low=0, high=2**62)
    seeds: int = setting(1, "How many seeds, counting up from the first.", low=1, high=100_000)
    jobs: int | None = setting(None, "How many runs to train at once; by default, one a core.", low=1)


def line_up(agents: Lineup, preset: str | None, changes: Mapping[str, Any]) -> dict[str, Agent]:
    """Each change applies to every agent that has such a setting; one that none has is an error."""
    if isinstance(agents, str | Agent | type):
        agents = [agents]
    given = list(agents.values() if isinstance(agents, Mapping) else agents)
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
    labels = list(map(str, agents)) if isinstance(agents, Mapping) else [agent.name for agent in chosen]
    return dict(zip(numbered(labels), chosen, strict=True))


def numbered(names: Sequence[str], joint: str = " ") -> list[str]:
    """The names, numbered where several are alike. Some file systems ignore case, so this does too."""
    totals, seen, labels = Counter(name.casefold() for name in names), Counter[str](), []
    for name in names:
        key = name.casefold()
        seen[key] += 1
        while f"{key}{joint}{seen[key]}" in totals:
            seen[key] += 1
        labels.append(name if totals[key] == 1 else f"{name}{joint}{seen[key]}")
    return labels


def _agent(agent: AgentLike, preset: str | None) -> Agent:
    if isinstance(agent, Agent):
        if preset:
            raise ValuelabError(
                f"This agent already has its settings. Use {type(agent).__name__}.{preset}() instead."
            )
        return agent
    cls = named_by_user(agent) if isinstance(agent, str) else agent
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise ValuelabError(f'An agent is a name such as "dqn", or settings such as vl.DQN(), not {agent!r}.')
    return cls.preset(preset) if preset else cls()

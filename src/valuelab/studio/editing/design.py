"""What a tab has set up: the maze, the agents and the seed. It is checked, and frozen."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from valuelab.agents.base import Agent
from valuelab.envs.indexer import Indexer
from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError, unknown
from valuelab.maze.files import load_maze, parse_maze, to_toml
from valuelab.maze.layout import Maze
from valuelab.settings import Settings
from valuelab.studio import limits
from valuelab.studio.editing.controls import listed_agents, offered
from valuelab.studio.messages import Message

MAX_AGENTS = 2


@dataclasses.dataclass(frozen=True)
class TabDesign:
    maze: Maze
    agents: tuple[Agent, ...]  # They share γ, so that one optimum judges both.
    seed: int = 0

    def __post_init__(self) -> None:
        limits.check_maze(self.maze)
        limits.whole("agents", len(self.agents), 1, MAX_AGENTS)
        object.__setattr__(self, "seed", limits.whole("seed", self.seed, 0, 2**53))
        for agent in self.agents:
            limits.check_settings(agent)

    @classmethod
    def default(cls) -> Self:
        return cls(load_maze("forest"), (listed_agent("q-learning", {}),))

    @classmethod
    def restored(cls, kept: Mapping[str, Any]) -> Self:
        """From what `described` gave a page, which outlives the server."""
        agents = tuple(listed_agent(agent["name"], agent["settings"]) for agent in kept["agents"])
        design = cls(maze_from_text(kept["toml"], Path("maze.toml")), agents, kept["seed"])
        return design.with_gamma(design.gamma)

    @property
    def gamma(self) -> float:
        return self.agents[0].gamma

    def with_gamma(self, gamma: float) -> Self:
        return dataclasses.replace(self, agents=tuple(agent.replace(gamma=gamma) for agent in self.agents))

    def with_agent(self, slot: int, agent: Agent) -> Self:
        """In place of that slot's agent, or in a new slot. Its γ becomes everyone's."""
        agents = (*self.agents[:slot], agent, *self.agents[slot + 1 :])
        return dataclasses.replace(self, agents=agents).with_gamma(agent.gamma)

    def described(self) -> Message:
        maze = self.maze
        return {
            "name": maze.name,
            "rows": maze.rows,
            "rules": maze.rules.as_dict(),
            "badges": maze.collectables,
            "toml": to_toml(maze),
            "gamma": self.gamma,
            "seed": self.seed,
            "agents": [self._described(agent) for agent in self.agents],
        }

    def _described(self, agent: Agent) -> Message:
        spaces = MazeTask(self.maze).observed(agent.observe, agent.tabular).spaces
        suited = agent.suited_to(spaces, Indexer.of(spaces, agent.bins).rows)
        return {
            "name": agent.name,
            "settings": page_settings(agent),
            "suited": page_settings(suited) | {"observe": agent.observe or "full"},
            "preset": next((name for name in agent.presets if agent == agent.preset(name)), None),
        }


def page_settings(agent: Agent) -> Message:
    return {name: getattr(agent, name) for name in offered(type(agent))}


def listed_agent(name: str, settings: Mapping[str, Any]) -> Agent:
    """Only an agent from the list, with only the settings on offer: a page never names code."""
    if name not in (agents := listed_agents()):
        raise ValuelabError(unknown("agent", name, agents))
    return agents[name]().replace(**typed(agents[name], settings))


def typed(kind: type[Settings], values: Mapping[str, Any]) -> Message:
    """What a page sent for some settings or rules, checked."""
    declared = offered(kind)
    for name in values.keys() - declared.keys():
        raise ValuelabError(unknown("setting", name, declared))
    return {name: limits.typed(declared[name], value) for name, value in values.items()}


def maze_from_text(text: str, file_name: Path) -> Maze:
    if len(text) > limits.MAX_FILE_BYTES:
        raise ValuelabError(f"The studio opens maze files of up to {limits.MAX_FILE_BYTES:,} bytes.")
    return parse_maze(text, file_name)

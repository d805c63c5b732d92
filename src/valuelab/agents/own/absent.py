"""The stand-in for a user's agent, in a run that was loaded without its class."""

from collections.abc import Mapping
from typing import Any, NoReturn

from valuelab.agents.base import Agent
from valuelab.agents.value_based import ValueAgent
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError


def absent_agent(saved_name: str, settings: Mapping[str, Any]) -> Agent:
    """It has the agent's name and settings, and cannot act."""

    base: Any = ValueAgent if "exploration" in settings else Agent

    class Absent(base):  # type: ignore[misc]
        name = saved_name

        def as_dict(self) -> dict[str, Any]:
            return dict(settings)

        def suited_to(self, spaces: Spaces, rows: int) -> NoReturn:
            raise ValuelabError(
                f"{self.name} is not one of valuelab's agents, and a run folder never imports code. "
                "Name it again: vl.load(path, agent=YourClass), or --agent file.py:Name."
            )

    return Absent(**{name: value for name, value in settings.items() if name in base.declared()})

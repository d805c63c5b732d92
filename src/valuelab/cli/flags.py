"""A flag for every agent's every setting, derived from the settings themselves."""

import dataclasses
import typing
from typing import Annotated, Any

from cyclopts import Group, Parameter

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import AGENTS
from valuelab.agents.value_based import ValueAgent
from valuelab.cli.common import literal
from valuelab.settings import Declared


def given(flags: Any) -> dict[str, Any]:
    """The settings that the user gave. The agents check them, so the messages are those of the API."""
    values = {name: value for name, value in vars(flags).items() if value is not None} if flags else {}
    return {name: _parsed(value) for name, value in values.items()}


def _parsed(value: str | bool | list[str]) -> Any:
    if isinstance(value, list):
        return [literal(item) for item in " ".join(value).replace(",", " ").split()]
    return literal(value) if isinstance(value, str) else value


def _flag(name: str, owners: list[type[Agent]]) -> tuple[str, Any, Any]:
    declared = owners[0].declared()[name]
    is_list, is_switch = typing.get_origin(declared.annotation) is tuple, declared.annotation is bool
    parameter = Parameter(
        help=f"{declared.help}{_choices(declared)} [{_defaults(name, owners)}]",
        group=_GROUPS[0 if name in Agent.declared() else 1 if name in ValueAgent.declared() else 2],
        metavar=_METAVARS.get(declared.annotation),
        consume_multiple=is_list,
        negative=f"--no-{name.replace('_', '-')}" if is_switch else (),
    )
    kind: Any = list[str] if is_list else bool if is_switch else str
    return name, Annotated[kind | None, parameter], dataclasses.field(default=None)


def _choices(declared: Declared) -> str:
    is_choice = typing.get_origin(declared.annotation) is typing.Literal
    return f" One of: {', '.join(typing.get_args(declared.annotation))}." if is_choice else ""


def _defaults(name: str, owners: list[type[Agent]]) -> str:
    """Such as "default: 0.99", or "dqn: 32" where few agents have the setting or they differ."""
    agents_by_default: dict[str, list[str]] = {}
    for owner in owners:
        default = owner.declared()[name].default
        agents_by_default.setdefault("auto" if default is None else str(default), []).append(owner.name)
    if len(agents_by_default) == 1 and len(owners) > 3:
        return f"default: {next(iter(agents_by_default))}"
    ranked = sorted(agents_by_default.items(), key=lambda entry: len(entry[1]))
    if len(ranked[-1][1]) > 3:
        ranked[-1] = ranked[-1][0], ["others"]
    return "; ".join(f"{', '.join(names)}: {default}" for default, names in ranked)


def _owners() -> dict[str, list[type[Agent]]]:
    owners: dict[str, list[type[Agent]]] = {}
    for agent in AGENTS.values():
        for name, declared in agent.declared().items():
            if declared.help:  # One without help, such as a PyTorch module, can be given only in Python.
                owners.setdefault(name, []).append(agent)
    return owners


# Values are passed on as text, so Cyclopts cannot tell their types.
_METAVARS = {int: "INT", float: "FLOAT", tuple[int, ...]: "INT..."}
_GROUPS = [
    Group.create_ordered(f"Settings of {whom}")
    for whom in ("every agent", "agents that learn action values", "some agents")
]
_fields = [_flag(*entry) for entry in _owners().items()]
SettingFlags: Any = dataclasses.make_dataclass("SettingFlags", _fields, repr=False, eq=False)
SettingFlags.__module__ = __name__  # Cyclopts does not look inside a class from the standard library.
Parameter(name="*")(SettingFlags)

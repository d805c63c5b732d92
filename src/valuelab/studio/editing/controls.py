"""The page's controls, derived from the settings themselves."""

import math
import typing

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import AGENTS
from valuelab.agents.value_based import ValueAgent
from valuelab.maze.cells import CELLS
from valuelab.maze.generate import Style
from valuelab.maze.layout import FLOOR, GOAL, START, Rules
from valuelab.settings import Declared, Settings
from valuelab.studio import limits
from valuelab.studio.messages import Message

_NOT_FOR_MAZES = ("bins", "tiles")  # These divide up continuous numbers.
_NOT_SHOWN = ("key_reward", "patrols")  # Rules of mazes that the studio does not open.
_FOREMOST = ("learning_rate", "exploration")  # On show; the rest are folded away.
_LAST_BRUSHES = (FLOOR, START, GOAL)


def listed_agents() -> dict[str, type[Agent]]:
    """The built-in agents that have action values, which are what a board shows."""
    return {name: agent for name, agent in AGENTS.items() if "values" in agent.learner_methods}


def offered(settings: type[Settings]) -> dict[str, Declared]:
    """A setting with no help, such as a PyTorch module, can be given only in Python."""
    return {name: declared for name, declared in settings.declared().items() if declared.help}


def catalogue() -> Message:
    """All that the page needs to build its forms."""
    return {
        "agents": {name: _agent(agent) for name, agent in listed_agents().items()},
        "cells": {
            kind.letter: {
                "name": kind.name,
                "colour": kind.colour,
                "isOpen": kind.effect in ("nothing", "collected"),
            }
            for kind in CELLS
        },
        "brushes": [kind.letter for kind in CELLS if kind.code not in _LAST_BRUSHES and not kind.is_extra]
        + [*map(chr, _LAST_BRUSHES)],
        "gamma": _control(Agent.declared()["gamma"]),
        "rules": [_control(declared) for name, declared in offered(Rules).items() if name not in _NOT_SHOWN],
        "styles": typing.get_args(Style),
        "maxSide": limits.MAX_SIDE,
        "maxFileBytes": limits.MAX_FILE_BYTES,
    }


def _agent(agent: type[Agent]) -> Message:
    shown = [d for name, d in offered(agent).items() if name not in ("gamma", *_NOT_FOR_MAZES)]
    if "learn" not in agent.learner_methods:
        shown = []  # It takes no steps, so it neither explores nor has a budget.
    shown.sort(key=lambda declared: declared.name in ValueAgent.declared())  # Its own settings first.
    return {
        "about": (agent.__doc__ or "").partition("\n")[0],
        "presets": list(agent.presets),
        "controls": [_control(declared) | {"foremost": declared.name in _FOREMOST} for declared in shown],
    }


def _control(declared: Declared) -> Message:
    origin = typing.get_origin(declared.annotation)
    control = {"name": declared.name, "help": declared.help, "optional": declared.optional}
    if origin is typing.Literal:
        return control | {"kind": "choice", "choices": typing.get_args(declared.annotation)}
    if declared.annotation is bool:
        return control | {"kind": "choice", "choices": [True, False]}
    low = max(declared.low, declared.above)
    is_share = declared.annotation is float and math.isfinite(low) and declared.high == 1
    return control | {"kind": "numbers" if origin is tuple else "share" if is_share else "number"}

"""Reading a run folder. Nothing in it is trusted, and no code that it names is run."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class, named_by_user
from valuelab.agents.own.absent import absent_agent
from valuelab.envs.resolve import EnvLike, reopen_task
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.mdp.grade import Grade
from valuelab.training.curves import Curves
from valuelab.training.run import Outcome, Run
from valuelab.training.saving import CURVES_FILE, FORMAT, LEARNED_FILE, RUN_FILE


def load(
    path: str | os.PathLike[str],
    env: EnvLike | None = None,
    agent: type[Agent] | str | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> Run:
    """Open a run folder. A folder cannot choose code to import, so name your own `env` or `agent` again."""
    folder = Path(path)
    if not (folder / RUN_FILE).is_file():
        nested = (found for depth in (1, 2, 3) for found in sorted(folder.glob("*/" * depth + RUN_FILE)))
        within = next((found.parent for found in nested), None)
        advice = (
            f"Name one of the runs in it, such as {within}." if within else "Name a folder that train made."
        )
        raise ValuelabError(f"{folder} is not a run folder: there is no {RUN_FILE} in it. {advice}")
    own_agent = named_by_user(agent) if isinstance(agent, str) else agent
    with reading(folder):
        return _read(folder, env, env_args, own_agent)


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Whatever goes wrong with the folder's files within this becomes one message."""
    try:
        yield
    except ValuelabError as error:
        raise ValuelabError(f"Cannot load {folder}. {error}") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OSError,
        safetensors.SafetensorError,
    ) as error:
        raise ValuelabError(
            f"The run in {folder} is damaged ({type(error).__name__}: {error}). Copy it again, or train anew."
        ) from None


def check_format(saved: Mapping[str, Any]) -> None:
    if saved["format"] != FORMAT:
        raise ValuelabError(
            f"It has format {saved['format']}, and this valuelab reads {FORMAT}. Upgrade valuelab."
        )


def _read(
    folder: Path, env: EnvLike | None, env_args: Mapping[str, Any] | None, own_agent: type[Agent] | None
) -> Run:
    saved = json.loads((folder / RUN_FILE).read_bytes())
    check_format(saved)
    agent = read_agent(saved["agent"], own_agent)
    spaces = Spaces.from_dict(saved["spaces"])

    def task() -> Any:
        opened = reopen_task(saved["environment"], folder, env, env_args)
        opened = opened.observed(agent.observe, agent.tabular)
        if not opened.spaces.matches(spaces):
            raise ValuelabError(
                f"{opened.name} is not the environment that the run in {folder} was trained on."
            )
        return opened

    learned = safetensors.numpy.load((folder / LEARNED_FILE).read_bytes())
    curves = _read_curves((folder / CURVES_FILE).read_text("utf-8-sig"))
    return Run(
        agent,
        spaces,
        Outcome(**saved["outcome"]),
        Grade.from_dict(saved["grade"]),
        curves,
        learned,
        task,
        folder,
    )


def read_agent(saved: Mapping[str, Any], cls: type[Agent] | None) -> Agent:
    if cls is None and saved.get("own"):
        return absent_agent(str(saved["name"]), saved["settings"])
    cls = cls or agent_class(saved["name"])
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise ValuelabError(f"agent takes the agent's class, or file.py:Name, not {cls!r}.")
    if cls.name != saved["name"]:
        raise ValuelabError(
            f"It was trained by {saved['name']}, not {cls.name}. Name that agent or, if you have renamed "
            f"its class, give the class the line: name = {saved['name']!r}"
        )
    return cls(**saved["settings"])


def _read_curves(text: str) -> Curves:
    rows = [[float(cell or "nan") for cell in line.split(",")] for line in text.splitlines()[1:]]
    return Curves(*np.reshape(rows, (len(rows), len(Curves._fields))).T)

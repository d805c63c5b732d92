"""A run on disk: a folder of plain files, described in docs/run-format.md. Loading runs no code from it."""

import contextlib
import functools
import importlib.metadata
import io
import json
import math
import os
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import AGENTS, agent_class, named_by_user
from valuelab.agents.own.absent import absent_agent
from valuelab.arrays import Floats
from valuelab.atomic import claim, write_atomically
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import EnvLike, reopen_task
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.mdp.grade import Grade
from valuelab.training.curves import Curves
from valuelab.training.run import Outcome, Run

FORMAT = 1
RUN_FILE, LEARNED_FILE, CURVES_FILE, TABLE_FILE = (
    "run.json",
    "learned.safetensors",
    "curves.csv",
    "q_table.npy",
)


def save_as(run: Run, folder: Path) -> Path:
    if not claim(folder):
        raise ValuelabError(f"{folder} is not empty, and a run never overwrites anything. Name a new folder.")
    return save_into(run, folder)


def save_into(run: Run, folder: Path) -> Path:
    """Write into a folder already claimed. run.json comes last, so a folder that has it is whole."""
    environment, texts = run.task.record()
    description = {
        "format": FORMAT,
        "versions": versions(),
        "agent": agent_record(run.agent),
        "environment": environment,
        "spaces": run.spaces.as_dict(),
        "outcome": run.outcome._asdict(),
        "grade": run.grade.as_dict(),
    }
    files: dict[str, bytes | str] = {
        **texts,
        LEARNED_FILE: safetensors.numpy.save(run.learned),
        CURVES_FILE: _curves_text(run.curves),
    }
    if (table := _table(run)) is not None:
        np.save(buffer := io.BytesIO(), table)
        files[TABLE_FILE] = buffer.getvalue()
    files[RUN_FILE] = json.dumps(description, indent=2, allow_nan=False) + "\n"
    for name, content in files.items():
        write_atomically(folder / name, content)
    return folder


def agent_record(agent: Agent) -> dict[str, Any]:
    return {"name": agent.name, "own": type(agent) is not AGENTS.get(agent.name), "settings": agent.as_dict()}


def _table(run: Run) -> Floats | None:
    """Most tabular agents hold the table as it is, which spares building a learner to ask."""
    if not run.agent.tabular or not (indexer := Indexer.of(run.spaces, run.agent.bins)).spelt_rows:
        return None
    if "q" not in run.learned or len(indexer.digits) < run.spaces.width:
        return run.q_table
    return run.learned["q"][: indexer.spelt_rows].reshape(*indexer.digits, run.spaces.actions)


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


def _curves_text(curves: Curves) -> str:
    rows = (
        ",".join("" if math.isnan(value) else repr(value).removesuffix(".0") for value in row)
        for row in np.transpose(curves).tolist()
    )
    return "\n".join([",".join(Curves._fields), *rows, ""])


def _read_curves(text: str) -> Curves:
    rows = [[float(cell or "nan") for cell in line.split(",")] for line in text.splitlines()[1:]]
    return Curves(*np.reshape(rows, (len(rows), len(Curves._fields))).T)


@functools.cache
def versions() -> dict[str, str]:
    packages = ("valuelab", "numpy", "numba", "gymnasium")
    return {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in packages
    }

"""Reading a run folder. Nothing in it is trusted, and no code that it names is run."""

import contextlib
import csv
import functools
import json
import os
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class, named_by_user
from valuelab.agents.own.absent import absent_agent
from valuelab.envs.env_state import EnvState, Masks
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import EnvChanged, EnvLike, can_reopen, reopen_task
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, say
from valuelab.mdp.grade import Grade, Measure
from valuelab.state import Arrays
from valuelab.training import schema
from valuelab.training.curves import Curves
from valuelab.training.migrations import FORMAT, upgraded_run
from valuelab.training.q_function import TRIES
from valuelab.training.run import LARGEST, Outcome, Run, Status
from valuelab.training.saving import CURVES_FILE, LEARNED_FILE, MASKS_FILE, RUN_FILE, STATISTICS_FILE
from valuelab.training.schema import amount, count, dict_of, flag, list_of, number, optional, text

# What reading a damaged file can raise.
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    SyntaxError,
    OSError,
    csv.Error,
    safetensors.SafetensorError,
)
_FIGURES = ("value", "optimal_value", "gap", "mean_return", "optimal_return", "success_rate")
_RUN_SCHEMA: schema.Schema = {
    "agent": {"name": text, "settings": {"gamma": number}},
    "environment": {"kind": text, "name": text},
    "spaces": {
        "actions": count,
        "low": list_of(number),
        "high": list_of(number),
        "counted": list_of(flag),
        "shape": list_of(count),
        "in_python": flag,
        "first_action": number,
    },
    "outcome": {
        "seed": lambda seed: type(seed) is int and 0 <= seed < 2**63,
        "status": lambda status: status in typing.get_args(Status),
        "problem": optional(text),
        "steps": count,
        "episodes": count,
        "successes": count,
        "train_seconds": amount,
        "kept_step": optional(count),
    },
    "grade": {
        **dict.fromkeys(_FIGURES, optional(number)),
        "exact": flag,
        "intervals": dict_of(list_of(number, 2)),
        "note": optional(text),
        "optimal": optional(flag),
        "judged_on": lambda measure: measure in typing.get_args(Measure),
    },
}


def load(
    path: str | os.PathLike[str],
    env: EnvLike | None = None,
    agent: type[Agent] | str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    network: Any = None,
) -> Run:
    """Open a run folder.

    A folder cannot choose code to import, so name your own `env`, `agent` or PyTorch `network` again.
    """
    folder = Path(path)
    if not folder.exists():
        raise no_folder(folder)
    if not (folder / RUN_FILE).is_file():
        nested = (found for depth in (1, 2, 3) for found in sorted(folder.glob("*/" * depth + RUN_FILE)))
        within = next((found.parent for found in nested), None)
        advice = (
            f"Name one of the runs in it, such as {within}." if within else "Name a folder that train made."
        )
        raise ValuelabError(f"{folder} is not a run folder: there is no {RUN_FILE} in it. {advice}")
    own_agent = named_by_user(agent) if isinstance(agent, str) else agent
    with reading(folder, RUN_FILE):
        saved = _read_description(folder / RUN_FILE)
        settings, spaces = read_agent(saved["agent"], own_agent), Spaces.from_dict(saved["spaces"])
        outcome, grade = Outcome(**saved["outcome"]), Grade.from_dict(saved["grade"])
        with np.errstate(over="raise", invalid="raise"):
            rows = Indexer.of(spaces, settings.bins).rows
    with reading(folder, LEARNED_FILE):
        learned = safetensors.numpy.load((folder / LEARNED_FILE).read_bytes())
        _check_tries(learned, (rows, spaces.actions))
        if not saved["agent"].get("own"):
            _check_values(learned, settings, outcome.status)
    with reading(folder, CURVES_FILE):
        curves = Curves.from_csv((folder / CURVES_FILE).read_text("utf-8-sig"))
        if (np.abs([curves.mean_return, curves.gap, curves.greedy_return]) >= LARGEST).any():
            raise ValueError("a return or a gap is not finite")
    if network is not None:
        if getattr(settings, "network", None) is None:
            raise ValuelabError(f"The run in {folder} has no PyTorch network to replace. Leave network out.")
        settings = settings.replace(network=network)
    left = _read_env_state(folder, saved, spaces, is_env_named=env is not None)
    record, has_crashed = saved["environment"], outcome.status == "crashed"
    task = functools.partial(
        _reopen, folder, Path.cwd(), record, settings, spaces, env, env_args, has_crashed
    )
    return Run(settings, spaces, outcome, grade, curves, learned, task, folder, left)


def no_folder(folder: Path) -> ValuelabError:
    return ValuelabError(f"There is no folder {folder}. Name one that train or compare made.")


@contextlib.contextmanager
def reading(folder: Path, file: str = "") -> Iterator[None]:
    """Whatever goes wrong with the folder's files within this becomes one message."""
    try:
        yield
    except ValuelabError as error:
        raise ValuelabError(f"Cannot load {folder}. {error}") from None
    except DAMAGE as error:
        cause = f"{file or type(error).__name__}: {error}"
        raise ValuelabError(
            f"The run in {folder} is damaged ({cause:.300}). Copy it again, or train anew."
        ) from None


def check_format(saved: Mapping[str, Any]) -> None:
    if saved["format"] not in range(1, FORMAT + 1):
        raise ValuelabError(
            f"It has format {saved['format']}, and this valuelab reads {FORMAT}. Upgrade valuelab."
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
    agent = cls(**saved["settings"])
    # A saved network is only a name. The user's class may have the network of that name as its default.
    if saved["settings"].get("network") and (declared := cls.declared().get("network")):
        usual = agent.replace(network=declared.default)
        if usual.as_dict() == agent.as_dict():
            return usual
    return agent


def _read_description(file: Path) -> Any:
    # Writing it out again refuses NaN and infinity, and mends text that could not be printed.
    content = json.dumps(json.loads(file.read_bytes()), ensure_ascii=False, allow_nan=False)
    saved = json.loads(content.encode(errors="replace"))
    schema.check(saved, {"format": count})
    check_format(saved)
    saved = upgraded_run(saved)
    schema.check(saved, _RUN_SCHEMA)
    if saved["environment"]["kind"] == "maze":
        schema.check(saved, {"environment": {"observe": lambda view: view in (None, "position", "full")}})
    return saved


def _read_env_state(
    folder: Path, saved: Mapping[str, Any], spaces: Spaces, is_env_named: bool
) -> EnvState | None:
    """None where format 1 has masks that only the environment can give."""
    record = saved["environment"]
    with reading(folder, RUN_FILE):
        if saved["format"] == 1:
            has_masks = (record["kind"] == "textbook" or "Taxi" in record["name"]) and can_reopen(record)
            return None if has_masks or is_env_named else EnvState()
        files = set(saved.get("files", ()))
        if lost := [name for name in files if not (folder / name).is_file()]:
            raise ValueError(f"{lost[0]} is missing")
    with reading(folder, MASKS_FILE):
        arrays = safetensors.numpy.load((folder / MASKS_FILE).read_bytes()) if MASKS_FILE in files else {}
        masks = Masks.from_arrays(arrays, spaces)
    with reading(folder, STATISTICS_FILE):
        statistics = json.loads((folder / STATISTICS_FILE).read_bytes()) if STATISTICS_FILE in files else {}
        return EnvState(masks, {**statistics})


def _check_tries(learned: Arrays, shape: tuple[int, int]) -> None:
    """A table of this shape is in the file, so edited spaces cannot ask for a huge one."""
    tries = learned.get(TRIES)
    if tries is None or tries.shape != shape or tries.dtype != np.int64 or tries.min() < 0:
        raise ValueError(f"{TRIES} must be counts of shape {shape}, going by {RUN_FILE}")


def _check_values(learned: Arrays, agent: Agent, status: Status) -> None:
    """What is known of our own agents' arrays without building a learner, which might be huge."""
    for name, array in learned.items():
        if status == "finished" and not (np.abs(array) < np.float64(LARGEST)).all():
            raise ValueError(f"{name} is not finite")
    if getattr(agent, "network", None) is None:
        for layer, width in enumerate(getattr(agent, "hidden", None) or ()):
            if np.shape(learned.get(f"{layer}.bias", 0)) != (width,):
                raise ValueError(f"{layer}.bias must have shape ({width},), going by {RUN_FILE}")


def _reopen(
    folder: Path,
    loaded_in: Path,
    record: Mapping[str, Any],
    agent: Agent,
    spaces: Spaces,
    env: EnvLike | None,
    env_args: Mapping[str, Any] | None,
    has_crashed: bool,
) -> Task:
    """Whoever passes other arguments means to try the run in another environment, and is only reminded."""
    folder, change = folder if Path.cwd() == loaded_in else loaded_in / folder, None
    with reading(folder) if env is None else contextlib.nullcontext():
        try:
            task = reopen_task(record, folder, env, env_args, is_mended=has_crashed)
        except EnvChanged as error:
            task, change = error.task, error
        task = task.observed(agent.observe, agent.tabular)
    if not task.spaces.matches(spaces) or task.spaces.first_action != spaces.first_action:
        raise ValuelabError(f"{task.name} is not the environment that the run in {folder} was trained on.")
    if change and not env_args:
        raise change
    if change:
        say(f"{change.difference} The run's grade does not hold for it.")
    return task

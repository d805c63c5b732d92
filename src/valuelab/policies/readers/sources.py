"""From a policy, in any of the forms that a user may give it, to one that can be graded."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from valuelab.agents.base import Agent
from valuelab.arrays import Ints
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.policies.policy import Policy
from valuelab.policies.readers.arrows import from_arrows, is_arrows
from valuelab.policies.readers.functions import from_function
from valuelab.policies.readers.sheets import read_sheet
from valuelab.policies.readers.tables import from_array, from_sheet
from valuelab.training.loading import load
from valuelab.training.run import Run

MAX_TEXT_BYTES = 50_000_000


def open_policy(
    source: Any, views: Sequence[Task], order: Ints | None, own_agent: type[Agent] | None
) -> Policy:
    """`views` are the ways in which the environment can be observed; a function gets the first."""
    if isinstance(source, Run):
        return _from_run(source, views, f"The {source.agent.name} run")
    if isinstance(source, str) and "\n" in source:
        return _from_text(source, views, "The policy", order)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return (
            _from_run(_load(path, own_agent), views, str(path))
            if path.is_dir()
            else _from_file(path, views, order)
        )
    if callable(function := getattr(source, "predict", source)):
        name = getattr(source, "__name__", type(source).__name__)
        return from_function(function, views[0], "The function" if name == "<lambda>" else name, order)
    try:
        array = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    except ValueError:
        raise ValuelabError("The table's rows differ in length. Make them equally long.") from None
    if array.ndim == 0:
        raise ValuelabError(
            f"A policy is an array, a function, a model with predict or a path, not {type(source).__name__}. "
            "Wrap it in a function from an observation to an action."
        )
    return _from_array(array, views, "The table", order)


def _load(folder: Path, own_agent: type[Agent] | None) -> Run:
    """Runs of the user's agent may be graded beside runs of ours."""
    run = load(folder)
    return load(folder, agent=own_agent) if own_agent and run.agent.name == own_agent.name else run


def _from_file(path: Path, views: Sequence[Task], order: Ints | None) -> Policy:
    try:
        if path.suffix.lower() == ".npy":
            return _from_array(_read_array(path), views, str(path), order)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise ValuelabError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text or text.startswith("\ufffd"):
        raise ValuelabError(
            f'{path} is neither .npy nor UTF-8 text. Save it with np.save, or as "CSV UTF-8".'
        )
    if len(text) > MAX_TEXT_BYTES:
        raise ValuelabError(f"{path} is over the limit of {MAX_TEXT_BYTES // 10**6} MB. Save it as .npy.")
    return _from_text(text, views, str(path), order)


def _read_array(path: Path) -> Any:
    """Mapped rather than read: nothing is unpickled, and nothing is allocated before its shape is checked."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError):
        raise ValuelabError(
            f"{path} is not a plain array: it is damaged, or holds Python objects such as a dict, which are "
            "never unpickled. Save an array of numbers with np.save."
        ) from None


def _from_array(array: Any, views: Sequence[Task], name: str, order: Ints | None) -> Policy:
    if array.dtype.kind in "US" and array.ndim in (1, 2):
        rows = array.astype(str).tolist()
        text = "\n".join(rows if array.ndim == 1 else map(",".join, rows))
        return _from_text(text, views, name, order)
    if array.dtype.kind not in "biuf":
        raise ValuelabError(
            f"{name} holds {array.dtype} entries. Give numbers, with NaN where there is none."
        )
    return from_array(array, views, name, order)


def _from_text(text: str, views: Sequence[Task], name: str, order: Ints | None) -> Policy:
    if is_arrows(text):
        return from_arrows(text, views[0], name)
    return from_sheet(read_sheet(text, name), views, name, order)


def _from_run(run: Run, views: Sequence[Task], name: str) -> Policy:
    for task in views:
        theirs, ours = run.spaces.as_dict(), task.spaces.as_dict()
        if all(theirs[key] == ours[key] for key in ("actions", "low", "high")):
            return Policy(
                name, task, lambda seen, _: run.q_function.values(np.ascontiguousarray(seen)), is_run=True
            )
    raise ValuelabError(
        f"{name} was trained on other observations or actions than {views[0].name} has. "
        "Name the environment that it was trained on."
    )

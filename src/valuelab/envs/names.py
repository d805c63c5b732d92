"""How a Python environment is named, in ENV and in a run folder."""

import ast
import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.suites import suite_of
from valuelab.errors import ValuelabError

IN_FILE = re.compile(r"(.+\.py)(?::([\w/.-]*))?", re.IGNORECASE)  # file.py:Name
IN_MODULE = re.compile(r"([A-Za-z_][\w.]+):([\w/.-]+)")  # module:Name, or module:Id-v0
VERSION = re.compile(r"-v\d+$", re.IGNORECASE)

DRAW_PER_SEED, ACTION_BINS, RESET_OPTIONS = "draw_per_seed", "action_bins", "reset_options"
# Arguments that are for valuelab.
RESERVED = ("success_reward", "success_at", DRAW_PER_SEED, ACTION_BINS, RESET_OPTIONS)
INFO_MASKS = "masks_from_info_only"  # In a record: the run read masks as format 1 did.
UNSAVED = object()

_NOT_A_LITERAL = ValueError, SyntaxError, TypeError, AttributeError, RecursionError


def with_reserved(env_args: Mapping[str, Any] | None, **given: Any) -> dict[str, Any]:
    """The arguments, with those of valuelab's own that came as keywords or flags of their own."""
    return {**(env_args or {}), **{name: value for name, value in given.items() if value is not None}}


def names_python(text: str) -> bool:
    """Whether this ENV is meant for a Python environment rather than a maze, even if it is misspelt."""
    if IN_FILE.fullmatch(text):
        return True
    if "\n" in text or len(text) > 200 or Path(text).is_file():
        return False
    is_id = VERSION.search(text) or (suite_of(text) and not Path(text).suffix)
    return bool(IN_MODULE.fullmatch(text) or is_id or nearest_id(text, cutoff=0.85))


def nearest_id(text: str, cutoff: float) -> str | None:
    """The registered id that is most like the text, in its latest version."""
    by_version = sorted(gym.registry.values(), key=lambda spec: spec.version or 0)
    latest = {VERSION.sub("", spec.id).lower(): spec.id for spec in by_version}
    nearest = difflib.get_close_matches(VERSION.sub("", text).lower(), latest, 1, cutoff)
    return latest[nearest[0]] if nearest else None


def record_of(kind: str, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A run folder's entry. Each argument is saved as a Python literal, or as null if it is not one."""
    return {"kind": kind, "name": name, "arguments": {key: _literal(one) for key, one in arguments.items()}}


def _literal(value: Any) -> str | None:
    try:
        ast.literal_eval(text := repr(value))
    except _NOT_A_LITERAL:
        return None
    return text


def saved_arguments(record: Mapping[str, Any]) -> dict[str, Any]:
    """With `UNSAVED` for each that was not a literal."""
    try:
        texts = (record.get("arguments") or {}).items()
        return {name: UNSAVED if text is None else ast.literal_eval(text) for name, text in texts}
    except _NOT_A_LITERAL:
        raise ValuelabError("The environment's saved arguments are damaged. Copy the run again.") from None


def with_saved(given: Mapping[str, Any] | None, saved: Mapping[str, Any]) -> dict[str, Any]:
    """The saved arguments, under those that are given. A default never stands in for one that is lost."""
    arguments = {**saved, **(given or {})}
    if lost := [name for name, value in arguments.items() if value is UNSAVED]:
        raise ValuelabError(
            f"The run was trained with {' and '.join(lost)}, which could not be saved: only Python literals "
            f"are. Name the environment, and give that again: env_args={{{lost[0]!r}: …}}, or --env-arg."
        )
    return arguments


def has_all_arguments(record: Mapping[str, Any]) -> bool:
    """Format 1 saved none if one was not a literal."""
    return record.get("arguments") is not None and None not in record["arguments"].values()


def is_safe_to_reopen(record: Mapping[str, Any]) -> bool:
    """Whether the record names a registered id, and gives a run folder no say in what is imported."""
    if record["kind"] != "gymnasium" or not has_all_arguments(record):
        return False
    if suite_of(record["name"]):  # Only the suite's own package is imported.
        return True
    if (spec := gym.registry.get(record["name"])) is None:
        return False
    # Some other library's environment might import what an argument names.
    return str(spec.entry_point).startswith("gymnasium.envs.") or record["arguments"].keys() <= set(RESERVED)

"""Bringing what earlier releases saved up to today's format."""

import csv
import dataclasses
import json
import math
from codecs import BOM_UTF8
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.envs.actions import ActionSet
from valuelab.envs.names import INFO_MASKS
from valuelab.envs.resolve import can_reopen
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.state import Arrays, State, digest, prefixed, within

FORMAT = 2

# A format-1 checkpoint's arrays and generators, or whole parts, that have other names today.
RENAMED_ARRAYS: dict[str, str] = {
    "explorer.promised": "explorer.pending_action",
    "explorer.strategy.appeal": "explorer.strategy.novelty",
    "explorer.strategy.luck": "explorer.strategy.survival",
    "learner.ceiling": "learner.value_cap",
    "learner.trail": "learner.trajectory",
    "learner.visits": "learner.visits.counts",
    "learner.network.online": "learner.online.parameters",
    "learner.network.target": "learner.target.parameters",
    "learner.network.adam": "learner.adam",
    "env.is_goal": "env.dynamics.is_goal",
}

# Format 1 gave these settings to every agent, planners too.
_EXPLORATION = {
    *("exploration", "epsilon_start", "epsilon_end", "epsilon_decay", "epsilon_per", "epsilon_span"),
    *("temperature", "dither", "trials"),
}

# The fields of its simulators that a format-1 checksum covers: a maze's, and then a model's.
_CONSTANTS = {
    *("neighbour", "reward", "badge_bit", "ends", "starts", "step_reward", "slip", "cols", "flags"),
    *("is_goal", "0", "row_flags"),
    *("next_state", "thresholds", "start_thresholds", "rows", "numbers", "allowed", "won"),
}

Saved = Mapping[str, Any]


# Runs, and what manifests share with them.


def upgraded_run(saved: Saved) -> dict[str, Any]:
    """The contents of run.json."""
    if (format := saved["format"]) == FORMAT:
        return dict(saved)
    return {
        **saved,
        "environment": _environment(saved["environment"], format),
        "spaces": _spaces(saved["spaces"], format),
        "outcome": {"kept_step": None, **saved["outcome"]},
        "grade": _grade(saved["grade"]),
        "files": [],
    }


def upgraded_settings(settings: Saved, cls: type[Agent]) -> dict[str, Any]:
    dropped = _EXPLORATION - cls.declared().keys()
    return {name: value for name, value in settings.items() if name not in dropped}


def _environment(record: Saved, format: int) -> dict[str, Any]:
    """Format 1 obeyed Taxi's hints and knew no action_masks(). Its runs act, and carry on, as they began."""
    is_old = format == 1 and record["kind"] in ("gymnasium", "python")
    return {**record, INFO_MASKS: True} if is_old else dict(record)


def _spaces(saved: Saved, format: int) -> dict[str, Any]:
    spaces = dict(saved)
    if format == 1:
        spaces["estimated_bounds"] = spaces["slow_steps"] = spaces.pop("in_python")
        actions = ActionSet.discrete(spaces["actions"], spaces.pop("first_action"))
        spaces |= {"own_actions": dataclasses.asdict(actions), "texts": {}}
    return spaces


def _grade(saved: Saved) -> dict[str, Any]:
    """Format 1 has no verdict. Its figures give one only where they are exact, and the gap is not blind."""
    gap, mean_return, best = saved.get("gap"), saved.get("mean_return"), saved.get("optimal_return")
    is_short = mean_return is not None and best is not None and mean_return < best
    may_be_blind = gap == 0 and saved.get("success_rate") == 0 and is_short
    optimal = gap == 0 if saved.get("exact") and gap is not None and not may_be_blind else None
    return {"optimal": optimal, "judged_on": "return" if gap is None or may_be_blind else "value", **saved}


def upgraded_curves(text: str, format: int) -> str:
    """The contents of curves.csv. Format 1 has no greedy returns."""
    if format == FORMAT:
        return text
    header, *rows = text.strip().splitlines()
    return "\n".join([f"{header},greedy_return", *(f"{row}," for row in rows)])


def must_ask_for_masks(environment: Saved, format: int, is_env_named: bool) -> bool:
    """Format 1 saved none. An environment is opened for them only if it is at hand and may have some."""
    has_masks = environment["kind"] == "textbook" or "Taxi" in environment["name"]
    return format == 1 and (is_env_named or (has_masks and can_reopen(environment)))


def upgraded_manifest(saved: Saved) -> dict[str, Any]:
    """The contents of experiment.json, or of sweep.json."""
    saved, format = _sweep_manifest(saved) if "shape" in saved else saved, saved["format"]
    environments = {
        name: {
            "environment": _environment(one["environment"], format),
            "spaces": _spaces(one["spaces"], format),
        }
        for name, one in saved["environments"].items()
    }
    return {**saved, "environments": environments}


# Checkpoints.


def check_format_1_checksum(
    arrays: Arrays, header: Saved, seed: int, agent: Agent, spaces: Spaces, constants: Arrays
) -> None:
    """One sum covers the contents and the run, so the run has to be described as format 1 described it.

    A setting that an agent gains must be left out here.
    """
    bounds = {name: getattr(spaces, name).tolist() for name in ("low", "high", "counted")}
    described = {"actions": spaces.actions, **bounds, "shape": spaces.shape, "max_steps": spaces.max_steps}
    described |= {"in_python": spaces.estimated_bounds, "first_action": spaces.action_set.first}
    old_names = {now: then for then, now in RENAMED_ARRAYS.items()}
    constants = {
        name: array
        for name, array in _renamed(constants, old_names).items()
        if name.split(".")[-1] in _CONSTANTS
    }
    run = json.dumps([1, "0.1.0", seed, agent.name, agent.as_dict(), described], default=int)
    if header["sha256"] != digest(arrays, digest(constants, run) + header["numbers"]):
        raise ValueError("it is not as this run wrote it")


def upgraded_checkpoint(arrays: Arrays, numbers: Saved, wanted: State) -> tuple[Arrays, dict[str, Any]]:
    """Its arrays and its record. Of the parts' arrays, only those that are still `wanted` are kept."""
    own, kept = within("own.", arrays), prefixed("kept.", within("kept.", arrays))
    types: dict[str, Any] = {name: "scalar" if name in numbers["own"]["scalars"] else "array" for name in own}
    types |= {name: {"value": value} for name, value in numbers["own"]["plain"].items()}
    parts = _renamed(arrays, RENAMED_ARRAYS, unless=wanted.arrays)
    if "learner.online.version" in wanted.arrays:
        parts |= _dqn_parts(arrays, wanted.arrays)
    arrays = {name: array for name, array in parts.items() if name in wanted.arrays}
    if not len(wanted.arrays["indexer.spare_keys"]):  # Format 1 kept rows for agents that use none.
        arrays |= prefixed("indexer.", within("indexer.", wanted.arrays))
    evaluation = {"kept_step": None, "latest_return": math.nan, **numbers["keeper"]}
    evaluation |= {"steps": evaluation["trial_steps"], "next_step": evaluation["next_trial"]}
    generators = _renamed(numbers["generators"], RENAMED_ARRAYS, unless=wanted.notes)
    return arrays | prefixed("learner.", own) | kept, {
        "notes": generators | prefixed("learner.", types),
        "evaluation": evaluation,
        "points": [[*point, math.nan] for point in numbers["points"]],
        "seconds": numbers["seconds"],
        "statistics": {},
    }


def _dqn_parts(arrays: Arrays, wanted: Arrays) -> Arrays:
    """Format 1 has no versions, no unused priorities, and a module's two copies in one array."""
    parts = {name: wanted[name] + 1 for name in ("learner.online.version", "learner.target.version")}
    if "learner.sampler.sums" not in arrays:
        parts |= prefixed("learner.sampler.", within("learner.sampler.", wanted))
    if (both := arrays.get("learner.network.weights")) is not None:
        parts["learner.online.parameters"], parts["learner.target.parameters"] = both
    return parts


def _renamed(named: Saved, names: Mapping[str, str], unless: Container[str] = ()) -> dict[str, Any]:
    """A part's new name goes for all that is within it. The longest match wins."""

    def rename(name: str) -> str:
        old = max((old for old in names if f"{name}.".startswith(f"{old}.")), key=len, default=None)
        return name if old is None or name in unless else names[old] + name.removeprefix(old)

    return {rename(name): value for name, value in named.items()}


# Sweeps. In format 1 they had a manifest of their own, and results.csv was their log.

OLD_SWEEP_MANIFEST = "sweep.json"
_FIGURES = ("value", "optimal_value", "gap", "mean_return", "optimal_return", "success_rate", "exact")
_SPENT = ("steps_taken", "episodes_taken", "steps_to_near_optimal", "train_seconds")
_WORDS = {"": None, "true": True, "false": False, "TRUE": True, "FALSE": False}  # Spreadsheets use capitals.


def _sweep_manifest(saved: Saved) -> dict[str, Any]:
    """A sweep that was begun by return goes on by return."""
    shape, environment = dict(saved["shape"]), {name: saved[name] for name in ("environment", "spaces")}
    shape["has_one_optimum"] = shape.pop("measure") in ("gap", "value shortfall")
    return {
        "format": 1,
        "finished": saved.get("finished"),
        **{"seed": 0, "seeds": shape["seeds"], "jobs": None, "checkpoint_seconds": None},
        **{"plots": True, "report": True, "tensorboard": False},
        "environments": {saved["environment"]["name"]: environment},
        "agents": {},
        "sweep": {"sha256": saved["sha256"], "shape": shape},
    }


def sweep_log(table: Path, varied: Sequence[str]) -> bytes:
    """From results.csv, perhaps saved again by a spreadsheet, to log.jsonl. A damaged row is passed on."""
    header, *rows = (table.read_bytes() if table.exists() else b"").splitlines(keepends=True) or [b""]
    columns = ["run", "combination", "environment", "agent", *varied, "seed", "status", "failed", *_FIGURES]
    columns = list(dict.fromkeys([*columns, *_SPENT, "problem"]))
    if header and header.removeprefix(BOM_UTF8).replace(b'"', b"").strip() != ",".join(columns).encode():
        raise ValuelabError(
            f"{table} no longer has this sweep's columns. Put it back as it was, or delete it and resume to "
            "run everything again."
        )
    return b"".join(_log_line(row, columns, varied) for row in rows)


def _log_line(row: bytes, columns: Sequence[str], varied: Sequence[str]) -> bytes:
    try:
        cells = dict(zip(columns, next(csv.reader([row.decode()])), strict=True))
        line = {name: _cell_value(cell) for name, cell in cells.items()}
        texts = {name: cells[name].removeprefix("'") for name in ("environment", "agent", "problem")}
        line |= texts | {
            "varied": {name: line[name] for name in varied},
            "failure": {True: texts["problem"] or "failed", False: None}[line["failed"]],
            "steps": line["steps_taken"],
            "episodes": line["episodes_taken"],
            "grade": _grade({name: line[name] for name in _FIGURES}),
        }
    except (ValueError, TypeError, LookupError, csv.Error):
        return row
    return f"{json.dumps(line)}\n".encode() if row.endswith(b"\n") else row


def _cell_value(cell: str) -> Any:
    try:
        return _WORDS[cell] if cell in _WORDS else json.loads(cell)
    except (ValueError, RecursionError):
        return cell.removeprefix("'")

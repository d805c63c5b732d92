"""Telling whether an environment is the one that a folder was made with.

A fingerprint is JSON, which docs/run-format.md describes. It goes by what the environment does, so an edit
to a comment or to render() changes nothing.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError

FINGERPRINT_FILE = "environment.json"

Fingerprint = Mapping[str, Any]


def read_fingerprint(folder: Path) -> Fingerprint:
    """Empty for a maze, whose file says all, and for format 1."""
    file = folder / FINGERPRINT_FILE
    try:
        saved: Fingerprint = json.loads(file.read_bytes()) if file.is_file() else {}
        if saved:
            list(changes(saved, saved))
            _ = {**saved["attributes"]}, set(saved["statistics"]), range(saved["draw"]), saved["built_with"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValuelabError(f"{file} is damaged. Copy it again, or train anew.") from None
    return saved


def model_summary(truth: Truth) -> dict[str, Any]:
    """The same in whatever order the states were found, and whichever endings count as goals."""
    model, seen = truth.model, truth.observed_in() + 0.0
    order = np.lexsort(np.c_[seen, model.allowed].T)
    place = np.r_[np.argsort(order), -1, -1]
    happens = (model.chance * model.allowed[..., None])[order] > 0
    rewards = model.reward[order][happens].astype(np.float32) + np.float32(0)
    moves = place[model.next_state[order][happens]], model.chance[order][happens]
    starts = model.start.astype(np.float32) if model.exact else model.start > 0  # Counted ones are noisy.
    return {
        "states": model.states,
        "rewards": [f"{reward:g}" for reward in np.unique(rewards)[::-1][:8]],
        "moves_sha256": digest(seen[order], happens, starts[order], *moves),
        "rewards_sha256": digest(rewards),
    }


def changes(old: Fingerprint, new: Fingerprint, is_mended: bool = False) -> Iterator[str]:
    """What differs, in words. Mending a crash may change any code, but not the steps that worked before."""
    if not (old and new):
        return
    if old["goal"] != new["goal"]:
        yield f"its goal was {old['goal'] or 'not named'}, and is now {new['goal'] or 'not named'}"
    if old["max_steps"] != new["max_steps"] and not is_mended:
        yield f"its step limit was {old['max_steps']}, and is now {new['max_steps']}"
    if old["model"] and new["model"]:
        yield from changes_in_model(old["model"], new["model"])
    elif not is_mended:  # Some steps were never seen, so only the code can tell.
        yield from changed_settings(old["settings"], new["settings"])
        yield from _in_code(old["code"], new["code"]) if old["python"] == new["python"] else ()
        yield from _in_exploring(old, new)
    yield from _in_steps(old["steps"], new["steps"])


def changes_in_model(old: Fingerprint, new: Fingerprint) -> Iterator[str]:
    if old["states"] != new["states"]:
        yield f"it had {old['states']} states, and now has {new['states']}"
    elif old["rewards"] != new["rewards"]:
        yield f"its rewards were {', '.join(old['rewards'])}, and are now {', '.join(new['rewards'])}"
    elif old["moves_sha256"] != new["moves_sha256"]:
        yield "its starts, or where its actions lead, are not the same"
    elif old["rewards_sha256"] != new["rewards_sha256"]:
        yield "some of its steps pay other rewards"


def _in_exploring(old: Fingerprint, new: Fingerprint) -> Iterator[str]:
    """Other versions may explore in other ways. So may untouched code, if it ignores its seeds at times."""
    before, now = old["explored"], new["explored"]
    is_touched = not old["sha256"] or old["sha256"] != new["sha256"]
    if before and now and before["by"] == now["by"] and before["sha256"] != now["sha256"] and is_touched:
        yield "exploring it with the same seeds now meets other steps or rewards"


def changed_settings(old: Fingerprint, new: Fingerprint) -> Iterator[str]:
    for name, value in old.items():
        if (now := new.get(name, value)) != value:
            yield f"{name} was {value}, and is now {now}"


def _in_code(old: Fingerprint, new: Fingerprint) -> Iterator[str]:
    for name, numbers in old.items():
        before, now = Counter[str](numbers), Counter[str](new.get(name, numbers))
        edits = [
            f"{verb} {', '.join(found)}"
            for verb, found in (("lost", before - now), ("gained", now - before))
            if found
        ]
        if edits:
            yield f"the code of {name} has {' and '.join(edits)}"


def _in_steps(old: list[list[float]], new: list[list[float]]) -> Iterator[str]:
    both = min(len(old), len(new))
    before, now = (np.array(steps[:both], float).reshape(both, 3) for steps in (old, new))
    for entry, part in np.argwhere(~np.isclose(before, now, rtol=1e-5, atol=0))[:1]:
        paid = f"pay {now[entry, 2]:g} in place of {before[entry, 2]:g}"
        what = ("end an episode elsewhere", "give another observation", paid)[part]
        yield f"the same seed and actions now {what} at step {before[entry, 0]:g}"


def digest(*arrays: Any) -> str:
    return hashlib.sha256(b"".join(np.asarray(array, "<f4").tobytes() for array in arrays)).hexdigest()

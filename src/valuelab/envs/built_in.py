"""The environments that go by a plain name. One that is added to `BUILT_IN` works in every command."""

import difflib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from valuelab.envs.task import Task
from valuelab.envs.textbook.bias import BiasTask
from valuelab.envs.textbook.worlds import WORLDS, WorldTask
from valuelab.errors import ValuelabError

BUILT_IN: dict[str, Callable[[str], Task]] = {  # Each is called with its name.
    **dict.fromkeys(WORLDS, WorldTask),
    "maximisation-bias": BiasTask,
}


def built_in_task(name: str, env_args: Mapping[str, Any] | None = None) -> Task:
    if env_args:
        raise ValuelabError(f"{name} is fixed, and takes no {next(iter(env_args))}. Leave it out.")
    return BUILT_IN[name](name)


def refuse_near_miss(text: str) -> None:
    """Offer the name that was probably meant, where the text is a word and no file."""
    word = text.lower()
    if len(word) not in range(4, 30) or "." in word or "/" in word or Path(text).exists():
        return
    near = [name for name in BUILT_IN if name.startswith(word)] or difflib.get_close_matches(
        word, BUILT_IN, 1, 0.7
    )
    if near:
        raise ValuelabError(f"Unknown environment {text!r}. Did you mean {' or '.join(map(repr, near))}?")

"""The arguments and the ways of printing that commands share."""

import ast
import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.console import Console

from valuelab.envs.names import with_reserved
from valuelab.errors import ValuelabError

Env = Annotated[
    str,
    Parameter(help="A built-in name, a maze file, a Gymnasium id, a .npz of P and R, or file.py:Name."),
]
EnvArgs = Annotated[
    list[str] | None,
    Parameter(
        name="--env-arg", help="key=value: a maze's rule, or an argument for the environment. Repeatable."
    ),
]
ActionBins = Annotated[
    int | None, Parameter(help="For continuous actions: how many evenly spaced values each part may take.")
]
ResetOptions = Annotated[
    list[str] | None,
    Parameter(name="--reset-option", help="key=value: an entry of reset(options=…). Repeatable."),
]
OwnAgent = Annotated[str | None, Parameter(help="Your own agent again, as file.py:Name.")]
Gamma = Annotated[float, Parameter(help="The discount γ.")]
Sprites = Annotated[
    Path | None, Parameter(help="A folder of your own pictures for a maze, such as agent.png and wall.png.")
]
Out = Annotated[Path, Parameter(help="Where to save. If it is in use, a new folder is made within it.")]
NoPlots = Annotated[bool, Parameter(help="Draw no pictures.")]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object and nothing else.")]


@Parameter(name="*")
@dataclasses.dataclass(kw_only=True)
class Running:
    """The options of every command that trains."""

    jobs: Annotated[int | None, Parameter(help="Runs to train at once; by default, one a core.")] = None
    scheduler: Annotated[str | None, Parameter(help="Train on the Dask cluster at this address.")] = None
    checkpoint_seconds: Annotated[
        float | None, Parameter(help="Seconds between checkpoints; by default 3, or more if they are large.")
    ] = None
    no_plots: Annotated[bool, Parameter(help="Draw no pictures, and write no report.")] = False
    as_json: Json = False

    def keywords(self) -> dict[str, Any]:
        """As `resume` and `sweep` take them."""
        return {
            "jobs": self.jobs,
            "scheduler": self.scheduler,
            "checkpoint_seconds": self.checkpoint_seconds,
            "plots": not self.no_plots,
            "progress": True,
        }


def stdout() -> Console:
    """Whatever it prints stays text: a name in square brackets is not markup."""
    return Console(markup=False, emoji=False, highlight=False)


_json_descriptor: int | None = None


def reserve_stdout_for_json() -> None:
    """Until the process ends, send all else to standard error, even what C code or a finaliser prints."""
    global _json_descriptor
    _json_descriptor = os.dup(1)
    os.dup2(2, 1)


def print_json(content: dict[str, Any]) -> None:
    text = json.dumps(content, indent=2, allow_nan=False)
    if _json_descriptor is None:
        print(text, flush=True)
    else:
        with open(_json_descriptor, "w", encoding="utf-8", closefd=False) as reserved:
            print(text, file=reserved)


def keywords(pairs: Sequence[str] | None, flag: str = "--env-arg") -> dict[str, Any]:
    """From ["slip=0.2", "badges=respawn"] to {"slip": 0.2, "badges": "respawn"}."""
    parsed = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise ValuelabError(f"{flag} takes key=value, such as slip=0.2, not {pair!r}.")
        parsed[key.strip().replace("-", "_")] = literal(text.strip())
    return parsed


def env_keywords(
    pairs: Sequence[str] | None, bins: int | None, options: Sequence[str] | None
) -> dict[str, Any]:
    """From --env-arg, --action-bins and --reset-option."""
    reset_options = keywords(options, "--reset-option") or None
    return with_reserved(keywords(pairs), action_bins=bins, reset_options=reset_options)


def keywords_of(env: object, pairs: Sequence[str] | None) -> dict[str, Any]:
    """For a command in which a folder already has an environment, and --env names it again."""
    if pairs and not env:
        raise ValuelabError("--env-arg goes with --env. Name the environment too.")
    return keywords(pairs)


def literal(text: str) -> Any:
    """A number, list, truth value or the like where the text spells one; otherwise the text."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError, TypeError):
        return text

"""The `valuelab` command: thin shells over the public API, each imported only when it is called."""

import gc
import glob
import importlib
import inspect
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, Parameter

from valuelab.errors import ValuelabError

COMMANDS = {
    "compare": ("training", "Train several agents over seeds, and compare them with the optimum."),
    "train": ("training", "Train one agent, and grade it."),
    "resume": ("resuming", "Carry on a run, comparison or sweep that was stopped."),
    "sweep": ("sweeping", "Try a grid of settings, or search them, and confirm the winner."),
    "solve": ("environments", "Compute the optimum, and show or save its policy and values."),
    "check": ("environments", "Find what is wrong with an environment, with evidence and a fix."),
    "grade": ("grading", "Grade policies made elsewhere, and mark where they go wrong."),
    "studio": ("studio", "Paint a maze and watch it being learned, in the browser."),
    "play": ("environments", "Play a maze with the arrow keys."),
    "watch": ("saved_runs", "Watch a trained agent, in a window or as a GIF."),
    "report": ("saved_runs", "Build one page to hand in, from any runs."),
    "export": ("saved_runs", "Write a run's values for NumPy, PyTorch or ONNX."),
    "reproduce": ("reproducing", "Redo Sutton and Barto's results, beside the published figures."),
    "generate": ("generating", "Make a random maze."),
}
# In a usage line, Cyclopts would call each of these optional arguments [ARGS].
ARGUMENTS = {
    "compare": "[ENV...]",
    "train": "AGENT [ENV]",
    "solve": "[ENV]",
    "check": "[ENV]",
    "play": "[MAZE]",
    "report": "DIR...",
    "reproduce": "[NAME]",
}


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal's encoding has a γ.
    app = App(
        name="valuelab",
        help="Train value-based agents in about a second, and know exactly how far from optimal they are.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    for place, (name, (module, summary)) in enumerate(COMMANDS.items()):
        usage = f"Usage: valuelab {name} {ARGUMENTS[name]} [OPTIONS]" if name in ARGUMENTS else None
        app.command(f"valuelab.cli.{module}:{name}", name=name, help=summary, usage=usage, sort_key=place)
    try:
        if arguments is None:
            _take_over_process(sys.argv[1:])
        command, bound, _ = app.parse_args(arguments)
        _expand_wildcards(bound)
        command(*bound.args, **bound.kwargs)
        print(end="", flush=True)  # So that a failure to write is met here.
    except ValuelabError as error:
        sys.exit(f"valuelab: {error}")
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"valuelab: {where}{error.strerror or error}. Check the path, its permissions and the free space."
        )
    except MemoryError:
        sys.exit(
            "valuelab: Out of memory. Use a smaller environment, network or replay_size, or fewer --jobs."
        )
    except KeyboardInterrupt:
        sys.exit(130)


def _expand_wildcards(bound: inspect.BoundArguments) -> None:
    """Windows shells leave this to the program. It is done wherever a command takes several paths."""
    for name, given in bound.arguments.items():
        parameter = bound.signature.parameters[name]
        if parameter.kind is not parameter.KEYWORD_ONLY and isinstance(given, list | tuple):
            bound.arguments[name] = type(given)(
                type(one)(match) for one in given for match in _matches(one) or [one]
            )


def _matches(pattern: str | Path) -> list[str]:
    """A file that has this very name, such as q[1].csv, is no pattern."""
    return [] if os.path.lexists(pattern) else sorted(glob.glob(str(pattern)))  # noqa: PTH207


def _take_over_process(arguments: Sequence[str]) -> None:
    """What only a program's owner may do, so not done when Python code calls `main`."""
    # Libraries leave no garbage, yet looking for it takes a sixth of the time to start and to exit.
    gc.disable()
    if arguments and arguments[0] in COMMANDS:
        importlib.import_module(f"valuelab.cli.{COMMANDS[arguments[0]][0]}")
    gc.freeze()
    gc.set_threshold(20_000)  # For those that are imported later, such as Matplotlib.
    gc.enable()
    if "--json" in arguments:
        from valuelab.cli.common import reserve_stdout_for_json

        reserve_stdout_for_json()

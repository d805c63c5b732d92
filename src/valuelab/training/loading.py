"""Reading a run folder. Nothing in it is trusted, and no code that it names is run."""

import contextlib
import csv
import functools
import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, TypedDict

import msgspec
import numpy as np
import safetensors.numpy

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class, named_by_user
from valuelab.agents.value_based import ValueAgent
from valuelab.envs.actions import ActionSet
from valuelab.envs.env_state import EnvState, Masks
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import EnvChanged, EnvLike, reopen_task
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.envs.texts import Texts
from valuelab.errors import ValuelabError, say
from valuelab.mdp.grade import Grade
from valuelab.records import Amount, Count, Size, convert
from valuelab.state import Arrays
from valuelab.training import migrations
from valuelab.training.curves import Curves
from valuelab.training.policy import TRIES
from valuelab.training.run import LARGEST, Outcome, Run, Status
from valuelab.training.saving import CURVES_FILE, LEARNED_FILE, MASKS_FILE, RUN_FILE, STATISTICS_FILE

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


class _Versioned(msgspec.Struct):
    format: Count


class _SavedAgent(msgspec.Struct):
    name: str
    settings: dict[str, Any]
    own: bool = False


class _SavedEnvironment(msgspec.Struct):
    kind: str
    name: str
    observe: Literal["position", "full"] | None = None


class _SavedSpaces(TypedDict):
    actions: Size
    low: list[float]
    high: list[float]
    counted: list[bool]
    shape: tuple[Size, ...]
    max_steps: Size
    estimated_bounds: bool
    slow_steps: bool
    own_actions: ActionSet
    texts: Texts


class _SavedOutcome(TypedDict):
    seed: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    status: Status
    problem: str | None
    steps: Count
    episodes: Count
    successes: Count
    train_seconds: Amount
    kept_step: Count | None


class _SavedRun(_Versioned):
    """What is read of run.json. Settings and the rest of an environment check themselves."""

    agent: _SavedAgent
    environment: _SavedEnvironment
    spaces: _SavedSpaces
    outcome: _SavedOutcome
    grade: Grade
    files: list[str]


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
        saved, record = _read_description(folder / RUN_FILE)
        settings, spaces = read_agent(record["agent"], own_agent), read_spaces(record["spaces"])
        outcome, grade = Outcome(**saved.outcome), Grade.from_dict(record["grade"])
        with np.errstate(over="raise", invalid="raise"):
            rows = Indexer.of(spaces, settings.bins).rows
    with reading(folder, LEARNED_FILE):
        learned = safetensors.numpy.load((folder / LEARNED_FILE).read_bytes())
        _check_tables(learned, settings, (rows, spaces.actions))
        if not saved.agent.own:
            _check_values(learned, settings, outcome.status)
    with reading(folder, CURVES_FILE):
        text = (folder / CURVES_FILE).read_text("utf-8-sig")
        curves = Curves.from_csv(migrations.upgraded_curves(text, saved.format))
        if (np.abs([curves.mean_return, curves.gap, curves.greedy_return]) >= LARGEST).any():
            raise ValueError("a return or a gap is not finite")
    if network is not None:
        if getattr(settings, "network", None) is None:
            raise ValuelabError(f"The run in {folder} has no PyTorch network to replace. Leave network out.")
        settings = settings.replace(network=network)
    environment, has_crashed = record["environment"], outcome.status == "crashed"
    with reading(folder, RUN_FILE):
        asks_env = migrations.must_ask_for_masks(environment, saved.format, is_env_named=env is not None)
    left = None if asks_env else _read_env_state(folder, saved.files, spaces)
    task = functools.partial(
        _reopen, folder, Path.cwd(), environment, settings, spaces, env, env_args, has_crashed
    )
    source = task if env is None else task()  # A named one is checked now, before its old grade is read.
    return Run(settings, spaces, outcome, grade, curves, learned, source, folder, left)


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
    if convert(saved, _Versioned).format not in range(1, migrations.FORMAT + 1):
        raise ValuelabError(
            f"It has format {saved['format']}, and this valuelab reads {migrations.FORMAT}. Upgrade valuelab."
        )


def read_spaces(record: Mapping[str, Any]) -> Spaces:
    saved: dict[str, Any] = {**convert(record, _SavedSpaces)}
    low, high, counted = np.array([saved["low"], saved["high"], saved["counted"]], float)
    if low.shape != (math.prod(saved["shape"]),) or not (np.isfinite([low, high]) & (low <= high)).all():
        raise ValueError("the bounds of its observations must be finite, in order, and of their shape")
    if not saved["own_actions"].is_sound(saved["actions"]):
        raise ValueError("own_actions must describe each of its actions")
    if not all(part.words and 0 <= part.length <= len(low) for part in saved["texts"].parts):
        raise ValueError("each of its texts must have words, and a length that fits an observation")
    return Spaces(**saved | {"low": low, "high": high, "counted": counted > 0})


def read_agent(saved: Mapping[str, Any], cls: type[Agent] | None) -> Agent:
    if cls is None and saved.get("own"):
        return _placeholder_agent(str(saved["name"]), saved["settings"])
    cls = cls or agent_class(saved["name"])
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise ValuelabError(f"agent takes the agent's class, or file.py:Name, not {cls!r}.")
    if cls.name != saved["name"]:
        raise ValuelabError(
            f"It was trained by {saved['name']}, not {cls.name}. Name that agent or, if you have renamed "
            f"its class, give the class the line: name = {saved['name']!r}"
        )
    agent = cls(**migrations.upgraded_settings(saved["settings"], cls))
    # A saved network is only a name. The user's class may have the network of that name as its default.
    if saved["settings"].get("network") and (declared := cls.declared().get("network")):
        usual = agent.replace(network=declared.default)
        if usual.as_dict() == agent.as_dict():
            return usual
    return agent


def _placeholder_agent(saved_name: str, settings: Mapping[str, Any]) -> Agent:
    """For a user's agent that was loaded without its class: it has the name and settings, and cannot act."""
    base: Any = ValueAgent if "exploration" in settings else Agent

    class Placeholder(base):  # type: ignore[misc]
        name = saved_name

        def as_dict(self) -> dict[str, Any]:
            return dict(settings)

        def suited_to(self, spaces: Spaces, rows: int) -> NoReturn:
            raise ValuelabError(
                f"{self.name} is not one of valuelab's agents, and a run folder never imports code. "
                "Name it again: vl.load(path, agent=YourClass), or --agent file.py:Name."
            )

    return Placeholder(**{name: value for name, value in settings.items() if name in base.declared()})


def _read_description(file: Path) -> tuple[_SavedRun, dict[str, Any]]:
    # Writing it out again refuses NaN and infinity, and mends text that could not be printed.
    content = json.dumps(json.loads(file.read_bytes()), ensure_ascii=False, allow_nan=False)
    record = json.loads(content.encode(errors="replace"))
    check_format(record)
    saved = convert(record := migrations.upgraded_run(record), _SavedRun)
    if missing := sorted(Grade.__dataclass_fields__.keys() - record["grade"].keys()):
        raise ValueError(f"grade.{missing[0]} is missing")
    if type(saved.agent.settings.get("gamma")) not in (int, float):
        raise ValueError("agent.settings.gamma must be a number")
    return saved, record


def _read_env_state(folder: Path, files: list[str], spaces: Spaces) -> EnvState:
    with reading(folder, RUN_FILE):
        if lost := [name for name in files if not (folder / name).is_file()]:
            raise ValueError(f"{lost[0]} is missing")
    with reading(folder, MASKS_FILE):
        arrays = safetensors.numpy.load((folder / MASKS_FILE).read_bytes()) if MASKS_FILE in files else {}
        masks = Masks.from_arrays(arrays, spaces)
    with reading(folder, STATISTICS_FILE):
        statistics = json.loads((folder / STATISTICS_FILE).read_bytes()) if STATISTICS_FILE in files else {}
        return EnvState(masks, {**statistics})


def _check_tables(learned: Arrays, agent: Agent, shape: tuple[int, int]) -> None:
    if "q" in learned and learned["q"].shape != shape:
        raise ValueError(f"q must have shape {shape}, going by {RUN_FILE}")
    if TRIES in learned or (isinstance(agent, ValueAgent) and agent.uses_rows):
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
            task = reopen_task(record, folder, env, env_args, has_crashed, spaces)
        except EnvChanged as error:
            task, change = error.task, error
        task = task.observed(agent.observe, agent.tabular)
    if not task.spaces.matches(spaces):
        raise ValuelabError(f"{task.name} is not the environment that the run in {folder} was trained on.")
    if change and not env_args:
        raise change
    if change:
        say(f"{change.difference} The run's grade does not hold for it.")
    return task

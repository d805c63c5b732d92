"""From a policy, in any of the forms that a user may give it, to one that can be graded."""

import contextlib
import dataclasses
import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valuelab.agents.base import Agent
from valuelab.arrays import Ints
from valuelab.envs.names import saved_arguments
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError, say
from valuelab.grading.policy import Choices
from valuelab.policies.imported import ImportedPolicy
from valuelab.policies.readers.arrows import from_arrows, is_arrows
from valuelab.policies.readers.functions import from_function
from valuelab.policies.readers.sheets import read_sheet
from valuelab.policies.readers.tables import check_length, from_array, from_sheet
from valuelab.text_files import read_text
from valuelab.training.loading import DAMAGE, load
from valuelab.training.policy import LearnedPolicy
from valuelab.training.run import Run
from valuelab.training.saving import RUN_FILE

MAX_MEGABYTES = 50  # Of text.
_FILE_ADVICE = 'Save it as .npy with np.save. A small table can also be saved as "CSV UTF-8".'


@dataclasses.dataclass(frozen=True, eq=False)
class RunPolicy:
    """A run's own policy, with the task to grade it on."""

    name: str
    task: Task
    learned: LearnedPolicy
    gamma: float  # At which it was trained.

    def actions_to_draw(self, truth: Truth) -> Choices:
        """Each state's action, or its probabilities, to draw."""
        return self.learned.on_model(truth)


@dataclasses.dataclass(frozen=True, eq=False)
class PolicyReader:
    views: Sequence[Task]  # The environment under each way of observing it. A function gets the first.
    order: Ints | None  # As in `ImportedPolicy`.
    own_agent: type[Agent] | None

    def read(self, source: Any) -> ImportedPolicy | RunPolicy:
        if isinstance(source, Run):
            return self._from_run(source, f"The {source.agent.name} run")
        if isinstance(source, str) and "\n" in source:
            return self._from_text("\n".join(source.removeprefix("\ufeff").splitlines()), "The policy")
        if isinstance(source, str | os.PathLike):
            return self._from_path(Path(source))
        if callable(function := getattr(source, "predict", source)):
            name = getattr(source, "__name__", type(source).__name__).replace("<lambda>", "The function")
            return from_function(function, self.views[0], name, self.order)
        return self._from_array(_as_array(source), "The table")

    def _from_path(self, path: Path) -> ImportedPolicy | RunPolicy:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            run = load(path)
            if self.own_agent and run.agent.name == self.own_agent.name:  # Other runs may be graded with it.
                run = load(path, agent=self.own_agent)
            return self._from_run(run, str(path))
        if path.suffix.lower() == ".npy":
            return self._from_array(_mapped_array(path), str(path))
        return self._from_text(read_text(path, MAX_MEGABYTES, _FILE_ADVICE), str(path))

    def _from_array(self, array: NDArray[Any], name: str) -> ImportedPolicy:
        if array.dtype.kind in "US" and array.ndim in (1, 2):
            return self._from_text(_as_text(array, name), name)
        if array.dtype.kind not in "biuf":
            raise ValuelabError(
                f"{name} holds {array.dtype} entries. Give numbers, with NaN where there is none."
            )
        return from_array(np.atleast_1d(array), self.views, name, self.order)

    def _from_text(self, text: str, name: str) -> ImportedPolicy:
        task = self.views[0]
        if is_arrows(text):
            return from_arrows(text, task, name)
        check_length(text, self.views, name)
        return from_sheet(read_sheet(text, name, task), self.views, name, self.order)

    def _from_run(self, run: Run, name: str) -> RunPolicy:
        for view in self.views:
            if view.spaces.matches(run.spaces):
                # With its own draw of the layout, and the statistics that its observations were scaled by.
                task = view.for_seed(run.seed)
                if run.path and (found := task.changes_since(run.path)):
                    say(f"{task.name} is not as {run.path} was trained on: {'; '.join(found[:3])}.")
                return RunPolicy(name, task.with_state(run.env_state), run.policy, run.agent.gamma)
        raise ValuelabError(
            f"{name} was trained on other observations or actions than {self.views[0].name} has. "
            "Name the environment that it was trained on."
        )


def trained_with(source: Any) -> dict[str, Any] | None:
    """The arguments of a run's environment. None for any other policy, or a run that cannot be read."""
    if isinstance(source, Run) and isinstance(source.source, Task):
        return saved_arguments(source.source.record()[0])
    folder: Any = source.path if isinstance(source, Run) else source
    with contextlib.suppress(OSError, *DAMAGE):  # Reading it as a policy will say what is wrong.
        return saved_arguments(json.loads(Path(folder, RUN_FILE).read_bytes())["environment"])
    return None


def _as_array(source: Any) -> NDArray[Any]:
    try:
        array = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    except ValueError:
        raise ValuelabError("The table's rows differ in length. Make them equally long.") from None
    if array.ndim == 0:
        raise ValuelabError(
            f"A policy is an array, a function, a model with predict or a path, not {type(source).__name__}. "
            "Wrap it in a function from an observation to an action."
        )
    return array


def _mapped_array(path: Path) -> NDArray[Any]:
    """Mapped rather than read: nothing is unpickled, and nothing is allocated before its shape is checked."""
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy remarks on an old or damaged header.
            return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise ValuelabError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception:  # A damaged header can raise whatever Python's own parser does.
        raise ValuelabError(
            f"{path} is not a plain array: it is damaged, or holds Python objects such as a dict, which are "
            "never unpickled. Save an array of numbers with np.save."
        ) from None


def _as_text(array: NDArray[Any], name: str) -> str:
    """An array of strings as the CSV file that would hold it."""
    if max(array.nbytes, array.size) > MAX_MEGABYTES * 10**6:
        raise ValuelabError(f"{name} holds over {MAX_MEGABYTES} MB of text. Give an array of numbers.")
    try:
        texts = array.astype("<U")
        texts.tobytes().decode("utf-32-le")  # NumPy itself would make broken strings of a damaged file.
    except UnicodeDecodeError:
        raise ValuelabError(f"{name} holds bytes that are not text. Give numbers, or letters.") from None
    return "\n".join(texts.tolist() if texts.ndim == 1 else map(",".join, texts.tolist()))

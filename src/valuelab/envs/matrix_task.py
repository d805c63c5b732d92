"""`vl.MDP`: transition and reward matrices as an environment, and the .npz file that holds them."""

import functools
import io
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from valuelab.atomic import write_atomically
from valuelab.envs.fingerprint import changes_in_model, model_summary
from valuelab.envs.model_task import ModelTask
from valuelab.errors import ValuelabError, say, unknown
from valuelab.mdp.matrices import Entries, entries_of, listed_entries, model_of
from valuelab.state import digest

MODEL_FILE = "model.npz"

_OPTIONS = ("start", "max_steps")
_MAX_BYTES = 2 * 10**9  # Of a file's arrays, once unpacked.
_BYTES_AN_OUTCOME, _NOTABLE_PADDING = 28, 10**7


class MDP(ModelTask):
    """P is [action, state, next]: an array, or a SciPy sparse matrix for each action.

    R is [state, action], [state], or shaped like P. `start` is a state, or a probability for each, and is
    uniform by default. The observation is the state's number.
    """

    kind = "mdp"

    def __init__(self, P: Any, R: Any, start: Any = None, max_steps: int = 1000, name: str = "mdp") -> None:
        self._entries = entries = P if isinstance(P, Entries) else entries_of(P, R)  # As a file lists them.
        super().__init__(str(name), model_of(entries, start, max_steps))
        outcomes = self.truth.model.chance
        if outcomes.size > len(entries.probability) + _NOTABLE_PADDING:
            self.notes = (
                f"Every row of P is stored as wide as the widest, which has {outcomes.shape[2]:,} next "
                f"states, so the model takes {outcomes.size * _BYTES_AN_OUTCOME / 1e9:.1f} GB.",
            )

    def __repr__(self) -> str:
        return f"<MDP {self.name}: {self.truth.model.states:,} states, {self.spaces.actions:,} actions>"

    @classmethod
    def load(cls, path: str | os.PathLike[str], name: str | None = None) -> Self:
        """From a .npz file with the arrays P and R, and perhaps start and max_steps."""
        arrays = _read_arrays(file := Path(path))
        options = {key: arrays[key] for key in _OPTIONS if key in arrays}
        P, R = arrays["P"], arrays["R"]
        try:
            entries = listed_entries(arrays["at"], P, R) if "at" in arrays else entries_of(P, R)
            return cls(entries, None, **options, name=name or file.stem)
        except ValuelabError as error:
            raise ValuelabError(f"{file}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .npz file that any command takes as its ENV. It lists only what can happen."""
        write_atomically(Path(path), self._file)

    def with_options(self, changes: Mapping[str, Any] | None) -> Self:
        if not changes:
            return self
        for key in changes.keys() - _OPTIONS:
            raise ValuelabError(unknown("argument", key, _OPTIONS, where=f"for {self.name}"))
        options = {key: self._arrays[key] for key in _OPTIONS} | dict(changes)
        return type(self)(self._entries, None, **options, name=self.name)

    # Keeping it.

    def record(self) -> tuple[dict[str, Any], dict[str, str | bytes]]:
        return {"kind": self.kind, "name": self.name, "sha256": self._sha256}, {MODEL_FILE: self._file}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], folder: Path) -> Self:
        saved = cls.load(folder / MODEL_FILE, record["name"])
        if saved._sha256 != record.get("sha256"):
            raise ValuelabError(f"{folder / MODEL_FILE} is not the model that was trained on. Copy it again.")
        return saved

    def changes_since(self, folder: Path, is_mended: bool = False) -> list[str]:
        file = folder / MODEL_FILE
        if not file.is_file() or (old := self.load(file))._sha256 == self._sha256:
            return []
        found = changes_in_model(model_summary(old.truth), model_summary(self.truth))
        return list(found) or ["its start or its step limit is not the same"]

    def command_line(self, folder: Path | None) -> tuple[str, tuple[str, ...]] | None:
        return (str(folder / MODEL_FILE), ()) if folder else None

    @property
    def _arrays(self) -> dict[str, Any]:
        (at, probability, reward), model = self._entries, self.truth.model
        listed = {"at": at.astype(np.int32), "P": probability, "R": reward}
        return listed | {"start": model.start, "max_steps": np.array(model.max_steps, np.int64)}

    @functools.cached_property
    def _sha256(self) -> str:
        return digest(self._arrays, "")

    @functools.cached_property
    def _file(self) -> bytes:
        np.savez(buffer := io.BytesIO(), **self._arrays)
        return buffer.getvalue()


def _read_arrays(file: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(part.file_size for part in archive.infolist())
        with np.load(file, allow_pickle=False) as saved:
            names = list(saved)
            known = [name for name in ("P", "R", "at", *_OPTIONS) if name in names and size <= _MAX_BYTES]
            arrays = {name: saved[name] for name in known}
    except OSError as error:
        raise ValuelabError(f"Cannot read {file}: {error.strerror or error}.") from None
    except Exception:  # A damaged header can raise whatever Python's own parser does.
        raise ValuelabError(
            f"{file} is damaged, or holds Python objects such as sparse matrices, which are never unpickled. "
            "Save arrays with np.savez(file, P=P, R=R), and sparse ones with vl.MDP(P, R).save(file)."
        ) from None
    if size > _MAX_BYTES:
        raise ValuelabError(
            f"{file} holds {size / 1e9:.1f} GB of arrays, past the limit of {_MAX_BYTES / 1e9:g} GB. "
            "If P is mostly zeros, save it with vl.MDP(P, R).save(file)."
        )
    if not {"P", "R"} <= arrays.keys():
        raise ValuelabError(
            f"{file} needs arrays named P and R, and has {', '.join(names) or 'none':.200}. "
            "Save them with np.savez(file, P=P, R=R)."
        )
    if unread := [name for name in names if name not in known]:
        say(f"{file}: only P, R, start and max_steps are read, and not {', '.join(unread):.200}.")
    return arrays

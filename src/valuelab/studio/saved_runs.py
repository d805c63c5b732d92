"""The runs folder: the only place where the studio reads or writes."""

import contextlib
import json
from pathlib import Path

from valuelab.atomic import claim_within, slug
from valuelab.errors import ValuelabError
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import verdict
from valuelab.studio.editing.controls import listed_agents
from valuelab.studio.messages import Message
from valuelab.training.loading import DAMAGE, load
from valuelab.training.migrations import upgraded_run
from valuelab.training.run import Run
from valuelab.training.saving import RUN_FILE, save_into

MAX_LISTED = 200
_DEPTHS = ["/".join("*" * depth) for depth in range(1, 6)]  # A sweep's winners lie up to four deep.


class SavedRuns:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, run: Run) -> Path:
        """A run that is saved already is not saved again."""
        from valuelab.views.runs import save_run_pictures

        if not (run.path and (run.path / RUN_FILE).is_file()):
            run.path = save_into(run, claim_within(self.folder, slug(f"{run.task.name}-{run.agent.name}")))
            save_run_pictures(run, run.path)
        return run.path

    def listing(self) -> list[Message]:
        """The newest runs of listed agents on mazes."""
        found = [path.parent for depth in _DEPTHS for path in self.folder.glob(f"{depth}/{RUN_FILE}")]
        entries = []
        for folder in found:
            # A folder that is damaged, or from a later version, is simply not offered.
            with contextlib.suppress(*DAMAGE):
                entries += [self._entry(folder)] if self._is_inside(folder) else []
        return sorted(filter(None, entries), key=lambda entry: -entry["saved"])[:MAX_LISTED]

    def open(self, name: str) -> Run:
        """A name is looked up in the listing, and never taken as a path."""
        if not any(entry["name"] == name for entry in self.listing()):
            raise ValuelabError(f"There is no maze run called {name!r} in {self.folder}.")
        return load(self.folder / name)

    def _is_inside(self, folder: Path) -> bool:
        """A link may lead anywhere."""
        root = self.folder.resolve()
        return all(path.resolve().is_relative_to(root) for path in [folder, *folder.iterdir()])

    def _entry(self, folder: Path) -> Message | None:
        saved = upgraded_run(json.loads((folder / RUN_FILE).read_bytes()))
        if saved["environment"]["kind"] != "maze" or saved["agent"]["name"] not in listed_agents():
            return None
        return {
            "name": folder.relative_to(self.folder).as_posix(),
            "agent": saved["agent"]["name"],
            "steps": int(saved["outcome"]["steps"]),
            "verdict": verdict(Grade.from_dict(saved["grade"])),
            "saved": (folder / RUN_FILE).stat().st_mtime,
        }

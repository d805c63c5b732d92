"""Undo and Redo. A change that starts training afresh sets the old training aside, for Undo to bring back."""

from typing import NamedTuple

from valuelab.studio.editing.design import TabDesign
from valuelab.studio.training.playback import Training

MAX_UNDO = 200
MAX_SET_ASIDE = 5  # Trainings, each of which may be large.


class Work(NamedTuple):
    design: TabDesign
    training: Training


class UndoHistory:
    def __init__(self) -> None:
        self.past: list[Work] = []
        self.undone: list[Work] = []
        self._gesture: object = None

    def start_of(self, gesture: object) -> Work | None:
        """What there was before this gesture, if it is under way."""
        return self.past[-1] if gesture is not None and gesture == self._gesture else None

    def record(self, before: Work, gesture: object) -> None:
        """A gesture, such as a stroke or a slider's drag, is undone as one."""
        if not self.start_of(gesture):
            self.past = [*self.past, before][-MAX_UNDO:]
        self.undone, self._gesture = [], gesture
        trained = dict.fromkeys(work.training for work in self.past if work.training.runs)
        for training in list(trained)[: -MAX_SET_ASIDE - 1]:  # The last may still be in use.
            training.runs = []

    def step(self, now: Work, forwards: bool) -> Work:
        source, sink = (self.undone, self.past) if forwards else (self.past, self.undone)
        self._gesture = None
        if not source:
            return now
        sink.append(now)
        return source.pop()

"""A tab's training: one or two lanes, kept level in steps, on a thread that alone touches them."""

import collections
import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Iterator
from typing import Any, Literal

from valuelab import jit
from valuelab.studio import boards
from valuelab.studio.design import Design
from valuelab.studio.lane import Lane
from valuelab.studio.limits import FRAMES_PER_SECOND
from valuelab.studio.outbox import Outbox
from valuelab.studio.pace import SPEEDS, WATCHABLE, Pace
from valuelab.studio.survey import Survey
from valuelab.studio.worker import Job, reporting
from valuelab.training.run import Run

_STRIDE = 0.03  # How far, as a share of its steps, a lane may get ahead of the other.
_FRAME_SECONDS = 1 / FRAMES_PER_SECOND
_NAP_SECONDS = 0.005
_MOST_STEPS_ASKED = 100  # Presses of Step that can wait their turn.


@dataclasses.dataclass
class Wishes:
    """What the tab has asked for. The race reads these between chunks."""

    design: Design
    survey: Survey | None = None  # Training waits while this is behind the design.
    epoch: int = 0  # One more for each fresh start.
    saved: Run | None = None  # To show in this epoch.
    is_running: bool = False
    held: int | None = None  # None leaves the choice of badges to the race.
    scrubbed_to: int | None = None


class Race:
    def __init__(self, wishes: Wishes, outbox: Outbox) -> None:
        self.wishes, self.pace = wishes, Pace()
        self.lanes: list[Lane] = []
        self.steps_asked = collections.deque[None](maxlen=_MOST_STEPS_ASKED)
        self.busy: Literal["preparing", "compiling"] | None = None
        self.shown: tuple[Survey | None, int | None] = None, None  # An earlier maze, and the badges held.
        self._outbox, self._woken = outbox, threading.Event()
        self._jobs = collections.deque[tuple[Job, object]]()
        self._is_closed, self._is_stale = False, True
        self._epoch, self._next_frame = wishes.epoch, 0.0
        self._charted: list[object] = []
        threading.Thread(target=self._work, daemon=True).start()

    def wake(self) -> None:
        """The wishes have changed."""
        self._is_stale = True
        self._woken.set()
        self._outbox.post(status=self.status)

    def do(self, job: Job, at: object) -> None:
        """Run a job between two chunks."""
        self._jobs.append((job, at))
        self._woken.set()

    def close(self) -> None:
        self._is_closed = True
        self._woken.set()

    def status(self) -> dict[str, Any]:
        lanes, wishes = self.lanes, self.wishes
        state = "ready" if not lanes else "over" if all(lane.is_over for lane in lanes) else "paused"
        speed = self.pace.speed(self._steps())
        return {
            "state": "running" if wishes.is_running else state,
            "busy": self.busy,
            "speeds": SPEEDS[:-1],
            "notch": sum(notch <= speed for notch in SPEEDS) - 1,
            "speedsUp": self.pace.chosen is None,
            "held": wishes.held,
            "scrubbedTo": wishes.scrubbed_to,
        }

    def optimum(self) -> dict[str, Any] | None:
        earlier, held = self.shown
        survey = earlier or self.wishes.survey
        return boards.optimal_board(survey, held) | {"isEarlier": bool(earlier)} if survey else None

    def _work(self) -> None:
        while not self._is_closed:
            self._woken.clear()
            wait: float | None = None
            with reporting(self._outbox, "transport"):
                try:
                    wait = self._turn()
                except Exception:
                    self.wishes.is_running, self.wishes.saved = False, None
                    self.steps_asked.clear()
                    self._outbox.post(status=self.status)
                    raise
            if wait != 0:
                self._woken.wait(wait)

    def _turn(self) -> float | None:
        """Do what is due, and say how many seconds to wait for more; None is until woken."""
        wishes = dataclasses.replace(self.wishes)
        design, survey = wishes.design, wishes.survey
        if not (survey and survey.is_of(design.maze, design.gamma) and self._outbox.on_post):
            return None
        is_step = bool(self.steps_asked)
        self._prepare(wishes, survey, wishes.is_running or is_step)
        if self.wishes.design is not design or self.wishes.epoch != wishes.epoch:
            return 0  # It changed meanwhile, as it easily can while an agent compiles.
        while self._jobs:
            job, at = self._jobs.popleft()
            with reporting(self._outbox, at):
                job()

        wait = None
        if is_step:
            wait = self._step()
        elif wishes.is_running and self.wishes.is_running:
            wait = self._train()
        is_training = wishes.is_running and self.wishes.is_running
        is_due = time.perf_counter() >= self._next_frame and not self._outbox.holds("frame")
        if self._is_stale and (is_due or not is_training):
            self._publish(wishes, survey, is_training)
        return wait

    def _prepare(self, wishes: Wishes, survey: Survey, is_wanted: bool) -> None:
        """Bring the lanes into line with the design."""
        agents, seed, saved = wishes.design.agents, wishes.design.seed, wishes.saved
        if wishes.epoch != self._epoch:
            self.lanes, self._epoch = [], wishes.epoch
            self._publish(wishes, survey, is_training=False)
        if saved and not self.lanes:
            with self._while_busy():
                self.lanes, self.wishes.saved = [Lane.showing(saved, agents[0], survey)], None
        if is_wanted and not self.lanes:
            with self._while_busy():
                self.lanes = [Lane(agent, seed, survey) for agent in agents]
        if any(lane.survey.maze != survey.maze for lane in self.lanes):
            with self._while_busy():
                self.lanes = [lane.adapted(survey) for lane in self.lanes]
        if is_wanted and all(lane.is_over for lane in self.lanes):
            with self._while_busy():
                self.lanes = [lane.extended() for lane in self.lanes]

    @contextlib.contextmanager
    def _while_busy(self) -> Iterator[None]:
        def say(busy: Literal["preparing", "compiling"] | None) -> None:
            self.busy, self._is_stale = busy, True
            self._outbox.post(status=self.status)

        say("preparing")
        try:
            with jit.on_compile(lambda: say("compiling")):
                yield
        finally:
            say(None)

    def _step(self) -> float:
        with contextlib.suppress(IndexError):  # A reset may have just withdrawn it.
            self.steps_asked.pop()
        for lane in self.lanes:
            if not lane.is_over:
                lane.advance(1, watched=True)
        self._is_stale = True
        return 0

    def _train(self) -> float:
        """A chunk for the lane that is behind."""
        behind, *others = sorted((lane for lane in self.lanes if not lane.is_over), key=lambda x: x.steps)
        steps = behind.steps
        allowance = self.pace.allowance(steps)
        if not allowance:
            return _NAP_SECONDS
        for ahead in others:
            allowance = min(allowance, ahead.steps - steps or 1 + int(steps * _STRIDE))
        behind.advance(allowance, watched=self.pace.speed(steps) <= WATCHABLE)
        self.pace.spend(self._steps() - steps if others else behind.steps - steps)
        self._is_stale = True
        if all(lane.is_over for lane in self.lanes):
            self.wishes.is_running = False
        # Rather than spin on tiny chunks, let a few steps' worth of time go by.
        is_ahead = self.pace.allowance(steps) < self.pace.speed(steps) * _NAP_SECONDS < math.inf
        return _NAP_SECONDS if is_ahead and not others else 0

    def _steps(self) -> int:
        lanes = self.lanes
        return min((lane.steps for lane in lanes if not lane.is_over), default=lanes[0].steps if lanes else 0)

    def _publish(self, wishes: Wishes, survey: Survey, is_training: bool) -> None:
        self._is_stale, now = False, time.perf_counter()
        self._next_frame = max(min(self._next_frame, now) + _FRAME_SECONDS, now)  # A late one is made up for.
        if not is_training:
            for lane in self.lanes:
                lane.catch_up()
        is_fast = is_training and self.pace.speed(self._steps()) > WATCHABLE
        moments = [lane.moment(wishes.scrubbed_to) for lane in self.lanes]
        helds = [
            lane.followed(moment) if wishes.held is None else wishes.held
            for lane, moment in zip(self.lanes, moments, strict=True)
        ]
        frames = [self.lanes[at].frame(moments[at], held, is_fast) for at, held in enumerate(helds)]
        messages: dict[str, Any] = {"frame": {"lanes": frames}, "status": self.status}

        earlier = moments[0].survey if moments and moments[0].survey.maze != survey.maze else None
        if (shown := (earlier, helds[0] if helds else wishes.held)) != self.shown:
            self.shown, messages["optimum"] = shown, self.optimum
        charted = [part for lane in self.lanes for part in (lane.moments, lane.edits)]
        if list(map(id, charted)) != list(map(id, self._charted)) or not is_training:
            curves = [lane.curves() for lane in self.lanes]
            self._charted, messages["history"] = list(charted), lambda: [curve() for curve in curves]
        self._outbox.post(**messages)

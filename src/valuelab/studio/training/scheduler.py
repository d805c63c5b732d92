"""A tab's training: one or two runs, kept level in steps, on a thread that alone touches them."""

import collections
import contextlib
import dataclasses
import math
import threading
from collections.abc import Iterator
from typing import Literal

from valuelab import jit
from valuelab.studio.boards import SolvedMaze, mask_of
from valuelab.studio.messages import Message, PendingMessages
from valuelab.studio.training.frames import Frames
from valuelab.studio.training.live_run import LiveRun
from valuelab.studio.training.playback import SPEEDS, WATCHABLE, Requests, SpeedLimit
from valuelab.studio.worker import Job, reporting

_LEAD = 0.03  # How far, as a share of its steps, a run may get ahead of the other.
_NAP_SECONDS = 0.005
_MOST_STEPS_ASKED = 100  # Presses of Step that can wait their turn.


class Scheduler:
    def __init__(self, requests: Requests, pending: PendingMessages) -> None:
        self.requests, self.limit, self.frames = requests, SpeedLimit(), Frames(requests, pending)
        self.steps_asked = collections.deque[None](maxlen=_MOST_STEPS_ASKED)
        self.busy: Literal["preparing", "compiling"] | None = None
        self._pending, self._woken = pending, threading.Event()
        self._jobs = collections.deque[tuple[Job, object]]()
        self._is_closed, self._is_stale = False, True
        self._training = requests.training
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def runs(self) -> list[LiveRun]:
        return self._training.runs

    def charts(self) -> list[Message]:
        return [run.charts() for run in self.runs]

    def wake(self) -> None:
        """The requests have changed."""
        self._is_stale = True
        self._woken.set()
        self._pending.post(status=self.status)

    def do(self, job: Job, at: object) -> None:
        """Run a job between two chunks."""
        self._jobs.append((job, at))
        self._woken.set()

    def close(self) -> None:
        self._is_closed = True
        self._woken.set()

    def status(self) -> Message:
        runs, requests = self.runs, self.requests
        state = "ready" if not runs else "over" if all(run.is_over for run in runs) else "paused"
        speed = self.limit.speed(self._steps())
        return {
            "state": "running" if requests.is_running else state,
            "busy": self.busy,
            "speeds": SPEEDS[:-1],
            "notch": sum(notch <= speed for notch in SPEEDS) - 1,
            "speedsUp": self.limit.chosen is None,
            "held": mask_of(self.frames.maze, requests.held),
            "rewoundTo": requests.rewound_to,
        }

    def _work(self) -> None:
        while not self._is_closed:
            self._woken.clear()
            wait: float | None = None
            with reporting(self._pending, "playback"):
                try:
                    wait = self._turn()
                except Exception:
                    self.requests.is_running, self._training.saved = False, None
                    self.steps_asked.clear()
                    self._pending.post(status=self.status)
                    raise
            if wait != 0:
                self._woken.wait(wait)

    def _turn(self) -> float | None:
        """Do what is due, and say how many seconds to wait for more; None is until woken."""
        asked = dataclasses.replace(self.requests)  # A copy, since the session may change them meanwhile.
        design, optimum = asked.design, asked.optimum
        if not (optimum and optimum.is_of(design.maze, design.gamma) and self._pending.on_post):
            return None
        is_step = bool(self.steps_asked)
        will_train = asked.is_running or is_step
        self._prepare(asked, optimum, will_train)
        if self.requests.design is not design or self.requests.training is not asked.training:
            return 0  # It changed, as it easily can while an agent compiles.
        if will_train and any(run.must_retrace for run in self.runs):
            return 0  # Resuming was called off.
        while self._jobs:
            job, at = self._jobs.popleft()
            with reporting(self._pending, at):
                job()

        wait = None
        if is_step:
            wait = self._step()
        elif asked.is_running and self.requests.is_running:
            wait = self._train()
        is_training = asked.is_running and self.requests.is_running
        if self._is_stale and (self.frames.is_due or not is_training):
            self._publish(asked, is_training)
        return wait

    def _prepare(self, asked: Requests, optimum: SolvedMaze, will_train: bool) -> None:
        """Bring the runs into line with the design."""
        agents, seed, training = asked.design.agents, asked.design.seed, asked.training
        if training is not self._training:
            self._training = training
            self._publish(asked, is_training=False)
        if training.saved:
            with self._while_busy():
                training.runs, training.saved = [LiveRun.showing(training.saved, agents[0], optimum)], None
        if will_train and not self.runs:
            with self._while_busy():
                training.runs = [LiveRun(agent, seed, optimum) for agent in agents]
        if any(run.optimum.maze != optimum.maze for run in self.runs):
            with self._while_busy():
                training.runs = [run.adapted(optimum) for run in self.runs]
        if will_train and any(run.must_retrace for run in self.runs):
            with self._while_busy():
                training.runs = [run.retraced(lambda: self._is_wanted(asked)) for run in self.runs]
        if will_train and all(run.is_over for run in self.runs):
            with self._while_busy():
                training.runs = [run.extended() for run in self.runs]

    def _is_wanted(self, asked: Requests) -> bool:
        """Whether the tab still waits for the training that it asked for."""
        now = self.requests
        is_same = now.design is asked.design and now.training is asked.training
        return is_same and bool(self._pending.on_post) and (now.is_running or bool(self.steps_asked))

    @contextlib.contextmanager
    def _while_busy(self) -> Iterator[None]:
        def say(busy: Literal["preparing", "compiling"] | None) -> None:
            self.busy, self._is_stale = busy, True
            self._pending.post(status=self.status)

        say("preparing")
        try:
            with jit.on_compile(lambda: say("compiling")):
                yield
        finally:
            say(None)

    def _step(self) -> float:
        """A network only stores some of its steps. Those are passed over, and a rival keeps level."""
        with contextlib.suppress(IndexError):  # A reset may have just withdrawn it.
            self.steps_asked.pop()
        passed = 0
        for run in sorted(self.runs, key=LiveRun.idle_steps, reverse=True):
            before = run.steps
            run.step(after=passed)
            passed = max(passed, run.steps - before - 1)
        self._is_stale = True
        return 0

    def _train(self) -> float:
        """A chunk for the run that is behind."""
        behind, *others = sorted((run for run in self.runs if not run.is_over), key=lambda x: x.steps)
        steps = behind.steps
        allowance = self.limit.allowance(steps)
        if not allowance:
            return _NAP_SECONDS
        for ahead in others:
            allowance = min(allowance, ahead.steps - steps or 1 + int(steps * _LEAD))
        behind.advance(allowance, watched=self.limit.speed(steps) <= WATCHABLE)
        self.limit.spend(self._steps() - steps if others else behind.steps - steps)
        self._is_stale = True
        if all(run.is_over for run in self.runs):
            self.requests.is_running = False
        # Rather than spin on tiny chunks, let a few steps' worth of time go by.
        is_ahead = self.limit.allowance(steps) < self.limit.speed(steps) * _NAP_SECONDS < math.inf
        return _NAP_SECONDS if is_ahead and not others else 0

    def _steps(self) -> int:
        """Of the run that is behind."""
        runs = self.runs
        return min((run.steps for run in runs if not run.is_over), default=runs[0].steps if runs else 0)

    def _publish(self, asked: Requests, is_training: bool) -> None:
        self._is_stale = False
        is_fast = is_training and self.limit.speed(self._steps()) > WATCHABLE
        self._pending.post(**self.frames.of(self.runs, asked, is_training, is_fast), status=self.status)

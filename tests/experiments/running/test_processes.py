import multiprocessing
import os
import subprocess
import sys
import threading
import time

import numpy as np
from coursework import COURTYARD, PlainRandom
from filelock import FileLock

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job, train_job
from valuelab.experiments.running.progress import Progress

SPY = """
import os
from helper import base

class Spy(base.PlainRandom):
    def reset(self, **options):
        open(f"{os.getpid()}.pid", "w").close()
        return super().reset(**options)
"""

ORPHAN_MAKER = """
import os, sys, time
import valuelab as vl
from filelock import FileLock
from valuelab.envs.resolve import open_task
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.progress import Progress

def hold(*_, file=sys.argv[1]):
    with FileLock(file):
        os.write(2, b"holding\\n")
        time.sleep(300)

task = open_task("SG")
task.needs_own_process = True
with open_pool(Progress(2), [task], workers=2) as pool:
    list(pool.results(hold, [(0, Job(task, vl.QLearning(), 0))]))
"""


def tables(env, jobs):
    return [run.q_table for run in vl.compare(env, ["q-learning"], seeds=2, jobs=jobs, steps=500).runs]


def test_processes_give_the_same_runs_and_leave_none_behind(tmp_path):
    (tmp_path / "spy.py").write_text(SPY)
    (tmp_path / "helper.py").write_text("import coursework as base")
    task = open_task(f"{tmp_path / 'spy.py'}:Spy", {"slip": 0.2}, seconds=0)
    np.testing.assert_array_equal(tables(task, jobs=2), tables(task, jobs=1))
    assert {int(path.stem) for path in tmp_path.glob("*.pid")} - {os.getpid()}
    assert not multiprocessing.active_children()


def test_an_instance_that_cannot_be_copied_runs_in_turn():
    locked = PlainRandom(slip=0.2)
    locked.lock = threading.Lock()
    tasks = [open_task(env, seconds=0) for env in (locked, PlainRandom(slip=0.2))]
    np.testing.assert_array_equal(tables(tasks[0], jobs=2), tables(tasks[1], jobs=1))


def test_stopping_keeps_what_the_processes_had_learned_however_slowly_they_hand_it_in():
    def stop_on_the_way(job, row, progress):
        update = progress.update
        progress.update = lambda *figures: (update(*figures), figures[1] > 0 and progress.stop())
        run = train_job(job, row, progress)
        time.sleep(1 if run else 0)
        return run

    task = open_task(COURTYARD, seconds=0)
    jobs = [Job(task, vl.QLearning(steps=10**9), seed) for seed in range(3)]
    with open_pool(Progress(3), [task], workers=2) as pool:
        runs = dict(pool.results(stop_on_the_way, enumerate(jobs)))
    assert {run.outcome.status for run in runs.values()} == {"interrupted"}
    assert max(run.steps for run in runs.values()) > 0
    assert 2 not in runs
    assert not multiprocessing.active_children()


def test_workers_leave_when_their_parent_is_killed(tmp_path):
    command = [sys.executable, "-c", ORPHAN_MAKER, str(tmp_path / "held")]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as parent:
        assert b"holding\n" in parent.stderr
        parent.kill()
    with FileLock(tmp_path / "held", timeout=120) as lock:
        assert lock.is_locked

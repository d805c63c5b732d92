import multiprocessing
import os
import threading

import numpy as np
from coursework import COURTYARD, PlainRandom

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.experiments.running.board import Board
from valuelab.experiments.running.executors import run_all
from valuelab.experiments.running.job import Job

SPY = """
import os
from helper import base

class Spy(base.PlainRandom):
    def reset(self, **options):
        open(f"{os.getpid()}.pid", "w").close()
        return super().reset(**options)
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


def test_stopping_keeps_what_the_processes_had_learned():
    task, board = open_task(COURTYARD), Board(np.empty(Board.shape(3)))

    def stop_once_begun():
        while not (board.has_begun(0) or finished.wait(0.01)):
            pass
        board.stop()

    finished = threading.Event()
    threading.Thread(target=stop_once_begun).start()
    try:
        first, _, last = run_all([Job(task, vl.QLearning(steps=10**9), seed) for seed in range(3)], 2, board)
    finally:
        finished.set()
    assert (first.outcome.status, last) == ("interrupted", None)
    assert not multiprocessing.active_children()

"""A real scheduler and two worker processes, all on loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from typing import NamedTuple

import numpy as np
import pytest
from sweep_files import GRID, table

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job, train_job
from valuelab.experiments.running.progress import Progress
from valuelab.experiments.sweep.table import ResultsTable

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = """
import runpy, sys

def refuse_others(event, arguments):
    if event in ("socket.bind", "socket.connect") and arguments[1][0] != "127.0.0.1":
        raise SystemExit(f"{event} {arguments[1]}")

sys.addaudithook(refuse_others)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""

CORRIDOR = """
import gymnasium as gym
from lengths import LENGTH

class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(LENGTH), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(2))
        return self.place, {}

    def step(self, action):
        self.place = max(0, self.place + 2 * int(action) - 1)
        return self.place, -1.0, self.place == LENGTH - 1, False, {}
"""


class Started(NamedTuple):
    address: str
    workers: list[subprocess.Popen]
    client: distributed.Client


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(role, *arguments):
        hosts = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        command = sys.executable, "-c", ON_LOOPBACK, f"distributed.cli.dask_{role}", *hosts, *arguments
        processes.append(subprocess.Popen(command, cwd=folder))

    try:
        file = folder / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield Started(address, processes[1:], client)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def busy(cluster):
    return sum(cluster.client.run(lambda dask_worker: len(dask_worker.active_keys)).values())


def test_a_comparison_equals_the_local_one_and_the_parent_saves_it(cluster, tmp_path):
    options = {"env": "forest", "agents": ["q-learning"], "seeds": 4, "steps": 2000, "plots": False}
    local, remote = vl.compare(**options), vl.compare(**options, scheduler=cluster.address, out=tmp_path)
    for ours, theirs in zip(local.runs, remote.runs, strict=True):
        np.testing.assert_array_equal(ours.q_table, vl.load(theirs.path).q_table)


def test_an_environment_travels_with_the_modules_beside_it(cluster, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "corridor.py").write_text(CORRIDOR)
    (home / "lengths.py").write_text("LENGTH = 5")
    job = Job(open_task(str(home / "corridor.py"), seconds=0), vl.QLearning(steps=300), seed=3)
    local = train_job(job, 0, Progress(1))
    with open_pool(Progress(1), [job.task], None, cluster.address) as pool:
        list(pool.results(lambda *_: "packed", [(0, job)]))
        shutil.rmtree(home)
        ((_, remote),) = pool.results(train_job, [(0, job)])
    np.testing.assert_array_equal(remote.q_table, local.q_table)


def test_an_agent_with_code_of_its_own_is_refused(cluster):
    class Mine(vl.QLearning):
        pass

    with pytest.raises(vl.ValuelabError, match="cannot be sent to a cluster"):
        vl.train("SG", Mine(steps=10), scheduler=cluster.address)


def test_ctrl_c_stops_the_workers_too(cluster, tmp_path):
    def interrupt():
        until(lambda: busy(cluster))
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt, match="valuelab resume"):
        vl.sweep(GRID.replace("30, 3000", "1e12"), out=tmp_path, scheduler=cluster.address)
    until(lambda: not busy(cluster))
    assert table(tmp_path) == []


def test_a_worker_killed_in_a_sweep_loses_nothing(cluster, tmp_path, monkeypatch):
    text, add = GRID.replace("30, 3000", "30, 500_000"), ResultsTable.add
    local = vl.sweep(text, out=tmp_path / "local", plots=False)

    def add_then_kill(results, *arguments):
        add(results, *arguments)
        if results.done == 4:
            cluster.workers[0].kill()

    monkeypatch.setattr(ResultsTable, "add", add_then_kill)
    remote = vl.sweep(text, out=tmp_path / "remote", scheduler=cluster.address, plots=False)
    assert len(cluster.client.nthreads()) == 1
    assert table(remote.path) == table(local.path)
    assert table(remote.path / "winner") == table(local.path / "winner")


def test_a_scheduler_that_is_not_there_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr("valuelab.experiments.running.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(vl.ValuelabError, match="No Dask scheduler answers"):
            vl.sweep(GRID, out=tmp_path / "out", scheduler="tcp://{}:{}".format(*deaf.getsockname()))
    with pytest.raises(vl.ValuelabError, match="is not a scheduler's address"):
        vl.sweep(GRID, out=tmp_path / "out", scheduler="tcp://127.0.0.1:port")
    with pytest.raises(vl.ValuelabError, match="is not a scheduler's address"):
        vl.train("SG", steps=10, out=tmp_path / "out", scheduler="tcp://127.0.0.1:port")
    assert not (tmp_path / "out").exists()

import os

import pytest
from coursework import COURTYARD

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.progress import Progress


def jobs(count, drawn):
    job = Job(open_task("SG"), vl.QLearning(), 0)
    for seed in range(count):
        drawn.append(seed)
        yield seed, job._replace(seed=seed)


@pytest.mark.parametrize("workers", [1, 3])
def test_jobs_are_drawn_only_as_results_are_taken(workers):
    drawn, results = [], {}
    with open_pool(Progress(200), [], workers) as pool:
        for number, result in pool.results(lambda job, *_: job.seed**2, jobs(200, drawn)):
            assert len(drawn) - len(results) <= 2 * workers
            results[number] = result
    assert results == {seed: seed**2 for seed in range(200)}


def test_a_job_that_kills_its_process_is_the_only_one_blamed():
    def work(job, *_):
        return os._exit(1) if job.seed == 1 else "fine"

    with open_pool(Progress(3), [open_task(COURTYARD, seconds=0)], 2) as pool:
        results = dict(pool.results(work, jobs(3, []), lambda job: "died"))
    assert results == {0: "fine", 1: "died", 2: "fine"}

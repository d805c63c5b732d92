"""An inferred model that one run proves wrong is quoted by no run."""

import numpy as np
import pytest
import zoo
from sweep_files import table

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.running.job import Job
from valuelab.grading.optimum import FAILED
from valuelab.mdp.grade import Grade
from valuelab.training.trainer import Trainer


@pytest.fixture
def fickle(monkeypatch):
    """Two arms that pay 1 and 2. From the run of seed 1 on, the first pays 6."""

    class Fickle(zoo.Env):
        bonus = [0]  # noqa: RUF012 (all copies share it)

        def step(self, action):
            seen, reward, *rest = super().step(action)
            return seen, reward + self.bonus[0] * (action == 0), *rest

    def chunks(trainer, real=Trainer.chunks):
        Fickle.bonus[0] |= 5 * (trainer.seed == 1)
        return real(trainer)

    monkeypatch.setattr(Trainer, "chunks", chunks)
    return Fickle(zoo.arms([(1, 1)], [(1, 2)]))


def test_an_earlier_seed_loses_its_optimum_here_and_on_disk(fickle, tmp_path):
    assert vl.train(fickle, steps=200).grade.optimal_return == 2
    comparison = vl.compare(fickle, "q-learning", seeds=2, steps=200, jobs=1, out=tmp_path, plots=False)
    for runs in (comparison.runs, vl.gather(tmp_path).runs):
        assert [(run.grade.mean_return, run.grade.optimal_return) for run in runs] == [(2, None), (6, None)]
        assert all(np.isnan(run.curves.gap).all() and run.grade.optimal is None for run in runs)
    assert [row["optimal_return"] for row in table(tmp_path)] == ["", ""]


@pytest.mark.parametrize("seeds", [1, 2], ids=["by a fresh seed", "by one of its own"])
def test_a_refuted_sweep_is_ranked_by_return(fickle, seeds, tmp_path):
    text = f"seeds = {seeds}\nfresh_seeds = 1\n[grid]\nsteps = [200]"
    done = vl.sweep(text, env=fickle, jobs=1, out=tmp_path, plots=False)
    assert done.measure.name == vl.Sweep.load(tmp_path).measure.name == "return"
    rows = table(tmp_path) + table(tmp_path / "winner")
    assert [(row["gap"], row["optimal"], row["steps_to_near_optimal"]) for row in rows] == [("", "", "")] * (
        seeds + 1
    )
    assert float(rows[0]["mean_return"]) == 2


def test_a_refuted_model_gives_no_findings(fickle, monkeypatch):
    task = open_task(fickle)
    monkeypatch.setattr(type(task), "findings", lambda *_, **__: pytest.fail("The model was read."))
    task.truth.failures.append(FAILED)
    job = Job(task, vl.QLearning(), 0)
    assert job.remarks() == job.notes()


@pytest.mark.parametrize(("per_seed", "optima"), [(False, [None, None]), (True, [None, 2.0])])
def test_a_seed_that_draws_its_own_environment_refutes_only_that(per_seed, optima):
    arguments = {"map_name": None, "is_slippery": False, "draw_per_seed": per_seed}
    refutations = Refutations(open_task("FrozenLake-v1", arguments))
    refutations.note(3, Grade(note=FAILED))
    quoting = Grade(mean_return=1.0, optimal_return=2.0)
    assert [refutations.corrected(seed, quoting).optimal_return for seed in (3, 4)] == optima

"""Runs of each kind of network, as the first release saved them part of the way and at the end."""

import collections
import shutil
from pathlib import Path

import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.training.checkpoint import LATEST, Checkpoints
from valuelab.training.policy import LearnedPolicy
from valuelab.training.trainer import Trainer

SAVED = Path(__file__).parents[2] / "cases" / "format-1" / "dqn-options"  # Never write these anew.


def module(shape, outputs):
    nn = pytest.importorskip("torch").nn
    return nn.Sequential(nn.Linear(*shape, 3).requires_grad_(False), nn.Linear(3, outputs))


@pytest.mark.parametrize("name", ["classic", "soft", "pytorch"])
@pytest.mark.parametrize("resumes", [True, False], ids=["from its checkpoint", "from its seed"])
def test_it_opens_and_trains_to_the_same_end(name, resumes, tmp_path, monkeypatch):
    monkeypatch.setattr(LearnedPolicy, "bind", lambda _, kernel, *__: getattr(kernel, "py_func", kernel))
    saved = vl.load(SAVED / name, network=module if name == "pytorch" else None)
    np.testing.assert_allclose(saved.q_table, np.load(SAVED / f"{name}-values.npy"), atol=1e-5)

    trainer = Trainer(open_task("S.B.\n.H..\nS..G", {"slip": 0.2, "max_steps": 30}), saved.agent, 3)
    if resumes:
        shutil.copy(SAVED / f"{name}.safetensors", tmp_path / LATEST)
        Checkpoints(trainer, tmp_path, None).restore()
        assert trainer.spent > 80
    collections.deque(trainer.chunks(), 0)
    learned = trainer.finish().learned
    assert learned.keys() | {"tries"} == saved.learned.keys()
    for key, array in learned.items():
        np.testing.assert_allclose(array, saved.learned[key], atol=1e-5)

"""A run that was trained with the user's own PyTorch module acts again once loaded."""

import numpy as np
import pytest

import valuelab as vl
from valuelab.training.trainer import Trainer

torch = pytest.importorskip("torch")

QUICK = {"steps": 60, "warmup_steps": 20, "trials": 0}


class Projected(torch.nn.Linear):
    """Its random order is no floating-point buffer, so a run does not save it."""

    def __init__(self, shape, outputs):
        super().__init__(*shape, outputs)
        self.order = torch.randperm(*shape)

    def forward(self, inputs):
        return super().forward(inputs[:, self.order])


class WithDefault(vl.DQN):
    network = Projected


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agent = vl.DQN(network=Projected, **QUICK)
    return vl.train("S.B.\n...G", agent, seed=5, out=tmp_path_factory.mktemp("run"), plots=False)


def test_the_network_is_named_again_and_has_the_values_that_were_graded(run):
    loaded = vl.load(run.path, network=Projected)
    trainer = Trainer(run.task, run.agent, run.seed)
    list(trainer.chunks())
    np.testing.assert_array_equal(loaded.values((1, 2, 0)), trainer.policy.values(np.array([[1.0, 2, 0]]))[0])


def test_a_network_that_lacks_some_of_the_weights_is_refused(run):
    loaded = vl.load(run.path, network=lambda shape, outputs: torch.nn.Linear(*shape, outputs, bias=False))
    with pytest.raises(vl.ValuelabError, match=r"'module\.bias'"):
        loaded.act((0, 0, 0))


def test_an_agents_class_brings_its_own_network(tmp_path):
    run = vl.train("S.B.\n...G", WithDefault(**QUICK), out=tmp_path, plots=False)
    np.testing.assert_array_equal(vl.load(run.path, agent=WithDefault).q_table, run.q_table)

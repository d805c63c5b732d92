import sys

import numpy as np
import pytest

import valuelab as vl


def test_tensorboard_reads_the_curves(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = vl.train("forest", steps=5000, out=tmp_path, plots=False, tensorboard=True)
    events = reader.EventAccumulator(str(tmp_path)).Reload()
    assert {"mean_return", "gap", "epsilon", "loss"} <= set(events.Tags()["scalars"])
    logged = [(event.step, event.value) for event in events.Scalars("gap")]
    np.testing.assert_allclose(logged, np.transpose([run.curves.steps, run.curves.gap]), rtol=1e-6)


def test_a_missing_extra_is_met_before_training(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(vl.ValuelabError, match=r'pip install -e "\.\[tensorboard\]"'):
        vl.train("forest", out=tmp_path, tensorboard=True)
    assert not list(tmp_path.iterdir())

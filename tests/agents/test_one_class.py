import subprocess
import sys

import numba
import numpy as np
import pytest
from stepping import spaces_of

import valuelab as vl

TRAIN = """
import valuelab as vl
from valuelab import jit
with jit.on_compile(lambda: print("compiling")):
    vl.train("S.G", "q-learning", episodes=10, learning_rate=0.5)
"""


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="about compiled code")
def test_a_built_in_rule_comes_from_the_cache_whatever_its_settings():
    vl.train("S.G", "q-learning", steps=10)
    assert subprocess.run([sys.executable, "-c", TRAIN], capture_output=True, check=True).stdout == b""


def test_a_built_in_learner_has_only_the_settings_that_its_rule_reads():
    learner = vl.NStepSarsa(n_step=3).build(spaces_of(4, 2), 4, np.random.default_rng(0))
    assert learner._fields == ("gamma", "n_step", "table", "trajectory")
    assert learner.n_step == 3

import dataclasses

import numpy as np
import pytest
from mdp_oracle import WON, model_of

from valuelab.errors import ValuelabError


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"next_state": [[[3]]]}, "does not exist"),
        ({"next_state": [[[-1]]]}, "does not exist"),
        ({"chance": [[[0.9]]]}, "add up to 1"),
        ({"chance": [[[np.nan]]]}, "add up to 1"),
        ({"start": [0.0]}, "add up to 1"),
        ({"reward": [[[np.inf]]]}, "infinite"),
        ({"reward": [[1.0]]}, "must each be"),
        ({"start": [0.5, 0.5]}, "for each state"),
        ({"allowed": [[False]]}, "no action"),
        ({"max_steps": 0}, "step limit"),
    ],
)
def test_a_faulty_model_never_reaches_compiled_code(change, cause):
    with pytest.raises(ValuelabError, match=cause):
        dataclasses.replace(model_of([[[(1, WON, 1)]]]), **change)

import numpy as np
import pytest

from valuelab.jit import hot_kernel
from valuelab.uniforms import Uniforms


def fill(uniforms, out):
    for at in range(len(out)):
        out[at] = uniforms.random()


@pytest.mark.parametrize("way", [fill, hot_kernel(fill)], ids=["python", "compiled"])
def test_the_stream_is_numpys_own(way):
    bits, drawn = np.random.SFC64(7), np.empty(500)
    way(Uniforms(bits.state["state"]["state"]), drawn)
    assert drawn.tolist() == np.random.Generator(bits).random(500).tolist()

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import valuelab

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="about compiled code")

CALLERS = """
from valuelab.jit import hot_kernel
from valuelab.linking import compiled_once

@compiled_once
def shared(number):
    if number < 0:
        raise ValueError("negative")
    return 2 * number

@hot_kernel
def first(number):
    return shared(number) + 1

@hot_kernel
def second(number):
    return shared(number) + 2
"""
CALL = """
import sys, callers
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    try:
        print(getattr(callers, sys.argv[1])(int(sys.argv[2])))
    except ValueError as error:
        print(error)
print(*sorted({one.data["dispatcher"].__name__ for _, one in compiled.buffer} & vars(callers).keys()))
"""


def test_a_function_is_compiled_for_its_first_caller_only_and_its_errors_come_through(tmp_path):
    (tmp_path / "callers.py").write_text(CALLERS)

    def answer_and_what_compiled(*arguments):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", CALL, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    assert answer_and_what_compiled("first", "5") == ["11", "first", "shared"]
    assert answer_and_what_compiled("second", "5") == ["12", "second"]
    assert answer_and_what_compiled("first", "-1") == ["negative"]


PROBES = {
    "unit": "UNIT = 1",
    "factor": "\nfrom valuelab.probe_unit import UNIT\nFACTOR = 2 * UNIT",
    "callee": """
from valuelab import jit, probe_factor
@jit.inline
def scaled(number):
    return probe_factor.FACTOR * number
""",
    "shared": """
from valuelab.linking import compiled_once
from valuelab.probe_callee import scaled
@compiled_once
def shared(number):
    return scaled(number) + 100
""",
    "caller": """
from valuelab.jit import hot_kernel
from valuelab.probe_shared import shared
@hot_kernel
def caller(number):
    return shared(number)
""",
}


def test_an_edit_to_a_callee_or_to_a_constant_that_it_imports_is_never_served_stale(tmp_path):
    package = shutil.copytree(Path(valuelab.__file__).parent, tmp_path / "valuelab")
    for name, source in PROBES.items():
        (package / f"probe_{name}.py").write_text(source)

    def answer_after(name, old, new):
        (package / f"probe_{name}.py").write_text(PROBES[name].replace(old, new))
        code = "from valuelab.probe_caller import caller; print(caller(5))"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return int(subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, env=env))

    assert answer_after("unit", "", "") == 110
    assert answer_after("unit", "1", "3") == 130
    assert answer_after("callee", "* number", "- number") == 101
    assert answer_after("shared", "100", "200") == 201

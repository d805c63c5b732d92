import os
import subprocess
import sys

import numba
import pytest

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

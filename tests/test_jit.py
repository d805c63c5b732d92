import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
import pytest

from valuelab import jit

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="about compiled code")


@jit.compiled
class Rows(NamedTuple):
    cells: np.ndarray

    def pick(self, row):
        return self.cells[row]


@jit.compiled
class Doubled(NamedTuple):
    cells: np.ndarray

    def pick(self, row):
        return self._scaled(row, 2)

    def _scaled(self, row, factor):
        return self.cells[row] * factor


def doubled(number):
    return 2 * number


def first_of(owner, row):
    return owner.pick(row)[0]


def test_a_hot_kernel_counts_no_references_and_may_pass_views():
    kernel = numba.njit(first_of, _nrt=False)
    assert kernel(Rows(np.eye(2) + 4), 1) == 4
    assert "NRT_incref" not in kernel.inspect_llvm(kernel.signatures[0]).split("cpython")[0]
    with pytest.raises(numba.NumbaError, match="NRT"):
        jit.hot_kernel(first_of)(Doubled(np.eye(2)), 0)


def test_a_users_class_may_allocate_and_is_bounds_checked():
    owner = Doubled(np.eye(2))
    bound = jit.bind(jit.hot_kernel(first_of), owner, 0, owner=Doubled)
    assert bound(owner, 0) == 2
    with pytest.raises(IndexError):
        bound(owner, 5)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


FIND_A_ROW = """
import numpy as np
from valuelab import jit
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import open_task
from valuelab.training.loop import find_rows
out = np.zeros(1, int)
with jit.on_compile(lambda: print("compiling")):
    find_rows(Indexer.of(open_task("S..\\n..G").spaces), np.array([[1.0, 2.0]]), out)
print(out[0])
"""


def test_a_second_process_compiles_nothing_and_does_not_set_the_compiler_up(tmp_path):
    code = f"{FIND_A_ROW}import sys; print('numba.np.linalg' in sys.modules)"
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["compiling", "5", "True"]
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["5", "False"]


NEWER = "import numba; numba.version_info = numba.version_info._replace(short=(9, 0))\n"
STEP_COPIES = """
import gymnasium, numpy as np
from valuelab import jit
envs = gymnasium.make_vec("valuelab:Maze-v0", 2, maze="SG")
with jit.on_compile(lambda: print("compiling")):
    envs.reset(seed=0)
print(*envs.step(np.array([3, 2]))[1], "_nrt" in jit.HOT_OPTIONS)
"""


@pytest.mark.parametrize(
    ("change", "is_fast"),
    [
        ("", True),
        ("import sys; sys.modules['valuelab.numba_hooks'] = None", False),
        ("import valuelab.numba_hooks as hooks; hooks._InferWithViews.run_pass = None", False),
    ],
    ids=["unchanged", "a part is gone", "a part works otherwise"],
)
def test_an_untried_numba_works_and_caches_whatever_became_of_its_private_parts(change, is_fast, tmp_path):
    code, paid = f"{NEWER}{change}{STEP_COPIES}", ["49.95", "-0.05", str(is_fast)]
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["compiling", *paid]
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).split() == paid


def test_writers_that_miss_each_other_never_file_code_under_the_wrong_types(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "cache_folder", lambda: tmp_path)
    jit.kernel(doubled)(1)
    [index] = tmp_path.rglob("*.nbi")
    first = index.read_bytes()
    index.unlink()  # The second writer finds no index yet, and the first one's lands last.
    jit.kernel(doubled)(0.25)
    index.write_bytes(first)
    kernel = jit.kernel(doubled)
    assert (repr(kernel(3)), repr(kernel(0.25))) == ("6", "0.5")


def test_it_runs_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    assert run_python(FIND_A_ROW, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")).split() == [
        "compiling",
        "5",
    ]


def test_it_runs_for_a_user_with_no_home():
    homeless = "import os, sys; os.environ.clear(); sys.modules['pwd'] = None"
    assert run_python(homeless + FIND_A_ROW).split() == ["compiling", "5"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_that_was_cut_short_mends_itself(tmp_path, pattern):
    run_python(FIND_A_ROW, NUMBA_CACHE_DIR=str(tmp_path))
    for file in tmp_path.rglob(pattern):
        file.write_bytes(file.read_bytes()[:100])
    assert run_python(FIND_A_ROW, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["compiling", "5"]
    assert run_python(FIND_A_ROW, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["5"]


def test_two_first_runs_at_once_leave_a_cache_that_works(tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run_python, FIND_A_ROW, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [run.result().split()[-1] for run in runs] == ["5", "5"]
    assert run_python(FIND_A_ROW, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["5"]


def test_importing_the_package_loads_nothing_heavy():
    loaded = run_python("import sys, valuelab; print(*sys.modules)").split()
    assert not {"numba", "matplotlib", "scipy", "pygame", "torch"} & set(loaded)

import ast
import collections
import graphlib
from pathlib import Path

import valuelab
from valuelab import jit

ROOT = Path(valuelab.__file__).parent
LAYERS = "mdp maze envs grading nn agents training export experiments policies views textbook studio cli"
HEIGHT = {name: place for place, name in enumerate(LAYERS.split(), 1)} | {"_public": 99, "__main__": 99}
MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        file.read_bytes()
    )
    for file in ROOT.rglob("*.py")
}
# These offer conveniences, such as `run.plot_policy()`, which import a higher layer when they are called.
CONVENIENT = {
    "__init__",
    "maze.layout",
    "training.run",
    "experiments.comparison",
    "experiments.sweep.outcome",
}


def imports(module, is_at_loading=False):
    tree = MODULES[module]
    for node in tree.body if is_at_loading or module in CONVENIENT else ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "valuelab":
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removeprefix("valuelab.")
                yield name if name in MODULES else name.rpartition(".")[0]


def height(module):
    return HEIGHT.get(module.partition(".")[0], 0)


def test_every_package_has_its_place():
    assert {file.parent.name for file in ROOT.glob("*/__init__.py")} == set(LAYERS.split())


def test_imports_run_in_one_direction():
    pairs = [(module, other) for module in MODULES for other in imports(module, is_at_loading=True)]
    assert [(module, other) for module, other in pairs if height(other) > height(module)] == []


def test_no_files_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(imports(module)) for module in MODULES})
    assert set(order.static_order()) >= MODULES.keys()


def test_no_two_classes_share_a_name():
    classes = [node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [
        name for name, count in collections.Counter(classes).items() if count > 1 and name[0] != "_"
    ] == []


def test_the_compile_cache_is_keyed_on_all_that_a_kernel_imports_and_not_on_the_shells():
    keyed, needed = jit.compiled_sources().keys(), ["training.loop", "agents.deep.update", "maze.dynamics"]
    for module in needed:
        needed += set(imports(module, is_at_loading=True)).difference(needed)
    assert keyed >= {*needed, "numba_hooks"}
    assert not keyed & {"studio.server", "training.diagnosis"}

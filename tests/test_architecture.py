import ast
from pathlib import Path

import valuelab

ROOT = Path(valuelab.__file__).parent
LAYERS = "mdp maze envs grading nn agents training export experiments policies views textbook studio cli"
HEIGHT = {name: place for place, name in enumerate(LAYERS.split(), 1)} | {"_public": 99, "__main__": 99}


def imported_on_loading(file):
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "valuelab":
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def test_every_package_has_its_place():
    assert {file.parent.name for file in ROOT.glob("*/__init__.py")} == set(LAYERS.split())


def test_imports_run_in_one_direction():
    backwards = [
        (str(file), other)
        for file in ROOT.rglob("*.py")
        for other in imported_on_loading(file)
        if HEIGHT.get(other, 0) > HEIGHT.get(file.relative_to(ROOT).parts[0].removesuffix(".py"), 0)
    ]
    assert backwards == []

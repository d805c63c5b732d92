"""`file.py:Name`: importing a user's file as if it were run from its own folder."""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from valuelab.envs.crash import users_code
from valuelab.errors import ValuelabError, unknown

_OLD_GYM = ("", ".core", ".spaces", ".utils", ".utils.seeding", ".envs", ".envs.registration", ".error")


@dataclasses.dataclass(eq=False)
class UserFile:
    """Two users' files may each have a `utils.py` beside them, so each keeps its own modules."""

    path: Path
    modules: dict[str, ModuleType] = dataclasses.field(default_factory=dict)

    @classmethod
    def at(cls, path: Path) -> "UserFile":
        if not path.is_file():
            nearby = [str(other) for other in path.parent.glob("*.py")]
            raise ValuelabError(
                unknown("file", str(path), nearby) if 0 < len(nearby) < 10 else f"There is no file {path}."
            )
        return cls(path.resolve())

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "modules": {}}

    @functools.cached_property
    def above(self) -> Path:
        """The folder that holds the file's outermost package."""
        return next(parent for parent in self.path.parents if not (parent / "__init__.py").exists())

    @functools.cached_property
    def root(self) -> Path:
        """As far up as relative imports may reach. A package needs no `__init__.py` for that."""
        with users_code(f"while {self.path.name} was imported"):
            nodes = ast.walk(ast.parse(self.path.read_bytes(), self.path))
        dots = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=1)
        parents = self.path.parents
        return parents[min(max(dots - 1, parents.index(self.above)), len(parents) - 1)]

    @contextlib.contextmanager
    def in_own_folder(self) -> Iterator[None]:
        """Within this, the file's relative paths and sibling imports work."""
        folder, path, arguments, known = self.path.parent, list(sys.path), sys.argv, set(sys.modules)
        sys.path[:], sys.argv = [str(folder), str(self.above), *path, str(Path.cwd())], [str(self.path)]
        sys.modules.update({name: module for name, module in self.modules.items() if name not in known})
        try:
            with contextlib.chdir(folder):
                yield
        finally:
            for name in sys.modules.keys() - known:
                if name in self.modules or _is_beside(name, sys.modules[name], (folder, self.above)):
                    self.modules[name] = sys.modules.pop(name)
            sys.path[:], sys.argv = path, arguments

    def module(self) -> ModuleType:
        """The file, imported below a package of its own so that relative imports work too."""
        name = "_env_" + hashlib.sha256(bytes(self.root)).hexdigest()[:8]
        places = {name: self.root}
        for part in self.path.relative_to(self.root).parts:
            place = places[name] / part
            name += "." + part.removesuffix(".py").replace(".", "_")
            places[name] = place
        if name not in self.modules:
            importlib.invalidate_caches()
            if "gym" not in sys.modules and not importlib.util.find_spec("gym"):
                for part in _OLD_GYM:  # Gymnasium stands in for its forerunner.
                    stand_in = importlib.import_module(f"gymnasium{part}")
                    self.modules[f"gym{part}"] = sys.modules[f"gym{part}"] = stand_in
            for within, place in places.items():
                self.modules[within] = sys.modules.get(within) or self._imported(within, place)
        return self.modules[name]

    def maker(self, name: str) -> Callable[..., Any]:
        """The class or factory of this name. With no name, the file's only environment class."""
        module = self.module()
        own = {
            key: value
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        }
        classes = [key for key, value in own.items() if inspect.isclass(value) and hasattr(value, "step")]
        if not name and len(classes) != 1:
            example = next(iter(classes or own), "Name")
            raise ValuelabError(f"Name the class or factory too, as in {self.path.name}:{example}.")
        name = name or classes[0]
        if not hasattr(module, name):
            if not own:
                raise ValuelabError(f"{self.path.name} has no {name!r}, and defines no class or function.")
            raise ValuelabError(unknown("class or factory", name, own, where=f"in {self.path.name}"))
        found = getattr(module, name)
        if not callable(found):
            raise ValuelabError(f"{name} in {self.path.name} is no class or function. Name one that is.")
        maker: Callable[..., Any] = found
        return maker

    def _imported(self, name: str, place: Path) -> ModuleType:
        file = place / "__init__.py" if place.is_dir() else place
        if not file.is_file():
            spec: Any = importlib.machinery.ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(place)]
        else:
            spec = importlib.util.spec_from_file_location(name, file)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        if file.is_file():
            with users_code(f"while {file.name} was imported"):
                # From the source, since cached bytecode misses an edit made within the same second.
                exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        return module


def _is_beside(name: str, module: ModuleType, folders: tuple[Path, ...]) -> bool:
    """Whether the module was found in one of these folders, and not in a library installed below them."""
    top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
    if top.startswith("_env_"):
        return True
    if top == "valuelab" or not isinstance(file, str):
        return False
    return any(Path(file) == at / f"{top}.py" or Path(file).is_relative_to(at / top) for at in folders)

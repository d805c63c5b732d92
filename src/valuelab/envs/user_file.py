"""`file.py:Name`: importing a user's file as if it were run from its own folder."""

import contextlib
import dataclasses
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

    @contextlib.contextmanager
    def at_home(self) -> Iterator[None]:
        """Within this, the file's relative paths and sibling imports work."""
        folder, path, arguments, known = self.path.parent, list(sys.path), sys.argv, set(sys.modules)
        above = next(parent for parent in self.path.parents if not (parent / "__init__.py").exists())
        sys.path[:], sys.argv = [str(folder), str(above), *path, str(Path.cwd())], [str(self.path)]
        sys.modules.update({name: module for name, module in self.modules.items() if name not in known})
        try:
            with contextlib.chdir(folder):
                yield
        finally:
            for name in sys.modules.keys() - known:
                if name in self.modules or _is_beside(name, sys.modules[name], (folder, above)):
                    self.modules[name] = sys.modules.pop(name)
            sys.path[:], sys.argv = path, arguments

    def module(self) -> ModuleType:
        """The file, imported into a package of its own so that relative imports work too."""
        package = "_env_" + hashlib.sha256(bytes(self.path.parent)).hexdigest()[:8]
        name = f"{package}.{self.path.stem.replace('.', '_')}"
        if name not in self.modules:
            importlib.invalidate_caches()
            self._add(package, importlib.machinery.ModuleSpec(package, None, is_package=True))
            self.modules[package].__path__ = [str(self.path.parent)]
            if "gym" not in sys.modules and not importlib.util.find_spec("gym"):
                for part in _OLD_GYM:  # Gymnasium stands in for its forerunner.
                    stand_in = importlib.import_module(f"gymnasium{part}")
                    self.modules[f"gym{part}"] = sys.modules[f"gym{part}"] = stand_in
            module = self._add(name, importlib.util.spec_from_file_location(name, self.path))
            with users_code(f"while {self.path.name} was imported"):
                # From the source, since cached bytecode misses an edit made within the same second.
                exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(module))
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

    def _add(self, name: str, spec: Any) -> ModuleType:
        self.modules[name] = sys.modules[name] = importlib.util.module_from_spec(spec)
        return self.modules[name]


def _is_beside(name: str, module: ModuleType, folders: tuple[Path, ...]) -> bool:
    """Whether the module was found in one of these folders, and not in a library installed below them."""
    top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
    if top.startswith("_env_"):
        return True
    if top == "valuelab" or not isinstance(file, str):
        return False
    return any(Path(file) == at / f"{top}.py" or Path(file).is_relative_to(at / top) for at in folders)

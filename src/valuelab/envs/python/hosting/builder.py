"""Building an environment from its class or factory, and finding what it draws at random."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.crash import EnvCrashed, users_code
from valuelab.envs.names import ACTION_BINS, RESERVED, RESET_OPTIONS
from valuelab.envs.python.hosting.adapter import Adapter, Quirks
from valuelab.envs.python.hosting.displays import close, stop_drawing
from valuelab.envs.python.hosting.goal import NamedGoal
from valuelab.envs.python.hosting.inspection import (
    accepts,
    check_arguments,
    is_environment,
    named_parameters,
    patch_old_gym,
)
from valuelab.envs.python.hosting.seeding import Draws, fixed_draws
from valuelab.envs.python.hosting.snapshot import Snapshot, differences, snapshot
from valuelab.envs.python.hosting.workspace import Workspace
from valuelab.errors import ValuelabError

OTHER_DRAWS = range(1, 9)  # Enough that a choice between two is unlikely to fall alike in all.


@dataclasses.dataclass
class Builder:
    name: str
    maker: Any  # A class or factory, or the name of one in the workspace's file.
    arguments: Mapping[str, Any]
    workspace: Workspace
    resets_once: bool = False  # The first reset draws the layout, so it is part of building.

    def own_arguments(self) -> dict[str, Any]:
        """All but those for valuelab. The maker may have a parameter with a reserved name itself."""
        maker = self._imported()
        own = named_parameters(getattr(maker, "creator", maker))
        return {key: value for key, value in self.arguments.items() if key in own or key not in RESERVED}

    def reserved_arguments(self) -> dict[str, Any]:
        own = self.own_arguments() if self.maker is not None else {}
        return {key: value for key, value in self.arguments.items() if key not in own}

    def quirks(self) -> Quirks:
        """As the user said."""
        reserved = self.reserved_arguments()
        if not isinstance(options := reserved.get(RESET_OPTIONS), Mapping | None):
            raise ValuelabError(
                f"{RESET_OPTIONS} is a dictionary, such as {{'level': 2}}, not {options!r:.60}."
            )
        return Quirks(
            goal=NamedGoal.of(reserved), action_bins=reserved.get(ACTION_BINS), reset_options=options
        )

    def build(self, draw: int, **optional: Any) -> tuple[Any, Draws]:
        """The environment, given those of the optional arguments that it takes. Call this while hosting."""
        before, maker, arguments = Path.cwd(), self._imported(), self.own_arguments()
        check_arguments(self.name, maker, arguments)
        arguments |= {name: value for name, value in optional.items() if accepts(maker, name)}
        moved = self.workspace.moved
        os.chdir(start := moved[0] if moved else Path.cwd())
        with fixed_draws(draw) as draws, users_code("while it was built"):
            env = maker(**arguments)
        if moved or Path.cwd() != before:
            self.workspace.moved = moved or (start, Path.cwd())
            os.chdir(self.workspace.moved[1])
        if isinstance(env, gym.vector.VectorEnv):
            raise ValuelabError(f"{self.name} is a vector environment. Give valuelab a single one.")
        if not is_environment(env):
            raise ValuelabError(
                f"{self.name} gave {env!r:.60}, which is no environment: it needs reset() and step()."
            )
        patch_old_gym(env)
        if self.resets_once:
            first_reset(env, self.quirks(), draw)
        return env, draws

    def varying(self, draws: Iterable[int], seconds: float = 10.0) -> set[str]:
        """The attributes that differ between builds from these draws, even after the same seeded reset."""
        names, first, deadline = set[str](), None, time.monotonic() + seconds
        with self.workspace.exploring(), contextlib.suppress(EnvCrashed):
            for draw in draws:
                with _closing(self.build(draw)[0]) as env:
                    now = _after_reset(env, self.quirks(), 0)
                if first is not None:
                    names.update(differences(first, now), differences(now, first))
                    if time.monotonic() > deadline:
                        break
                first = now if first is None else first
        return names

    def _imported(self) -> Any:
        if not self.workspace.file:
            return self.maker
        with fixed_draws(0), users_code("while it was imported"):  # That may draw numbers too.
            return self.workspace.file.maker(self.maker)


def first_reset(env: Any, quirks: Quirks, draw: int) -> Snapshot:
    """Reset with every generator fixed by `draw`, and return the attributes."""
    with fixed_draws(draw):
        return _after_reset(env, quirks, draw % 2**31)


def keeps_its_first_draw(new_env: Callable[[], Any], quirks: Quirks, seconds: float = 0.1) -> bool:
    """Whether the first reset sets an attribute by chance that no later reset changes."""
    with contextlib.suppress(EnvCrashed):
        with _closing(new_env()) as env:
            before = snapshot(env)
            kept = differences(before, first_reset(env, quirks, 0))
            for seed in OTHER_DRAWS:
                changed = differences(kept, _after_reset(env, quirks, seed)) if kept else {}
                kept = {name: value for name, value in kept.items() if name not in changed}
        deadline = time.monotonic() + seconds
        for draw in OTHER_DRAWS if kept else ():
            with _closing(new_env()) as env:
                other = differences(kept, first_reset(env, quirks, draw))
            if any(name in kept and (kept[name], value) != (0, draw) for name, value in other.items()):
                return True  # An attribute that only stores the seed does not count.
            if time.monotonic() > deadline:
                break
    return False


def _after_reset(env: Any, quirks: Quirks, seed: int) -> Snapshot:
    with contextlib.ExitStack() as cleanup:
        stop_drawing(env, cleanup)
        Adapter(env, quirks).reset(seed)
    return snapshot(env)


@contextlib.contextmanager
def _closing(env: Any) -> Iterator[Any]:
    try:
        yield env
    finally:
        close(env)

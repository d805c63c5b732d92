"""Time everything, in one run. Name sections to run only those: python benchmarks/speed.py dqn rules"""

import sys
import time
import traceback

from sections import agents, commands, compiled, rules, scaling, targets
from tables import RATIO_COLUMNS, heading, machine

# Each table's columns, and the sections that fill it.
TABLES = [
    (
        RATIO_COLUMNS,
        [
            targets.q_learning,
            targets.dqn,
            targets.dqn_options,
            targets.python_envs,
            targets.solving,
            targets.models,
            targets.stepping,
            targets.main_commands,
            targets.many_runs,
        ],
    ),
    (RATIO_COLUMNS, [rules.rules, compiled.twins, compiled.own_env]),
    (agents.COLUMNS, [agents.agents]),
    (commands.COLUMNS, [commands.commands]),
    (scaling.COLUMNS, [scaling.scaling]),
]
NAMES = [section.__name__ for _, sections in TABLES for section in sections]


def run(names):
    """Tables go to standard output, and all else to standard error. A section that fails stops no other."""
    machine()
    failed = []
    for columns, sections in TABLES:
        chosen = [section for section in sections if section.__name__ in names]
        if chosen:
            heading(*columns)
        for section in chosen:
            start = time.monotonic()
            try:
                section()
            except Exception:
                traceback.print_exc()
                failed.append(section.__name__)
            print(f"{section.__name__} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(NAMES):
        sys.exit(f"{__doc__}\nThe sections: {' '.join(NAMES)}")
    run(sys.argv[1:] or NAMES)

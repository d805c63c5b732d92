"""Libraries that only some features need."""

import importlib.util

from valuelab.errors import ValuelabError


def require(extra: str, purpose: str) -> None:
    """Say how to install an extra that is missing. Each is named after the module that it brings."""
    if importlib.util.find_spec(extra) is None:
        raise ValuelabError(f'{purpose} needs the {extra} extra: pip install -e ".[{extra}]"')

from typing import NamedTuple


class Finding(NamedTuple):
    code: str
    message: str

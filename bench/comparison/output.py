"""Reads what a benchmark program prints; harness/measure.h gives the format."""

import re
from dataclasses import dataclass

_RESULT = re.compile(r"^(\w+) +(\d+) +(?:(-?\d+\.\d+) (?:ns|KiB|count)|wrong)$", re.MULTILINE)
_DONE = re.compile(r"^done (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Output:
    values: dict[str, float | None]  # under both NAME and NAME:SIZE; None for a wrong result
    processes: int | None  # None unless the program reached its end


def parse(text: str) -> Output:
    """Ignores other lines, since libraries print their warnings here too."""
    values: dict[str, float | None] = {}
    for name, size, value in _RESULT.findall(text):
        values[name] = values[f"{name}:{size}"] = float(value) if value else None
    done = _DONE.search(text)
    return Output(values, int(done[1]) if done else None)

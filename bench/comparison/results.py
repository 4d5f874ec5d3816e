"""The samples of a run, and their statistics."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from .probe import Probe

FLOOR = "floor"


@dataclass(frozen=True)
class Entrant:
    """A column of the report."""

    name: str
    description: str = ""
    ucx: str | None = None


@dataclass(frozen=True)
class Field:
    """Who took part. Goals judge the first of `ours`."""

    ours: tuple[Entrant, ...]
    peers: tuple[Entrant, ...]

    @property
    def names(self) -> list[str]:
        return [*(entrant.name for entrant in self.ours + self.peers), FLOOR]


@dataclass(frozen=True)
class Summary:
    median: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        """Half the range, as a fraction of the median."""
        return (self.high - self.low) / 2 / self.median if self.median else 0.0


Series = tuple[Probe, str]  # a probe, as measured by the entrant of that name


class Results:
    def __init__(self) -> None:
        self.samples: defaultdict[Series, dict[int, float]] = defaultdict(dict)  # by round
        self.failures: dict[Series, str] = {}
        self.unclean_exits: set[tuple[str, str, str]] = set()  # entrant, program and how it ended

    def rounds(self, series: Series) -> dict[int, float]:
        return self.samples.get(series, {})

    def summary(self, series: Series) -> Summary | None:
        values = self.rounds(series).values()
        return Summary(median(values), min(values), max(values)) if values else None

    def ratio(self, numerator: Series, denominator: Series) -> float | None:
        """The median of the ratios within each round, which cancels the machine's drift between rounds."""
        above, below = self.rounds(numerator), self.rounds(denominator)
        ratios = [above[number] / below[number] for number in above if below.get(number)]
        return median(ratios) if ratios else None

    def best(self, probe: Probe, entrants: tuple[Entrant, ...]) -> str | None:
        """The name of the entrant with the lowest median."""
        medians = {e.name: summary.median for e in entrants if (summary := self.summary((probe, e.name)))}
        return min(medians, key=medians.__getitem__, default=None)

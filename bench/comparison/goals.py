"""The kinds of target that a row can have, and how each is judged."""

from dataclasses import dataclass
from typing import Protocol

from . import units
from .probe import KIB, Probe
from .results import FLOOR, Field, Results


@dataclass(frozen=True)
class Verdict:
    target: str
    met: bool | None  # None when a number that it needs was not measured
    evidence: str = ""  # for a ratio that the table has no column for


class Goal(Protocol):
    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict: ...


def speedup(probe: Probe, field: Field, results: Results) -> float | None:
    """How many times faster than the best peer we are."""
    peer = results.best(probe, field.peers)
    return results.ratio((probe, peer), (probe, field.ours[0].name)) if peer else None


def floor_ratio(probe: Probe, field: Field, results: Results) -> float | None:
    return results.ratio((probe, field.ours[0].name), (probe, FLOOR))


@dataclass(frozen=True)
class BeatPeers:
    factor: float

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        ratio = speedup(probe, field, results)
        return Verdict(f"{self.factor:g}x faster", None if ratio is None else ratio >= self.factor)


@dataclass(frozen=True)
class BeatOtherBuilds:
    """Against the fastest of the builds given with --ours, such as an earlier release."""

    factor: float

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        other = results.best(probe, field.ours[1:])
        ratio = results.ratio((probe, other), (probe, field.ours[0].name)) if other else None
        met = None if ratio is None else ratio >= self.factor
        return Verdict(f"{self.factor:g}x the rate of {other or 'another build'}", met, units.factor(ratio))


@dataclass(frozen=True)
class NearFloor:
    factor: float

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        ratio = floor_ratio(probe, field, results)
        return Verdict(
            f"within {self.factor:g}x of the floor", None if ratio is None else ratio <= self.factor
        )


@dataclass(frozen=True)
class Under:
    """A bound on memory, which must hold in every round."""

    limit_bytes: int

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        summary = results.summary((probe, field.ours[0].name))
        met = summary.high * KIB < self.limit_bytes if summary else None
        return Verdict(f"under {units.size(self.limit_bytes)}", met)


@dataclass(frozen=True)
class Quicker:
    limit_ns: float

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        summary = results.summary((probe, field.ours[0].name))
        return Verdict(f"under {self.limit_ns:g} ns", summary.median < self.limit_ns if summary else None)


@dataclass(frozen=True)
class AtLeast:
    count: int

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        summary = results.summary((probe, field.ours[0].name))
        return Verdict(f"at least {self.count}", summary.median >= self.count if summary else None)


@dataclass(frozen=True)
class AtMost:
    """A bound on a count, which must hold in every round."""

    count: int

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        summary = results.summary((probe, field.ours[0].name))
        return Verdict(f"at most {self.count}", summary.high <= self.count if summary else None)


@dataclass(frozen=True)
class BeatOwn:
    baseline: Probe
    factor: float
    baseline_name: str

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        ours = field.ours[0].name
        ratio = results.ratio((self.baseline, ours), (probe, ours))
        met = None if ratio is None else ratio >= self.factor
        return Verdict(f"{self.factor:g}x the rate of {self.baseline_name}", met, units.factor(ratio))


@dataclass(frozen=True)
class NearOwn:
    baseline: Probe
    factor: float
    baseline_name: str

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        ours = field.ours[0].name
        ratio = results.ratio((probe, ours), (self.baseline, ours))
        met = None if ratio is None else ratio <= self.factor
        return Verdict(f"within {self.factor:g}x of {self.baseline_name}", met, units.factor(ratio))


@dataclass(frozen=True)
class Overlap:
    """The probe is the part of the baseline's time that other work does not hide."""

    baseline: Probe

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        ours = field.ours[0].name
        exposed = results.ratio((probe, ours), (self.baseline, ours))
        if exposed is None:
            return Verdict("half hidden", None)
        return Verdict("half hidden", exposed <= 0.5, f"{max(0, 1 - exposed):.0%}")


@dataclass(frozen=True)
class GrowLinearly:
    """No faster than the PE count, from a smaller job."""

    baseline: Probe

    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        ours = field.ours[0].name
        limit = probe.layout.pes / self.baseline.layout.pes
        ratio = results.ratio((probe, ours), (self.baseline, ours))
        met = None if ratio is None else ratio <= limit
        return Verdict(f"within {limit:g}x of {self.baseline.layout.pes} PEs", met, units.factor(ratio))


@dataclass(frozen=True)
class Runs:
    def judge(self, probe: Probe, field: Field, results: Results) -> Verdict:
        return Verdict("runs", True if results.summary((probe, field.ours[0].name)) else None)

"""A probe: one number that a run can measure, and the job that it is measured in."""

from dataclasses import dataclass

KIB = 1 << 10
MIB = 1 << 20

# No program prints this measurement. It is the duration of a job that does next to nothing.
START_TO_EXIT = "start_to_exit"


@dataclass(frozen=True)
class Layout:
    """How a job's PEs are placed."""

    pes: int = 2
    nodes: int = 1
    cores: int | None = None  # confine the whole job to this many
    bound: bool = True
    settings: tuple[tuple[str, str], ...] = ()  # of Isoshmem


@dataclass(frozen=True)
class Probe:
    program: str
    name: str
    layout: Layout
    size: int | None = None  # in bytes, for one point of a sweep
    floor: str | None = None  # the floor program's measurement of the same work
    peers: bool = True  # whether other libraries run it too

    @property
    def counts_tcp(self) -> bool:
        """Whether it reads the kernel's counters, which cover a whole network namespace."""
        return self.name in ("adds_per_segment", "connections")

    @property
    def unit(self) -> str:
        if self.counts_tcp:
            return "count"
        return "KiB" if self.name in ("idle_memory", "add_growth") else "ns"

    @property
    def title(self) -> str:
        return f"{self.argument()} ({self.layout.pes} PEs on {self.layout.nodes} node(s))"

    def argument(self, name: str | None = None) -> str:
        """What selects the probe, or `name` at the probe's size, on a program's command line."""
        name = name or self.name
        return name if self.size is None else f"{name}:{self.size}"

"""Every row of the report, with its targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from . import units
from .goals import (
    AtLeast,
    AtMost,
    BeatOtherBuilds,
    BeatOwn,
    BeatPeers,
    Goal,
    GrowLinearly,
    NearFloor,
    NearOwn,
    Overlap,
    Quicker,
    Runs,
    Under,
)
from .probe import KIB, MIB, START_TO_EXIT, Layout, Probe

ONE_NODE = Layout()
TWO_NODES = Layout(nodes=2)
SWEEP_SIZES = tuple(1 << power for power in range(3, 27))
SCALE_PES = (16, 32, 80, 160)
SPREAD_PES = (2, 8, 32, 64)
SPREAD_LABELS = {
    "spread_add": "time of an add",
    "adds_per_segment": "remote adds in a TCP segment",
    "connections": "open connections",
}

# "Level with", with room for the noise between two runs of the same work.
LEVEL = NearFloor(1.05)
LEVEL_WITH_PEERS = BeatPeers(0.95)

NO_SLOWER = BeatPeers(1)


@dataclass(frozen=True)
class Row:
    label: str
    probe: Probe
    goals: tuple[Goal, ...]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    rows: tuple[Row, ...]
    sweep: bool = False


def _row(label: str, probe: Probe, *goals: Goal) -> Row:
    return Row(label, probe, goals)


def _one_node() -> tuple[Row, ...]:
    def probe(program: str, name: str, floor: str | None = None) -> Probe:
        return Probe(program, name, ONE_NODE, floor=floor)

    one_thread = Probe("threads", "one_thread", Layout(bound=False))
    two_threads = replace(one_thread, name="two_threads")
    barrier = probe("collectives", "barrier", "barrier")
    oversubscribed_barrier = Probe("collectives", "barrier", Layout(pes=16, cores=2, bound=False))
    return (
        _row("stream of 8-byte `p`", probe("rate", "p", "p"), BeatPeers(7), NearFloor(2)),
        _row("8-byte `g`", probe("latency", "g", "g"), BeatPeers(20), NearFloor(2)),
        _row("8-byte `putmem` + quiet", probe("latency", "put_quiet", "put_quiet"), BeatPeers(10)),
        _row("fetch-add", probe("latency", "fetch_add", "fetch_add"), BeatPeers(8)),
        _row("`g` on a global", probe("latency", "global_g", "g"), BeatPeers(80)),
        _row(
            "`putmem` + quiet on a global", probe("latency", "global_put_quiet", "put_quiet"), BeatPeers(30)
        ),
        _row("fetch-add on a global", probe("latency", "global_fetch_add", "fetch_add"), BeatPeers(80)),
        _row("ping-pong round trip", probe("latency", "ping_pong", "ping_pong"), NearFloor(1.15)),
        _row("1 MiB put", _transfer("put", ONE_NODE, MIB), LEVEL),
        _row("`iput` of 1,024 longs", probe("rate", "iput", "iput"), BeatPeers(10)),
        _row("random adds over 64 MiB", probe("rate", "random_add", "random_add"), BeatPeers(10)),
        _row("`barrier_all`", barrier, BeatPeers(3)),
        _row(
            "sum of one long",
            probe("collectives", "sum_one"),
            BeatPeers(3),
            NearOwn(barrier, 1.2, "a barrier"),
        ),
        _row("sum of 1 MiB", probe("collectives", "sum_large"), BeatPeers(2)),
        _row("alltoall, 4 KiB a PE", probe("collectives", "alltoall"), BeatPeers(4)),
        _row("contended lock and unlock", probe("collectives", "lock"), BeatPeers(3)),
        _row(
            "`shmem_malloc` + `shmem_free`",
            probe("collectives", "malloc_free"),
            BeatPeers(2),
            NearOwn(barrier, 2.5, "a barrier"),
        ),
        _row("`barrier_all`, 16 PEs on 2 cores", oversubscribed_barrier, BeatPeers(2)),
        _row("start to exit", probe("footprint", START_TO_EXIT), BeatPeers(2)),
        _row("add, one thread", one_thread),
        _row("add, two threads on private contexts", two_threads, BeatOwn(one_thread, 1.8, "one thread")),
        _row("an idle PE's private memory", probe("footprint", "idle_memory"), Under(16 * MIB)),
    )


def _two_nodes() -> tuple[Row, ...]:
    def probe(program: str, name: str, floor: str | None = None) -> Probe:
        return Probe(program, name, TWO_NODES, floor=floor)

    stream = (BeatPeers(200), BeatOtherBuilds(1))
    round_trip = (NO_SLOWER, NearFloor(1.15))
    exchange = (NO_SLOWER, NearFloor(1.2))
    long_puts = {"put": "put + quiet", "put_stream": "stream of `put_nbi`"}
    # A library that takes 10 µs for each add would need minutes for this.
    add_growth = Probe("footprint", "add_growth", TWO_NODES, peers=False)
    # A library with no thread of its own would never finish this.
    spinning = Probe("latency", "spin_ping_pong", TWO_NODES, floor="ping_pong", peers=False)
    return (
        _row("stream of 8-byte `p`", probe("rate", "p"), *stream),
        _row("random adds over 64 MiB", probe("rate", "random_add"), *stream),
        _row("`iput` of 1,024 longs", probe("rate", "iput"), BeatPeers(200)),
        _row("8-byte `g`", probe("latency", "g", "ping_pong"), *round_trip),
        _row("fetch-add", probe("latency", "fetch_add", "ping_pong"), *round_trip),
        _row("8-byte `putmem` + quiet", probe("latency", "put_quiet", "ping_pong"), *round_trip),
        _row("ping-pong round trip", probe("latency", "ping_pong", "ping_pong"), *exchange),
        _row("the same, waiting by plain loads", spinning, NearFloor(4)),
        _row("`barrier_all`", probe("collectives", "barrier", "barrier"), *exchange),
        _row("sum of one long", probe("collectives", "sum_one", "barrier"), *exchange),
        *(
            _row(f"{label}, {units.size(size)}", _transfer(name, TWO_NODES, size), NO_SLOWER)
            for name, label in long_puts.items()
            for size in (128 * KIB, MIB, 32 * MIB)
        ),
        _row("sum of 1 MiB", probe("collectives", "sum_large"), NO_SLOWER),
        _row("growth in ten million adds with no quiet", add_growth, Under(64 * MIB)),
    )


def _in_both_layouts(rows: Callable[[Layout], list[Row]]) -> tuple[Row, ...]:
    layouts = ((ONE_NODE, "one node"), (TWO_NODES, "TCP"))
    return tuple(
        replace(row, label=f"{row.label}, {name}") for layout, name in layouts for row in rows(layout)
    )


def _overlap(layout: Layout) -> list[Row]:
    def sized(label: str, name: str, size: int) -> Row:
        goal = BeatPeers(1.5 if layout == ONE_NODE else 1)
        return _row(f"{label}, {units.size(size)}", Probe("overlap", name, layout, size), goal)

    sums = [sized("non-blocking sum", "sum_nb", size) for size in (8, MIB)]
    hidden = Overlap(sums[-1].probe)
    return [
        *sums,
        _row("what that adds to a sleep", Probe("overlap", "sum_asleep", layout), hidden),
        _row("what it adds to computing", Probe("overlap", "sum_computing", layout), hidden),
        *(sized("alltoallv", "alltoallv", size) for size in (4 * KIB, MIB)),
    ]


def _patches(layout: Layout) -> list[Row]:
    put = Probe("patches", "put_patch", layout)
    goals = (NO_SLOWER,) if layout == ONE_NODE else (NO_SLOWER, NearOwn(put, 2, "a put"))
    return [_row("put", put), _row("accumulate", replace(put, name="accumulate"), *goals)]


def _indexed() -> tuple[Row, ...]:
    gets = Probe("indexed", "random_g", TWO_NODES, peers=False)
    adds = Probe("indexed", "large_add", ONE_NODE, floor="large_add", peers=False)
    return (
        _row("a loop of `g`, TCP", gets),
        _row("indexed gets, TCP", replace(gets, name="get_indexed"), BeatOwn(gets, 100, "the loop")),
        _row("a loop of adds over 1 GiB, one node", adds, NearFloor(1.3)),
        _row(
            "indexed adds, one node",
            replace(adds, name="add_indexed", floor=None),
            BeatOwn(adds, 1.5, "the loop"),
        ),
    )


def _kernels(layout: Layout) -> list[Row]:
    labels = {"gups": "GUPS", "stencil": "stencil", "sort": "sort", "gradient": "conjugate gradient"}
    goal = LEVEL_WITH_PEERS if layout == ONE_NODE else NO_SLOWER
    return [
        _row(f"{label}, {size} KiB", Probe("kernels", name, layout, size * KIB), goal)
        for name, label in labels.items()
        for size in (200, 2000)
    ]


def _overhead() -> tuple[Row, ...]:
    def probe(name: str, **settings: str) -> Probe:
        layout = Layout(nodes=2, settings=(("SHMEM_TRANSPORT", "rma"), *settings.items()))
        return Probe("overhead", name, layout)

    # Another layout gives it a job of its own, since it needs another thread level.
    private = probe("private_p", SHMEM_ATOMICS="nic")
    return (
        _row("`p`", probe("p"), BeatPeers(1)),
        _row("`put_nbi`, 64 bytes", probe("put_nbi"), BeatPeers(1)),
        _row("`get_nbi`", probe("get_nbi"), BeatPeers(1)),
        _row("atomic add", probe("add"), BeatPeers(1)),
        _row("`p` + quiet", probe("p_quiet"), BeatPeers(1)),
        _row("the same with a read-back, as on RDMA", probe("p_quiet", SHMEM_READ_BACK="on")),
        _row("`p` on a private context, `SHMEM_THREAD_MULTIPLE`", private, BeatPeers(1)),
    )


def _own_memory() -> tuple[Row, ...]:
    one_thread = Probe("local", "one_thread", Layout(bound=False), peers=False)
    two_threads = replace(one_thread, name="two_threads")
    heap_put = Probe("window", "heap_put_before", ONE_NODE, peers=False)
    return (
        _row("heap put + quiet, no window", heap_put),
        _row("1 MiB put to a window", Probe("window", "put", ONE_NODE, MIB), BeatPeers(1)),
        _row("8-byte put to a window", Probe("window", "put", ONE_NODE, 8), BeatPeers(1)),
        _row("fetch-add on a window", Probe("window", "fetch_add", ONE_NODE)),
        _row("heap put + quiet, a window open", replace(heap_put, name="heap_put")),
        _row("local allocate + free", one_thread, Quicker(50)),
        _row("the same, two threads", two_threads, BeatOwn(one_thread, 1.8, "one thread")),
    )


def _protocols() -> tuple[Row, ...]:
    limits = {"inline": ("16K", "0"), "packet": ("8", "16K"), "zero-copy": ("8", "0")}
    rows = []
    for route in ("am", "rma"):
        for size in (64, KIB, 4 * KIB, 16 * KIB):
            for protocol, (inline, packet) in limits.items():
                settings = {"TRANSPORT": route, "INLINE_LIMIT": inline, "PACKET_LIMIT": packet}
                layout = Layout(nodes=2, settings=tuple((f"SHMEM_{k}", v) for k, v in settings.items()))
                probe = Probe("bandwidth", "put_burst", layout, size, peers=False)
                rows.append(_row(f"`{route}`, {units.size(size)}, {protocol}", probe))
    return tuple(rows)


def _transfer(name: str, layout: Layout, size: int) -> Probe:
    return Probe("bandwidth", name, layout, size, floor=name)


def _sweep(layout: Layout) -> tuple[Row, ...]:
    rows = []
    for name in ("put", "get", "put_stream"):
        for size in SWEEP_SIZES:
            goals = (LEVEL,) if layout == ONE_NODE and name == "put" and size >= 4 * KIB else ()
            rows.append(Row(f"`{name}`, {units.size(size)}", _transfer(name, layout, size), goals))
    return tuple(rows)


def _scale() -> tuple[Row, ...]:
    def probe(name: str, pes: int) -> Probe:
        return Probe("footprint", name, Layout(pes=pes), peers=False)

    rows = []
    for name, label in ((START_TO_EXIT, "start to exit"), ("idle_memory", "private memory of a PE")):
        smallest = probe(name, SCALE_PES[0])
        rows.append(_row(f"{label}, {SCALE_PES[0]} PEs", smallest))
        rows += [
            _row(f"{label}, {pes} PEs", probe(name, pes), GrowLinearly(smallest)) for pes in SCALE_PES[1:]
        ]
    return (*rows, _row("start to exit, 256 PEs", probe(START_TO_EXIT, 256), Runs()))


def _spread() -> tuple[Row, ...]:
    goals: dict[tuple[str, int], tuple[Goal, ...]] = {
        ("spread_add", 32): (BeatOtherBuilds(4),),
        ("adds_per_segment", 64): (AtLeast(150),),
        ("connections", 64): (AtMost(256),),
    }
    rows = []
    for name, label in SPREAD_LABELS.items():
        for pes in SPREAD_PES:
            # A library that sends each add by itself would need minutes for the largest job.
            probe = Probe("spread", name, Layout(pes=pes, nodes=2), peers=False)
            rows.append(Row(f"{label}, {pes} PEs", probe, goals.get((name, pes), ())))
    return tuple(rows)


SECTIONS = (
    Section("one-node", "One node", _one_node()),
    Section("two-nodes", "Two nodes, loopback TCP", _two_nodes()),
    Section("kernels", "Whole kernels, by the size of a PE's array", _in_both_layouts(_kernels)),
    Section("overlap", "Non-blocking and uneven collectives, against MPI", _in_both_layouts(_overlap)),
    Section("patches", "A patch of 512 by 512 doubles, against MPI", _in_both_layouts(_patches)),
    Section("indexed", "Elements at random places", _indexed()),
    Section("overhead", "The library's own time on the `rma` route", _overhead()),
    Section("own-memory", "Windows and local allocation, one node", _own_memory()),
    Section("protocols", "A blocking put in a burst, by protocol, loopback TCP", _protocols()),
    Section("pes-a-node", "Adds to all PEs, by PEs a node, on two nodes over loopback TCP", _spread()),
    Section("scale", "Many PEs on one node", _scale()),
    Section("one-node-sizes", "One node, by size", _sweep(ONE_NODE), sweep=True),
    Section("two-nodes-sizes", "Two nodes, loopback TCP, by size", _sweep(TWO_NODES), sweep=True),
)


def select(section_names: list[str], measurements: list[str]) -> list[Section]:
    """The named measurements of the named sections. An empty list names all."""
    chosen = [
        replace(
            section, rows=tuple(r for r in section.rows if not measurements or r.probe.name in measurements)
        )
        for section in SECTIONS
        if not section_names or section.name in section_names
    ]
    return [section for section in chosen if section.rows]

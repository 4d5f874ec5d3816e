"""bench/compare from start to end: find, build, run, report."""

import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from . import arguments, build, libraries, machine, plot, samples, table
from .arguments import Arguments, Installation
from .libraries import Library, SetupError
from .results import FLOOR, Entrant, Field, Results
from .rounds import Runner

MAX_BUSY_CORES = 0.25


def _say(text: str) -> None:
    print(f"compare: {text}", file=sys.stderr)


def _find(given: Iterable[Installation], find: Callable[[str, Path], Library], remedy: str) -> list[Library]:
    try:
        return [find(name, prefix) for name, prefix in given]
    except SetupError as error:
        raise SetupError(f"{error}. {remedy}") from error


def _enter(library: Library, given: Arguments, *, ours: bool) -> Entrant:
    _say(f"building with {library.name}")
    probes = [row.probe for section in given.sections for row in section.rows if ours or row.probe.peers]
    folder = given.output / "programs" / library.name
    uses_ucx = any(probe.layout.nodes > 1 for probe in probes)
    programs = {probe.program for probe in probes if library.can_run(probe.program)}
    build.build_programs(library, programs | {"footprint"}, folder)
    ucx = build.loaded_ucx_version(library, folder / "footprint") if uses_ucx else None
    return Entrant(library.name, library.version, ucx)


def _write(given: Arguments, field: Field, results: Results, facts: list[str]) -> None:
    (given.output / "results.md").write_text(table.report(given.sections, field, results, facts), "utf-8")
    with (given.output / "samples.csv").open("w", newline="") as file:
        samples.write_csv(file, results)
    for section in given.sections:
        for name, svg in plot.plots(section, field, results):
            (given.output / name).write_text(svg, "utf-8")


def _compare(given: Arguments) -> int:
    ours = _find(given.ours, libraries.find_ours, "Build Isoshmem first, or say where it is with --prefix.")
    peers = _find(
        given.peers,
        libraries.find_peer,
        "Debian's Open MPI is in openmpi-bin and libopenmpi-dev; see --help.",
    )
    if not given.allow_busy and (busy := machine.busy_cores()) > MAX_BUSY_CORES:
        raise SetupError(f"other work is using {busy:.1f} cores. Wait for it to end, or pass --allow-busy.")

    build.build_floors(given.output / "programs" / FLOOR)
    field = Field(
        tuple(_enter(each, given, ours=True) for each in ours),
        tuple(_enter(each, given, ours=False) for each in peers),
    )
    for stale in given.output.glob("*-node*-*.svg"):
        stale.unlink()

    results = Results()
    probes = [row.probe for section in given.sections for row in section.rows]
    omissions = []
    if not machine.is_isolated() and any(probe.counts_tcp for probe in probes):
        probes = [probe for probe in probes if not probe.counts_tcp]
        omissions.append("TCP segments and connections are not counted, for lack of a network namespace.")
    busiest = machine.busy_cores()
    with (given.output / "runs.log").open("w", encoding="utf-8") as log:
        runner = Runner(ours, peers, given.output / "programs", given.program_options, given.timeout, log)
        for number in range(given.rounds):
            _say(f"round {number + 1} of {given.rounds}")
            runner.run_round(probes, number, results)
            busiest = max(busiest, machine.busy_cores())
            facts = [machine.describe(), f"{number + 1} round(s) with `{' '.join(given.program_options)}`"]
            facts += omissions
            if busiest > MAX_BUSY_CORES:
                facts.append(f"**Unreliable: other work used up to {busiest:.1f} cores between rounds.**")
            _write(given, field, results, facts)  # after every round, so that an interrupt loses only one

    brief = [section for section in given.sections if not section.sweep] or given.sections
    print(table.report(brief, field, results, facts))
    _say(f"the full report, the samples, the plots and the log are in {given.output}")
    failed = {name for _, name in results.failures} | {name for name, _, _ in results.unclean_exits}
    return 1 if failed - {peer.name for peer in peers} else 0


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinding stops the running job
    try:
        options = arguments.parse()
        machine.isolate()
        return _compare(options)
    except (SetupError, OSError) as error:
        _say(str(error))
        return 2
    except KeyboardInterrupt:
        _say("interrupted")
        return 130

"""Runs the entrants in turn, so that the numbers in a ratio are taken within seconds of each other."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from . import output, process
from .libraries import Library
from .probe import START_TO_EXIT, Probe
from .results import FLOOR, Results

# Runs one job with these measurements on its command line.
Launch = Callable[[Sequence[str]], process.Outcome]

# An entrant that prints nothing in this many jobs in a row probably cannot start at all.
MAX_FRUITLESS_JOBS = 2


def group_into_jobs(probes: Iterable[Probe]) -> list[list[Probe]]:
    """Probes of one program and layout share a job. Each sweep has its own, to keep jobs short."""
    jobs: dict[object, list[Probe]] = {}
    for probe in dict.fromkeys(probes):
        jobs.setdefault((probe.program, probe.layout, probe.name if probe.size else None), []).append(probe)
    return list(jobs.values())


def _argument(probe: Probe, entrant: str) -> str:
    if entrant == FLOOR:
        return probe.argument(probe.floor)
    return "idle_memory" if probe.name == START_TO_EXIT else probe.argument()


def collect(entrant: str, probes: Sequence[Probe], launch: Launch, number: int, results: Results) -> None:
    """Takes round `number` of a job's probes.

    A job that ends early is blamed on the first measurement that it did not print, and is started again
    for the rest. A probe that failed is not tried in later rounds, where it would cost another timeout.
    """
    pending = [probe for probe in probes if (probe, entrant) not in results.failures]
    fruitless = 0
    while pending:
        outcome = launch(list(dict.fromkeys(_argument(probe, entrant) for probe in pending)))
        pending_before, pending = pending, _record(entrant, pending, outcome, number, results)
        fruitless = fruitless + 1 if pending == pending_before else 0
        blamed = len(pending) if fruitless == MAX_FRUITLESS_JOBS else 1
        results.failures.update({(probe, entrant): outcome.ending for probe in pending[:blamed]})
        pending = pending[blamed:]


def _record(
    entrant: str, probes: Sequence[Probe], outcome: process.Outcome, number: int, results: Results
) -> list[Probe]:
    """Returns the probes that the job did not reach."""
    printed = output.parse(outcome.stdout)
    unreached = []
    for probe in probes:
        series, argument = (probe, entrant), _argument(probe, entrant)
        if argument not in printed.values:
            unreached.append(probe)
        elif printed.processes not in (None, probe.layout.pes):
            results.failures[series] = f"ran with {printed.processes} PEs"
        elif (value := printed.values[argument]) is None:
            results.failures[series] = "gave a wrong result"
            results.samples.pop(series, None)
        elif probe.name != START_TO_EXIT:
            results.samples[series][number] = value
        elif outcome.status == 0:
            results.samples[series][number] = outcome.seconds * 1e9
        else:
            results.failures[series] = outcome.ending  # the time of a crash is not that of an exit
    if outcome.status != 0 and not unreached and None not in printed.values.values():
        results.unclean_exits.add((entrant, probes[0].program, outcome.ending))
    return unreached


@dataclass(frozen=True)
class Runner:
    ours: Sequence[Library]
    peers: Sequence[Library]
    binaries: Path  # has a folder for each entrant
    program_options: Sequence[str]
    timeout: float
    log: TextIO

    def run_round(self, probes: Iterable[Probe], number: int, results: Results) -> None:
        for job in group_into_jobs(probes):
            turns = self._turns(job)
            first = number % len(turns)  # nobody always follows the same neighbour's heat and garbage
            for entrant, its_probes, launch in turns[first:] + turns[:first]:
                collect(entrant, its_probes, launch, number, results)

    def _turns(self, job: list[Probe]) -> list[tuple[str, list[Probe], Launch]]:
        program, layout = job[0].program, job[0].layout
        floor = self.binaries / FLOOR / ("memory" if layout.nodes == 1 else "sockets")
        turns = [(FLOOR, [probe for probe in job if probe.floor], self._launch([str(floor)], {}))]
        for library in (*self.ours, *self.peers):
            if not library.can_run(program):
                continue
            command = [*library.launcher(layout), str(self.binaries / library.name / program)]
            its_probes = [probe for probe in job if probe.peers or library not in self.peers]
            turns.append((library.name, its_probes, self._launch(command, library.environment())))
        return turns

    def _launch(self, command: list[str], environment: dict[str, str]) -> Launch:
        def launch(measurements: Sequence[str]) -> process.Outcome:
            words = [*command, *self.program_options, *measurements]
            outcome = process.run(words, self.timeout, environment)
            ending = f"# {outcome.ending} after {outcome.seconds:.2f} s"
            print(
                f"$ {shlex.join(words)}\n{outcome.stdout}{outcome.stderr}{ending}\n",
                file=self.log,
                flush=True,
            )
            return outcome

        return launch

"""Every sample as CSV, for analyses that the table does not make."""

import csv
from typing import TextIO

from .results import Results


def write_csv(file: TextIO, results: Results) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("nodes", "pes", "measurement", "bytes", "library", "round", "value", "unit"))
    for (probe, name), rounds in results.samples.items():
        where = (probe.layout.nodes, probe.layout.pes, probe.name, probe.size, name)
        writer.writerows((*where, number + 1, f"{value:.3f}", probe.unit) for number, value in rounds.items())

"""The report as Markdown."""

from collections.abc import Iterable, Sequence

from . import units
from .goals import Verdict, floor_ratio, speedup
from .plan import Row, Section
from .results import Field, Results, Series

LEGEND = (
    "A cell is the median of the rounds ± half their range, for one operation. A ratio is the median of the "
    "ratios within each round; the best peer is the one with the lowest median. "
    "Jobs have 2 PEs unless stated."
)


def verdicts(row: Row, field: Field, results: Results) -> list[Verdict]:
    """A failure of ours misses every target, whatever other rounds measured."""
    judged = [goal.judge(row.probe, field, results) for goal in row.goals]
    if (row.probe, field.ours[0].name) in results.failures:
        return [Verdict(verdict.target, False) for verdict in judged]
    return judged


def _cell(series: Series, results: Results) -> str:
    summary, failed = results.summary(series), series in results.failures
    if not summary:
        return "failed" if failed else ""
    text = units.quantity(summary.median, series[0].unit)
    if len(results.rounds(series)) > 1:
        text += f" ±{summary.spread:.0%}"
    return f"{text}, then failed" if failed else text


def _outcome(verdict: Verdict) -> str:
    word = {True: "met", False: "**missed**", None: "not measured"}[verdict.met]
    return f"{word} ({verdict.evidence})" if verdict.evidence else word


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def section_table(section: Section, field: Field, results: Results) -> str:
    """Columns that would be empty are left out."""
    header = ["Measurement", *field.names, "Best peer / ours", "Ours / floor", "Target", "Result"]
    rules = ["---", *["--:"] * (len(field.names) + 2), "---", "---"]
    body = []
    for row in section.rows:
        judged = verdicts(row, field, results)
        body.append(
            [
                row.label,
                *(_cell((row.probe, name), results) for name in field.names),
                units.factor(speedup(row.probe, field, results)),
                units.factor(floor_ratio(row.probe, field, results)),
                "; ".join(verdict.target for verdict in judged),
                "; ".join(map(_outcome, judged)),
            ]
        )
    used = [column for column in range(len(header)) if any(cells[column] for cells in body)]
    return "\n".join(_line(cells[column] for column in used) for cells in (header, rules, *body))


def score(sections: Sequence[Section], field: Field, results: Results) -> str:
    rows = {row.probe: row for section in sections for row in section.rows}  # some are in two sections
    rows.update({row.probe: row for section in sections for row in section.rows if row.goals})
    met = [verdict.met for row in rows.values() for verdict in verdicts(row, field, results)]
    return f"Targets: {met.count(True)} met, {met.count(False)} missed, {met.count(None)} not measured."


def incidents(results: Results) -> list[str]:
    return [
        *(f"{name} {reason} in {probe.title}." for (probe, name), reason in results.failures.items()),
        *(
            f"{name} printed correct results in {program}, which are used, but then {ending}."
            for name, program, ending in sorted(results.unclean_exits)
        ),
    ]


def report(sections: Sequence[Section], field: Field, results: Results, facts: Sequence[str]) -> str:
    entrants = [
        f"{entrant.name}: {entrant.description}" + (f", UCX {entrant.ucx}" if entrant.ucx else "")
        for entrant in field.ours + field.peers
    ]
    notes = [*facts, *entrants, *incidents(results)]
    parts = [
        "# Benchmark results",
        score(sections, field, results),
        "\n".join(f"- {n}" for n in notes),
        LEGEND,
    ]
    for section in sections:
        parts += [f"## {section.title}", section_table(section, field, results)]
    return "\n\n".join(parts) + "\n"

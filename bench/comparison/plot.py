"""Log-log SVG plots, by size or by PEs a node: a line through the medians, in a band of all rounds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from . import units
from .plan import SPREAD_LABELS, Section
from .probe import Probe
from .results import FLOOR, Field, Results, Summary

WIDTH, HEIGHT = 760, 440
LEFT, RIGHT, TOP, BOTTOM = 78, 728, 72, 388
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, GRID = "#333333", "#e4e4e4"

TITLES = {"put": "put + quiet", "get": "get", "put_stream": "stream of non-blocking puts"}


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str
    points: dict[int, Summary]  # by their place on the horizontal axis


@dataclass(frozen=True)
class Axis:
    """The horizontal one."""

    title: str
    place: Callable[[Probe], int | None]
    label: Callable[[int], str]
    step: int  # from one labelled point to the next


BY_SIZE = Axis("size of one transfer", lambda probe: probe.size, units.size, 2)
BY_PES_A_NODE = Axis("PEs a node", lambda probe: probe.layout.pes // probe.layout.nodes, str, 1)


@dataclass(frozen=True)
class _Scale:
    """Maps values to pixels, logarithmically."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        fraction = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + fraction * (self.end - self.start), 1)


def _text(x: float, y: float, text: str, attributes: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>'


def _stroke(curve: Curve) -> str:
    dashes = ' stroke-dasharray="5 4"' if curve.name == FLOOR else ""
    return f'fill="none" stroke="{curve.colour}" stroke-width="2" stroke-linejoin="round"{dashes}'


def _draw(curve: Curve, x: _Scale, y: _Scale) -> Iterator[str]:
    points = sorted(curve.points.items())
    band = [f"{x(s)},{y(v.high)}" for s, v in points] + [f"{x(s)},{y(v.low)}" for s, v in reversed(points)]
    line = [f"{x(size)},{y(summary.median)}" for size, summary in points]
    yield f'<polygon points="{" ".join(band)}" fill="{curve.colour}" opacity="0.13"/>'
    yield f'<polyline points="{" ".join(line)}" {_stroke(curve)}/>'


def _legend(curves: Sequence[Curve]) -> Iterator[str]:
    left = LEFT
    for curve in curves:
        yield f'<path d="M{left} {TOP - 20}h24" {_stroke(curve)}/>'
        yield _text(left + 30, TOP - 16, curve.name, 'text-anchor="start"')
        left += 54 + 7 * len(curve.name)


def chart(title: str, curves: Sequence[Curve], axis: Axis, label: Callable[[float], str]) -> str:
    """The curves must cover two places or more."""
    places = sorted({place for curve in curves for place in curve.points})
    summaries = [summary for curve in curves for summary in curve.points.values()]
    lowest = math.floor(math.log10(min(summary.low for summary in summaries)))
    highest = math.floor(math.log10(max(summary.high for summary in summaries))) + 1
    x = _Scale(places[0], places[-1], LEFT, RIGHT)
    y = _Scale(10.0**lowest, 10.0**highest, BOTTOM, TOP)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" '
        f'font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="12" fill="{INK}" role="img">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(LEFT, 28, title, 'font-size="15" font-weight="bold"'),
        _text((LEFT + RIGHT) / 2, HEIGHT - 12, axis.title),
        *_legend(curves),
    ]
    for value in (10.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{LEFT} {y(value)}H{RIGHT}" stroke="{GRID}"/>')
        parts.append(_text(LEFT - 8, y(value) + 4, label(value), 'text-anchor="end"'))
    for place in places[:: -axis.step]:
        parts.append(f'<path d="M{x(place)} {TOP}V{BOTTOM}" stroke="{GRID}"/>')
        parts.append(_text(x(place), BOTTOM + 18, axis.label(place)))
    for curve in curves:
        parts += _draw(curve, x, y)
    return "\n".join([*parts, "</svg>\n"])


def _time_label(nanoseconds: float) -> str:
    number, unit = units.duration(nanoseconds).split()
    return f"{float(number):g} {unit}"


def _count_label(count: float) -> str:
    return f"{count:,g}"


def _rate_label(gigabytes: float) -> str:
    return f"{gigabytes:g} GB/s" if gigabytes >= 1 else f"{gigabytes * 1000:g} MB/s"


def _as_bandwidth(curve: Curve) -> Curve:
    """Bytes per nanosecond are GB/s."""
    points = {size: Summary(size / t.median, size / t.high, size / t.low) for size, t in curve.points.items()}
    return Curve(curve.name, curve.colour, points)


def _curves(
    section: Section, measurement: str, axis: Axis, field: Field, results: Results
) -> Iterator[Curve]:
    probes = {axis.place(row.probe): row.probe for row in section.rows if row.probe.name == measurement}
    for index, name in enumerate(field.names):
        summaries = {place: results.summary((probe, name)) for place, probe in probes.items()}
        # A logarithmic scale has no room for zero.
        points = {place: each for place, each in summaries.items() if place and each and each.low > 0}
        if len(points) > 1:
            yield Curve(name, INK if name == FLOOR else COLOURS[index % len(COLOURS)], points)


def _size_plots(section: Section, field: Field, results: Results) -> Iterator[tuple[str, str]]:
    where = section.title.removesuffix(", by size").lower().replace("tcp", "TCP")
    for measurement, what in TITLES.items():
        curves = list(_curves(section, measurement, BY_SIZE, field, results))
        if not curves:
            continue
        stem = f"{section.name.removesuffix('-sizes')}-{measurement.replace('_', '-')}"
        if measurement != "put_stream":  # its transfers overlap, so their time is not a latency
            yield f"{stem}-latency.svg", chart(f"Latency of {what}: {where}", curves, BY_SIZE, _time_label)
        rates = [_as_bandwidth(curve) for curve in curves]
        yield f"{stem}-bandwidth.svg", chart(f"Bandwidth of {what}: {where}", rates, BY_SIZE, _rate_label)


def _spread_plots(section: Section, field: Field, results: Results) -> Iterator[tuple[str, str]]:
    for measurement, what in SPREAD_LABELS.items():
        if curves := list(_curves(section, measurement, BY_PES_A_NODE, field, results)):
            label = _time_label if measurement == "spread_add" else _count_label
            svg = chart(f"Adds to all PEs of two nodes: {what}", curves, BY_PES_A_NODE, label)
            yield f"{section.name}-{measurement.replace('_', '-')}.svg", svg


def plots(section: Section, field: Field, results: Results) -> Iterator[tuple[str, str]]:
    """The file name and the content of each plot of a section. Most sections have none."""
    return (_size_plots if section.sweep else _spread_plots)(section, field, results)

"""Statistics, verdicts and the table, on made-up samples."""

import unittest
from xml.etree import ElementTree

from comparison import plan, plot, table, units
from comparison.goals import AtLeast, AtMost, BeatOtherBuilds, BeatPeers, Goal, NearFloor, Under
from comparison.plan import Row, Section
from comparison.probe import KIB, Layout, Probe
from comparison.results import Entrant, Field, Results, Summary

GET = Probe("latency", "g", Layout())
FIELD = Field(
    ours=(Entrant("ours", ucx="1.13"), Entrant("rebuilt", ucx="1.22")),
    peers=(Entrant("old", ucx="1.13"), Entrant("new", ucx="1.22")),
)


def results_of(**samples: list[float]) -> Results:
    results = Results()
    for name, values in samples.items():
        results.samples[GET, name] = dict(enumerate(values))
    return results


def met(goal: Goal, results: Results) -> bool | None:
    return table.verdicts(Row("g", GET, (goal,)), FIELD, results)[0].met


class Statistics(unittest.TestCase):
    def test_summary(self) -> None:
        self.assertEqual(results_of(ours=[9, 30, 10]).summary((GET, "ours")), Summary(10, 9, 30))
        self.assertAlmostEqual(Summary(10, 9, 13).spread, 0.2)
        self.assertIsNone(Results().summary((GET, "ours")))

    def test_ratio_pairs_samples_of_the_same_round(self) -> None:
        results = results_of(ours=[1, 5, 2, 1000], old=[10, 50, 100])
        self.assertEqual(results.ratio((GET, "old"), (GET, "ours")), 10)

    def test_units(self) -> None:
        times = [units.duration(ns) for ns in (0.7, 28, 999.7, 12.6e6)]
        self.assertEqual(times, ["0.700 ns", "28.0 ns", "1.00 µs", "12.6 ms"])
        self.assertEqual([units.size(n) for n in (8, 1536, 1 << 26)], ["8 B", "1.50 KiB", "64 MiB"])


class Verdicts(unittest.TestCase):
    def test_the_best_peer_counts(self) -> None:
        results = results_of(ours=[2], old=[100], new=[20])
        self.assertIs(met(BeatPeers(10), results), True)
        self.assertIs(met(BeatPeers(11), results), False)

    def test_floor(self) -> None:
        results = results_of(ours=[12], floor=[10])
        self.assertIs(met(NearFloor(1.3), results), True)
        self.assertIs(met(NearFloor(1.15), results), False)

    def test_a_memory_bound_holds_in_every_round(self) -> None:
        self.assertIs(met(Under(10 * KIB), results_of(ours=[1, 1, 9])), True)
        self.assertIs(met(Under(10 * KIB), results_of(ours=[1, 1, 11])), False)

    def test_another_build_is_a_baseline_and_a_peer_is_not(self) -> None:
        results = results_of(ours=[2], rebuilt=[8], old=[1])
        self.assertIs(met(BeatOtherBuilds(4), results), True)
        self.assertIs(met(BeatOtherBuilds(5), results), False)
        self.assertIsNone(met(BeatOtherBuilds(1), results_of(ours=[2], old=[8])))

    def test_counts(self) -> None:
        results = results_of(ours=[4, 5, 9])
        self.assertEqual([met(AtLeast(count), results) for count in (5, 6)], [True, False])
        self.assertEqual([met(AtMost(count), results) for count in (9, 8)], [True, False])
        self.assertEqual([units.quantity(n, "count") for n in (3, 9.25, 1180)], ["3", "9.25", "1,180"])

    def test_no_peer_is_no_win(self) -> None:
        self.assertIsNone(met(BeatPeers(1), results_of(ours=[1])))

    def test_our_failure_is_a_miss(self) -> None:
        results = results_of(ours=[1], old=[100])
        results.failures[GET, "ours"] = "timed out"
        self.assertIs(met(BeatPeers(1), results), False)


class Report(unittest.TestCase):
    def test_table(self) -> None:
        results = results_of(ours=[1, 2, 3], old=[30, 60, 90])
        results.failures[GET, "new"] = "timed out"
        section = Section("s", "S", (Row("`g`", GET, (BeatPeers(40),)),))
        self.assertEqual(
            table.section_table(section, FIELD, results).splitlines(),
            [
                "| Measurement | ours | old | new | Best peer / ours | Target | Result |",
                "| --- | --: | --: | --: | --: | --- | --- |",
                "| `g` | 2.00 ns ±50% | 60.0 ns ±50% | failed | 30.0x | 40x faster | **missed** |",
            ],
        )

    def test_counts_are_plotted_by_pes_a_node_without_zeros(self) -> None:
        [section] = plan.select(["pes-a-node"], ["connections"])
        results = Results()
        for index, row in enumerate(section.rows):
            results.samples[row.probe, "ours"][0] = index
        [(name, svg)] = plot.plots(section, FIELD, results)
        self.assertEqual(name, "pes-a-node-connections.svg")
        texts = [text.text for text in ElementTree.fromstring(svg).findall("{*}text")]
        self.assertIn("PEs a node", texts)
        self.assertEqual(texts[-3:], ["32", "16", "4"])

    def test_plots_have_a_line_for_each_entrant_with_data(self) -> None:
        [section] = plan.select(["one-node-sizes"], ["put"])
        results = Results()
        for index, row in enumerate(section.rows):
            results.samples[row.probe, "ours"][0] = results.samples[row.probe, "floor"][0] = 2.0**index
        plots = dict(plot.plots(section, FIELD, results))
        self.assertEqual(list(plots), ["one-node-put-latency.svg", "one-node-put-bandwidth.svg"])
        for svg in plots.values():
            lines = ElementTree.fromstring(svg).findall("{*}polyline")
            self.assertEqual([len(line.attrib["points"].split()) for line in lines], [len(section.rows)] * 2)

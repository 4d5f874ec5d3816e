"""What is kept when a job goes wrong, with scripted jobs in place of real ones."""

import unittest
from collections.abc import Sequence

from comparison.probe import START_TO_EXIT, Layout, Probe
from comparison.process import Outcome
from comparison.results import Results
from comparison.rounds import collect

A, B, C = (Probe("latency", name, Layout()) for name in "abc")


class Collect(unittest.TestCase):
    def setUp(self) -> None:
        self.results = Results()
        self.launched: list[str] = []

    def play(self, probes: Sequence[Probe], *jobs: tuple[int | None, str], number: int = 0) -> None:
        script = iter(jobs)

        def launch(measurements: Sequence[str]) -> Outcome:
            self.launched.append(" ".join(measurements))
            status, stdout = next(script)
            return Outcome(status, stdout, "", 1.0)

        collect("peer", probes, launch, number, self.results)

    def test_a_hang_loses_one_row_and_is_not_repeated(self) -> None:
        self.play([A, B, C], (None, "a warning\na 8 1.5 ns\n"), (0, "c 8 3.0 ns\ndone 2\n"))
        self.play([A, B, C], (0, "a 8 2.5 ns\nc 8 4.0 ns\ndone 2\n"), number=1)
        self.assertEqual(self.launched, ["a b c", "c", "a c"])
        self.assertEqual(self.results.failures, {(B, "peer"): "timed out"})
        self.assertEqual(self.results.samples, {(A, "peer"): {0: 1.5, 1: 2.5}, (C, "peer"): {0: 3.0, 1: 4.0}})

    def test_a_library_that_cannot_start_is_given_up(self) -> None:
        self.play([A, B, C], (1, ""), (1, ""))
        self.assertEqual(len(self.results.failures), 3)

    def test_a_wrong_result_voids_earlier_rounds(self) -> None:
        self.play([A], (0, "a 8 1.0 ns\ndone 2\n"))
        self.play([A], (1, "a 8 wrong\ndone 2\n"), number=1)
        self.assertIsNone(self.results.summary((A, "peer")))
        self.assertEqual(self.results.failures, {(A, "peer"): "gave a wrong result"})

    def test_a_crash_at_exit_keeps_results_but_not_the_duration(self) -> None:
        memory, start = (Probe("footprint", name, Layout()) for name in ("idle_memory", START_TO_EXIT))
        self.play([memory, start], (139, "idle_memory 0 900.0 KiB\ndone 2\n"))
        self.assertEqual(self.results.samples, {(memory, "peer"): {0: 900.0}})
        self.assertEqual(list(self.results.failures), [(start, "peer")])
        self.assertEqual(self.results.unclean_exits, {("peer", "footprint", "exited with status 139")})

    def test_a_job_of_the_wrong_size_does_not_count(self) -> None:
        self.play([A], (0, "a 8 1.0 ns\ndone 4\n"))
        self.assertEqual(self.results.failures, {(A, "peer"): "ran with 4 PEs"})

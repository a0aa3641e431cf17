"""mpiexec --summary."""

import re

from scenes import play
from support import SANITIZED, Case

MIB = 1 << 20
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30, "us": 1e-6, "ms": 1e-3, "s": 1}


def rows(ranks: int, *words: str | int, transport: str = "auto") -> dict[str, list[float]]:
    """The figures of each row, in bytes and seconds."""
    result = play(ranks, *words, flags=("--summary", "-genv", "TERN_TRANSPORT", transport))
    assert result.returncode == 0 and result.stderr.count("tern: summary") == 1, result.stderr
    return {line[:28].strip(): [float(number) * UNITS.get(unit, 1)
                                for number, unit in re.findall(r"([\d.]+) ?([A-Za-z]*)", line[28:])]
            for line in result.stderr.splitlines()}


class Summary(Case):
    def test_calls_bytes_and_peaks(self) -> None:
        table = rows(3, "workload")
        self.assertEqual([table[name][0] for name in ("MPI_Send", "MPI_Recv", "MPI_Barrier")], [1024, 1024, 3])
        messages, least, _, _, most, busiest = table["point to point"]
        self.assertEqual((messages, least, most, busiest), (1024, 0, 8 * MIB, 1))
        reserved, peak, last = table["windows"]
        self.assertGreaterEqual(reserved, 3 * 16 * MIB)
        self.assertTrue(last < 3 * 8 * MIB <= peak <= reserved)
        self.assertTrue(table["queues"][2] < MIB < table["queues"][1])

    def test_the_rank_that_keeps_others_waiting_spends_least_in_the_call(self) -> None:
        table = rows(3, "sleeps", 1)
        self.assertEqual((table["MPI_Barrier"][2], table["outside MPI"][-1]), (2, 2))

    def test_growth_agrees_with_the_kernels(self) -> None:
        if SANITIZED:
            self.skipTest("the sanitizers' shadow memory grows too")
        plain = rows(2, "keep_window", 0)
        for table in rows(2, "keep_window", 1), rows(2, "keep_window", 0, transport="net"):
            ours, kernels = (table[row][-1] - plain[row][-1] for row in ("Tern", "whole processes (Pss)"))
            # A process's share of the libraries' pages changes with whatever else runs.
            self.assertAlmostEqual(ours, kernels, delta=max(kernels / 10, MIB))

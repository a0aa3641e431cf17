"""The heap's policies, seen from a program that fragments its memory."""

import os
import subprocess
import sys
import unittest

MPIEXEC, PROGRAM = sys.argv.pop(1), sys.argv.pop(1)
NEEDED_MIB = 48 * 8


def fragment(ranks=1, **variables):
    run = subprocess.run([MPIEXEC, "--timeout", "100", "-n", str(ranks), PROGRAM], env=os.environ | variables,
                         capture_output=True, text=True, check=True)
    peak, *from_heap = max(tuple(map(int, line.split())) for line in run.stdout.splitlines())
    return peak, from_heap


class Heap(unittest.TestCase):
    def test_the_default_uses_the_heap_and_gives_holes_back(self):
        for ranks in (1, 2):
            peak, from_heap = fragment(ranks)
            self.assertEqual(from_heap, [1, 1])
            self.assertLess(peak, NEEDED_MIB + 128)

    def test_keep_gives_nothing_back(self):
        peak, from_heap = fragment(TERN_HEAP="keep")
        self.assertEqual(from_heap, [1, 1])
        self.assertGreater(peak, 1.8 * NEEDED_MIB)

    def test_the_user_wins(self):
        for variables in ({"TERN_HEAP": "system"}, {"MALLOC_MMAP_THRESHOLD_": "200000", "TERN_HEAP": "keep"},
                          {"GLIBC_TUNABLES": "glibc.malloc.trim_threshold=1000000"}):
            self.assertEqual(fragment(**variables)[1], [0, 0], variables)


unittest.main()

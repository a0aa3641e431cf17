"""The example of docs/fault-tolerance.md."""

import re
import unittest

from support import PREFIX, mpiexec, pretend

PROGRAM = PREFIX / "examples/resilient_heat"


class ResilientHeat(unittest.TestCase):
    def expect_recovery(self, options, victims, resumption):
        job = mpiexec("--with-ft", "ulfm", *options, PROGRAM, *victims)
        self.assertEqual(job.returncode, 0, job.stderr)
        self.assertEqual(sorted(re.findall(r"lost rank (\d+)", job.stderr)), victims)
        self.assertRegex(job.stdout, rf"^starting at step 0\n{resumption}\n\d ranks, 1000 steps: .*: correct\n$")

    def test_lost_ranks_are_replaced_from_their_neighbours(self):
        self.expect_recovery(["-n", 5, *pretend("a:2,b:3")], ["0", "3"], "going back to step 400")

    def test_two_lost_neighbours_make_it_start_again(self):
        self.expect_recovery(["-n", 3], ["1", "2"], "starting at step 0")

    def test_a_victim_must_be_a_rank(self):
        job = mpiexec("--with-ft", "ulfm", "-n", 3, PROGRAM, 3)
        self.assertEqual(job.returncode, 1)
        self.assertIn("usage: resilient_heat", job.stderr)

"""The simulator's bytes between nodes are those that the kernel counts for a real job."""

import unittest

from support import MPIEXEC, PREFIX, Case, pretend, run

WITH_LOOPBACK = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"'
ISOLATED = "unshare", "--map-root-user", "--net", "sh", "-c", WITH_LOOPBACK, "-"
CALLS = {"bcast": 2 << 20, "allreduce": 1 << 20, "allgather": 256 << 10, "reduce_scatter_block": 256 << 10}


class Kernel(Case):
    def compare(self, layout, *flags):
        if run(*ISOLATED, "true").returncode != 0:
            raise unittest.SkipTest("cannot make a network namespace")
        words = [word for call in CALLS.items() for word in call]
        job = run(*ISOLATED, MPIEXEC, *pretend("a:4,b:4,c:4"), *flags, PREFIX / "tests/on_loopback", *words)
        for (call, size), counted in zip(CALLS.items(), self.succeeds(job).split(), strict=True):
            table = self.succeeds(run(PREFIX / "tests/simulate", call, 3, 4, layout, size))
            # The kernel counts headers too.
            self.assertAlmostEqual(int(counted) / int(table.split()[-1]), 1.02, delta=0.02, msg=call)

    def test_by_block(self):
        self.compare("block")

    def test_round_robin(self):
        self.compare("round-robin", "-n", 12, "--map-by", "node")

"""Every replay of a racy program equals its record. REPLAY_SEEDS=N tries N programs in each setting."""

import os

from support import PREFIX, Case, mpiexec, pretend

RACER = PREFIX / "tests/replay_racer"
SEEDS = int(os.environ.get("REPLAY_SEEDS", 2))
HOSTS = pretend("a:2,b:1")


class Replays(Case):
    def race(self, seed, ranks, *flags):
        return sorted(self.succeeds(mpiexec(*flags, "-n", ranks, RACER, seed)).splitlines())

    def check(self, first_seed, ranks, recording=(), replaying=()):
        for seed in range(first_seed, first_seed + SEEDS):
            with self.subTest(seed=seed):
                record = self.scratch / str(seed)
                recorded = self.race(seed, ranks, "--record", record, *recording)
                self.assertEqual(len(recorded), ranks)
                self.assertEqual(self.race(seed, ranks, "--replay", record, *replaying), recorded)

    def test_runs_differ_without_a_replay(self):
        self.assertNotEqual(self.race(1, 3), self.race(1, 3))

    def test_on_three_ranks(self):
        self.check(1000, 3)

    def test_on_five_ranks(self):
        self.check(2000, 5)

    def test_under_check(self):
        self.check(3000, 3, replaying=["--check"])

    def test_recorded_on_several_hosts(self):
        self.check(4000, 3, recording=HOSTS)

    def test_replayed_on_several_hosts(self):
        self.check(5000, 3, replaying=HOSTS)

"""The deadlock report, --summary, --check, records and traces of jobs that lose ranks."""

import os
import shutil

from jobs import NETWORK, SEEDS, Scenes
from support import TERN, pretend, run


class Tools(Scenes):
    program = "tools"

    def test_only_a_true_deadlock_of_the_survivors_is_reported(self) -> None:
        slow, earlier, *stuck = self.play_together((5, "slow", 0, NETWORK), (3, "deadlock_first", 0, NETWORK),
                                                   (5, "deadlock", 0, NETWORK), (37, "deadlock", 0, ()))
        self.survive_quietly(slow, 3)
        if os.environ.get("SANITIZE") == "thread":
            return  # the sanitizer's own thread leaves doubt
        self.assertIn("can ever go on; rank 0 was lost\n  rank 1 waits in MPI_Recv for rank 2", earlier.stderr)
        for result in stuck:
            self.assertEqual(result.returncode, 1)
            self.assertIn("tern: deadlock: no rank can ever go on; ranks 0, 2 were lost\n", result.stderr)
            self.assertRegex(result.stderr, r'ranks 3-\d+: MPIX_Comm_agree on "survivors"')

    def test_the_summary_is_of_the_survivors(self) -> None:
        said = self.survive(self.play(5, "recover", flags=("--summary",)), 4)
        self.assertTrue(said.startswith("tern: summary of 4 ranks, without the lost rank 0\n"), said)
        self.assertRegex(said, r"MPIX_Comm_agree +8 ")

    def test_failed_work_is_no_finding(self) -> None:
        for flags in (), ("--check",):
            self.survive_quietly(self.play(5, "recover", flags=flags), 4)
        for seed in range(SEEDS):
            self.survive_quietly(self.play(5, "random", seed, ("--check",)), 2)

    def test_a_replay_is_left_to_timing_after_a_death(self) -> None:
        self.survive_quietly(self.play(3, "recover", flags=("--record", "run")), 2)
        said = self.survive(self.play(3, "recover", flags=("--replay", "run")), 2)
        self.assertRegex(said, r"\A(.*so timing decides from now on\n){2}\Z")

    def test_a_trace_has_the_dead_ranks_too(self) -> None:
        for seed in range(SEEDS):
            for scene, survivors in ("recover", 4), ("random", 2):
                self.survive_quietly(self.play(5, scene, seed, ("--trace", "run", *pretend("a:2,b:2,c:1"))), survivors)
                self.succeeds(run(TERN, "report", self.scratch / "run"))
                events = self.succeeds(run("otf2-print", "-L", 0, self.scratch / "run/traces.otf2"))
                self.assertIn("MPIX_Comm_shrink", events)
                shutil.rmtree(self.scratch / "run")

    def test_a_death_in_finalize_holds_up_no_tool(self) -> None:
        for seed in range(SEEDS):
            result = self.play(5, "finalize", seed, ("--summary", "--trace", f"run{seed}", *pretend("a:2,b:2,c:1")))
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertGreaterEqual(result.stdout.count("survived"), 4)

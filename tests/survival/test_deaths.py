"""Gives each test of the suite DISABLED_Death a job of its own, and checks how jobs end around a death."""

import re
import unittest

from support import PREFIX, Case, Result, Word, mpiexec, pretend, run

PROGRAMS = [path for abi in ("standard", "mpich", "openmpi") if (path := PREFIX / f"tests/survival_{abi}").exists()]
OVER_NETWORK = ("-genv", "TERN_TRANSPORT", "net")


def deaths() -> list[str]:
    listing = run(PROGRAMS[0], "--gtest_list_tests", "--gtest_filter=DISABLED_Death.*").stdout
    return re.findall(r"(?m)^  (\w+)", listing)


class Deaths(Case):
    def survive(self, program: Word, names: str, ranks: int, victim: int, *flags: Word) -> None:
        chosen = [name for name in deaths() if re.search(names, name)]
        self.assertTrue(chosen)
        for name in chosen:
            with self.subTest(name):
                job = mpiexec("--with-ft", "ulfm", *flags, "-n", ranks, program, "--gtest_also_run_disabled_tests",
                              f"--gtest_filter=DISABLED_Death.{name}", variables={"VICTIM": str(victim)})
                # A survivor that crashes would be one more loss, and would not change the status.
                self.assertRegex(job.stderr, r"\A(mpiexec: lost .*SIGKILL.*\n)+\Z")
                self.assertEqual(job.returncode, 0)

    def test_of_the_first_rank(self) -> None:
        self.survive(PROGRAMS[0], "", 3, 0)

    def test_of_a_later_rank(self) -> None:
        self.survive(PROGRAMS[0], "^(?!.*(Child|Port))", 5, 3)

    def test_over_the_network(self) -> None:
        self.survive(PROGRAMS[0], "EndsEvery(Collective|Transfer)|AmongSurvivors|MatchedMessage", 3, 2, *OVER_NETWORK)

    def test_on_several_hosts(self) -> None:
        self.survive(PROGRAMS[0], "EndsEveryConstructor", 5, 1, *pretend("a:2,b:2,c:1"))

    def test_in_the_other_abis(self) -> None:
        for program in PROGRAMS[1:]:
            self.survive(program, "Wildcard|WaitForAll|Acknowledged", 3, 2)

    def test_are_no_mistakes_of_the_program(self) -> None:
        self.survive(PROGRAMS[0], "EndsEveryTransfer|Threads", 3, 1, "--check")


class Endings(Case):
    def job(self, point: str, *flags: Word) -> Result:
        return mpiexec(*flags, "-n", 3, PREFIX / "tests/survival_ending", point)

    def test_survivors_finalise(self) -> None:
        for point in "before", "exit", "revoked", "callback", "inside", "after", "session", "session_end":
            with self.subTest(point):
                job = self.job(point, "--with-ft", "ulfm")
                self.assertRegex(job.stderr, r"\Ampiexec: lost rank 2, .*\n\Z")
                self.assertEqual((job.returncode, job.stdout), (0, "survived\n" * 2))

    def test_a_handler_may_revoke(self) -> None:
        job = self.job("handler", "-disable-auto-cleanup")
        self.assertEqual((job.returncode, sorted(job.stdout.split())), (0, ["handled", "survived", "survived"]))

    def test_a_fatal_handler_ends_the_job(self) -> None:
        job = self.job("fatal", "--with-ft", "ulfm")
        self.assertIn("tern: rank 0: MPI_Barrier: world rank 2 has died", job.stderr)
        self.assertNotEqual(job.returncode, 0)
        self.assertEqual(job.stdout, "")

    def test_a_death_ends_a_job_that_does_not_tolerate_it(self) -> None:
        job = self.job("handler")
        self.fails(job, 128 + 9, "rank 2")
        self.assertEqual(job.stdout, "")


if __name__ == "__main__":
    unittest.main()

"""tern ps, tern info and the state at the time limit."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from scenes import PATIENT, TERN, TWO_MACHINES, play, scene
from support import Case, run, started

WAITING = (r"ranks 1-2: MPI_Recv, called from receive \(patient.c:\d+\)\n(.*called from.*\n)+"
           r" +receiving from rank 0, tag 4")


class Ps(Case):
    """These run where they can see no other job."""

    def in_own_namespaces(self) -> bool:
        """If not, runs this test again in some."""
        if os.getpid() == 1:
            return True
        isolate = "unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"
        if run(*isolate, "true").returncode != 0:
            self.skipTest("namespaces cannot be made")
        result = run(*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-B", "-m",
                     "unittest", self.id(), cwd=Path(__file__).parent)
        self.assertEqual(result.returncode, 0, result.stderr)
        return False

    def listing_with(self, words: str) -> str:
        self.eventually(lambda: words in run(TERN, "ps").stdout)
        return self.succeeds(run(TERN, "ps"))

    def test_a_job_is_listed_once_and_goes_on(self) -> None:
        if not self.in_own_namespaces():
            return
        self.assertEqual(self.succeeds(run(TERN, "ps")), "no job is running\n")
        for flags in (), TWO_MACHINES:
            with started(*scene(3, "reads", 0, "a\nb", flags=flags)) as job:
                process, = job.numbers(1)
                self.assertRegex(self.listing_with("ranks 1-2: MPI_Recv"),
                                 rf"\Ajob \w{{8}}: 3 ranks of .*reads 0 a\?b\n(  on .*\n)+"
                                 rf"  rank 0: asleep.*\n  {WAITING}.*\n\Z")
                os.kill(process, signal.SIGSTOP)
                self.listing_with("rank 1: stopped by a signal")
                os.kill(process, signal.SIGCONT)
                job.input.close()
                self.assertEqual((job.errors.read(), job.status()), ("", 0))

    def test_a_job_without_our_launcher(self) -> None:
        if not self.in_own_namespaces():
            return
        with subprocess.Popen([PATIENT, "ring"], env=os.environ | {"TERN_DEADLOCK": "ignore"}) as alone:
            try:
                self.assertIn(f"job of process {alone.pid}: 1 rank on this machine", self.listing_with("MPI_Recv"))
            finally:
                alone.kill()


class TimeLimit(Case):
    def test_the_state_is_shown(self) -> None:
        result = play(3, "sleeps", 50, flags=("--timeout", 6, *TWO_MACHINES))
        self.assertRegex(result.stderr, r"limit of 6 s\n  ranks 0-1: MPI_Barrier on .*\n(.*called from.*\n)+"
                                        r"  rank 2: asleep.*\n\Z")
        self.assertEqual(result.returncode, 124)


class Info(Case):
    def test_info(self) -> None:
        text = self.succeeds(run(TERN, "info", variables={"TERN_CHECK": "perhaps"}))
        for words in "Tern MPI", "lib/libmpi_abi.so.1", "provider ", "TERN_DEADLOCK=end\n", "wrong: TERN_CHECK":
            self.assertIn(words, text)

    def test_a_subcommand_is_needed(self) -> None:
        self.assertIn("ps", self.succeeds(run(TERN, "--help")))
        for arguments in (), ("sp",):
            self.assertNotEqual(run(TERN, *arguments).returncode, 0)

"""Jobs that poll, and what `tern ps` and debuggers see of a running job. The ranks are casualty.cpp."""

import re
import shutil
import signal
import time
import unittest

from scenes import CASUALTY, TERN, TWO_MACHINES, UNDER_THREAD_SANITIZER, place
from support import Case, fast_clock, mpiexec, run, started

POLLING = (r"rank 0: polls with MPI_Iprobe, called from poll_in_vain .*\n.*main .*\n +receiving from rank 1, tag 9.*\n"
           r"  rank 1: MPI_Barrier .*\n"
           r"  rank 2: polls with MPI_Test, called from poll_in_vain .*\n.*main .*\n +receiving from rank 0, tag 8.*\n"
           r" +has not received 4 bytes from rank 0, tag 7")


@unittest.skipIf(UNDER_THREAD_SANITIZER, "polls are so slow that they count as work")
class Polling(Case):
    def test_a_job_that_polls_in_vain_is_reported_once_and_goes_on(self) -> None:
        with started("-n", 3, CASUALTY, "poll_in_vain", variables=fast_clock()) as job:
            self.assertRegex(job.errors.readline(), r"possible deadlock: .* 10 s, but rank 0 polls, so the job goes on")
            time.sleep(0.7)
            job.process.terminate()
            rest = job.errors.read()
            self.assertRegex(rest, POLLING)
            self.assertNotIn("deadlock", rest)
            self.assertEqual(job.status(), 128 + signal.SIGTERM)

    def test_ranks_that_work_between_polls_are_left_alone(self) -> None:
        self.succeeds(mpiexec("-n", 1, CASUALTY, "work_and_poll", variables=fast_clock()))

    def test_the_time_limit_shows_what_is_polled_for(self) -> None:
        self.assertRegex(mpiexec("--timeout", 3, *TWO_MACHINES, "-n", 3, CASUALTY, "poll_in_vain").stderr, POLLING)


class Looking(Case):
    def test_processes_polls_and_stacks(self) -> None:
        with started(*TWO_MACHINES, "-n", 3, CASUALTY, "linger") as job:
            processes = job.numbers(3)

            def listing(*flags: str) -> str:
                return self.succeeds(run(TERN, "ps", *flags, job.process.pid))

            self.eventually(lambda: "rank 0: polls with MPI_Iprobe" in listing())
            hosts = re.search(r"\n  on a, ranks 0-1: processes (\d+) (\d+)\n  on b, rank 2: process (\d+)\n", listing())
            self.assertCountEqual(map(int, hosts.groups() if hosts else ()), processes)

            print(file=job.input, flush=True)
            self.eventually(lambda: "rank 0: asleep outside MPI" in listing())
            stacks = listing("--stacks")
            self.assertIn(f"  ranks 1-2:\n      {place('main', 'the last barrier')}\n      MPI_Barrier\n", stacks)
            self.assertIn(f"  rank 0:\n      {place('main', 'the scene')}\n      {place('linger', 'the reading')}\n",
                          stacks)
            job.input.close()
            self.assertEqual((job.errors.read(), job.status()), ("", 0))
        self.fails(run(TERN, "ps", job.process.pid), 1, "there is no process")

    def test_a_debugger_finds_the_ranks_behind_their_wrappers(self) -> None:
        if not shutil.which("gdb"):
            self.skipTest("there is no gdb")
        with started(*TWO_MACHINES, "-n", 3, "sh", "-c", '"$0" linger; true', CASUALTY) as job:
            processes = job.numbers(3)
            run(TERN, "ps", job.process.pid)  # its answer comes after each agent's word of its ranks
            gdb = run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-solib-add off",
                      "-p", job.process.pid, "-ex", "print *MPIR_proctable@MPIR_proctable_size")
            if "ptrace: " in gdb.stderr:
                self.skipTest("processes cannot be traced")
            table = re.findall(r'host_name = \w+ "(\w+)", executable_name = \w+ "(.*?)", pid = (\d+)', gdb.stdout)
            self.assertEqual([entry[:2] for entry in table], [(host, str(CASUALTY)) for host in "aab"])
            self.assertCountEqual([int(entry[2]) for entry in table], processes)

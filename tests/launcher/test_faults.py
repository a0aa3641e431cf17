"""However a job ends, there is one message, the right status, and no process left."""

import os
import signal

from support import ACTOR, Case, mpiexec, pretend, started, state_of

WRAPPER = "sh", "-c", '"$@"; exit', "sh"


class Here(Case):
    place: tuple[str, ...] = ("-n", "3")
    culprit = "rank 2 "

    def test_abort(self) -> None:
        result = mpiexec(*self.place, ACTOR, "abort", 7)
        self.fails(result, 7, r"rank 2\b")
        self.assertEqual(sorted(result.stdout.splitlines()),
                         ["last words", *(f"rank {rank} was here" for rank in range(3))])
        self.assertEqual(mpiexec(*self.place, ACTOR, "abort", 512).returncode, 1)

    def test_death_by_signal(self) -> None:
        self.fails(mpiexec(*self.place, ACTOR, "raise", signal.SIGUSR1.value), 138,
                   self.culprit + "was killed by SIGUSR1")

    def test_skipped_finalize(self) -> None:
        self.fails(mpiexec(*self.place, ACTOR, "exit", 0), 1, self.culprit + ".*MPI_Finalize")
        self.fails(mpiexec(*self.place, *WRAPPER, ACTOR, "exit", 5), 5, self.culprit + ".*status 5.*MPI_Finalize")

    def test_a_wrapper_cannot_hide_a_death(self) -> None:
        self.fails(mpiexec(*self.place, "sh", "-c", '"$0" exit 0; sleep 100', ACTOR), 1,
                   self.culprit + ".*MPI_Finalize")

    def test_skipped_init(self) -> None:
        for status in 0, 4:
            script = f'[ $PMI_RANK = 2 ] && exit {status}; exec "$0" linger'
            self.fails(mpiexec(*self.place, "sh", "-c", script, ACTOR), status or 1, self.culprit + ".*MPI_Init")

    def test_a_status_after_finalize_ends_no_other_rank(self) -> None:
        script = '"$0" return 3 || exit; sleep 0.3; echo done'
        result = mpiexec(*self.place, "sh", "-c", script, ACTOR)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (3, "done\n" * 2, ""))

    def test_programs_that_cannot_start(self) -> None:
        self.fails(mpiexec(*self.place, "no_such_program"), 127, "no_such_program: No such file")
        self.fails(mpiexec(*self.place, self.scratch), 127, "Permission denied")

    def test_time_limit_ends_even_stubborn_ranks_and_their_children(self) -> None:
        result = mpiexec("--timeout", 1, *self.place, "sh", "-c", "trap '' TERM; setsid sleep 100 & echo $!; wait")
        self.assertRegex(result.stderr, "time limit of 1 s")
        self.assertEqual((result.returncode, {state_of(int(line)) for line in result.stdout.split()} - {"X"}),
                         (124, set()))

    def test_ranks_end_with_the_launcher(self) -> None:
        for wrapper in (), WRAPPER:
            for number, status in (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9):
                with self.subTest(number.name, wrapped=bool(wrapper)), started(*self.place, *wrapper, ACTOR,
                                                                               "linger") as job:
                    ranks = job.numbers(3)
                    job.process.send_signal(number)
                    self.assertEqual(job.status(), status)
                    self.all_reach("X", ranks)

    def test_user_signals_are_passed_on(self) -> None:
        script = "trap 'echo 2; kill $!; exit 0' USR1; sleep 100 & echo 1; wait"
        with started(*self.place, "sh", "-c", script) as job:
            job.numbers(3)
            job.process.send_signal(signal.SIGUSR1)
            self.assertEqual((job.numbers(3), job.status()), ([2] * 3, 0))

    def test_suspension(self) -> None:
        with started(*self.place, ACTOR, "linger") as job:
            ranks = job.numbers(3)
            job.process.send_signal(signal.SIGTSTP)
            self.all_reach("T", [job.process.pid, *ranks])
            job.process.send_signal(signal.SIGCONT)
            self.all_reach("S", ranks)


class Elsewhere(Here):
    place = ("--fan-out", "1", *pretend("a:2,b:1"))
    culprit = "rank 2 on b "

    def test_a_lost_agent(self) -> None:
        with started(*self.place, "sh", "-c", "echo $$; [ $PMI_RANK != 2 ] || echo -$PPID; exec sleep 100") as job:
            agent, *ranks = sorted(job.numbers(4))
            os.kill(-agent, signal.SIGKILL)
            self.assertEqual((job.status(), job.errors.read()), (1, "mpiexec: lost host b\n"))
            self.all_reach("X", ranks)

"""What mpiexec does for a job that tolerates failures. The ranks are mostly listener.cpp, which has no MPI."""

import os
import signal

from support import PREFIX, TERN, Case, Result, Word, mpiexec, pretend, run, started, state_of
from test_faults import WRAPPER
from test_slurm import through_srun

LISTENER = PREFIX / "tests/launcher_listener"
SURVIVOR = PREFIX / "tests/launcher_survivor"
TOLERANT = "--with-ft", "ulfm"
KILLED = r"which was killed by SIGKILL .*"


class LossCase(Case):
    def survives(self, result: Result, lines: list[str], *losses: str, status: int = 0) -> None:
        """Each loss is a pattern for what follows "mpiexec: lost"."""
        said = sorted(line for line in result.stderr.splitlines() if line != "Killed")  # a wrapper's word
        self.assertRegex("\n".join(said), r"\A" + "\n".join(f"mpiexec: lost {loss}" for loss in losses) + r"\Z")
        self.assertEqual((result.returncode, sorted(result.stdout.splitlines())), (status, sorted(lines)))


class Here(LossCase):
    place: tuple[str, ...] = ("-n", "3")
    last = "rank 2"

    def launch(self, steps: str, *wrapper: Word) -> Result:
        return mpiexec(*TOLERANT, *self.place, *wrapper, LISTENER, *steps.split())

    def test_survivors_hear_of_every_kind_of_death(self) -> None:
        for death, line in (("init 2:raise=9", KILLED), ("init 2:fork 2:raise=9", KILLED),
                            ("init 2:exit=0", "which exited with status 0 without calling MPI_Finalize"),
                            ("2:raise=9 init", KILLED), ("2:exit=0 init", "which exited without calling MPI_Init"),
                            ("2:exit=4 init", "which exited with status 4 before any call of MPI_Init")):
            with self.subTest(death):
                self.survives(self.launch(f"{death} fence hear=1 finalize"), ["lost 2"] * 2, f"{self.last}, {line}")

    def test_all_see_one_order(self) -> None:
        result = mpiexec(*TOLERANT, *self.place, "-n", 15, LISTENER, "init", "fence",
                         *(f"{rank}:raise=9" for rank in range(0, 15, 2)), "hear=8", "finalize")
        first = result.stdout.partition("\n")[0]
        self.survives(result, [first] * 7, *[r"rank \d+.*"] * 8)
        self.assertEqual(sorted(map(int, first.split()[1:])), list(range(0, 15, 2)))

    def test_the_status_is_the_survivors(self) -> None:
        self.survives(self.launch("init 2:raise=9 hear=1 finalize 0:exit=3"), ["lost 2"] * 2, ".*", status=3)
        result = self.launch("init raise=9")
        self.assertEqual((result.returncode, result.stderr.splitlines()[3:]), (137, ["mpiexec: no rank has survived"]))

    def test_an_abort_is_no_loss(self) -> None:
        result = self.launch("init fence 2:abort=7 hear=1")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (7, "", "aborted\n"))

    def test_programs_without_mpi_are_not_lost(self) -> None:
        self.prints(self.launch("print=done"), ["done"] * 3)

    def test_a_rank_that_died_at_a_fence_does_not_stand_for_another(self) -> None:
        mark = self.scratch / "mark"
        steps = f"init 1:pid 0:hear=1 0:sleep=100 0:touch={mark} fence 2:remove={mark} finalize".split()
        with started(*TOLERANT, *self.place, LISTENER, *steps) as job:
            waiting = job.numbers(1)
            self.all_reach("S", waiting)
            os.kill(waiting[0], signal.SIGKILL)
            self.assertEqual((job.status(), job.errors.read().count("lost"), mark.exists()), (0, 1, False))

    def test_a_wrapper_neither_hides_a_death_nor_outlasts_the_job(self) -> None:
        lingering = "sh", "-c", '"$@" || exec sleep 100', "sh"
        self.survives(self.launch("init 2:fork 2:raise=9 hear=1 finalize", *lingering), ["lost 2"] * 2,
                      f"{self.last}, which ended without calling MPI_Finalize")
        self.survives(self.launch("init 2:exit=5 hear=1 finalize", *WRAPPER), ["lost 2"] * 2, ".* status 5 .*")

    def test_a_rank_dies_with_its_wrapper(self) -> None:
        with started(*TOLERANT, *self.place, *WRAPPER, LISTENER, *"init 2:pid 2:parent hear=1 finalize".split()) as job:
            rank, wrapper = job.numbers(2)
            os.kill(wrapper, signal.SIGKILL)
            self.assertEqual((job.output.read(), job.status(), state_of(rank)), ("lost 2\n" * 2, 0, "X"))

    def test_a_rank_that_is_written_off_cannot_join(self) -> None:
        late = "sh", "-c", '[ $PMI_RANK != 2 ] || { "$1" sleep=100 init print=joined & exit 3; }; exec "$@"', "sh"
        self.survives(self.launch("init hear=1 sleep=300 finalize", *late), ["lost 2"] * 2, ".* status 3 .*")

    def test_a_release_waits_for_all_that_are_active(self) -> None:
        mark = self.scratch / "mark"
        for last_step in "release", "finalize", "raise=9":
            with self.subTest(last_step):
                steps = (f"init fence 2:raise=9 1:sleep=100 1:touch={mark} 1:{last_step} 0:release 0:remove={mark} "
                         "finalize 0:init 0:release finalize")
                self.survives(self.launch(steps), [], *[".*"] * (2 if last_step == "raise=9" else 1))

    def test_spawned_processes_get_the_whole_log(self) -> None:
        result = mpiexec(*TOLERANT, *self.place, LISTENER, "init", "2:raise=9", "hear=1", "supervisor",
                         "0:spawn=2 - init 1:raise=9 supervisor hear=2 finalize", "hear=2", "finalize")
        name = min(result.stdout.split("\n"), key=lambda line: not line.isdigit())
        self.assertNotEqual(name, "0")
        self.survives(result, [name] * 3 + ["lost 2 1*"] * 2 + ["lost 2* 1"] + ["lost 2"] * 2, self.last + ".*",
                      "spawned rank 1.*")

    def test_surveys_show_lost_ranks(self) -> None:
        with started(*TOLERANT, *self.place, LISTENER, *"init 2:raise=9 hear=1 sleep=100000".split()) as job:
            self.assertEqual([job.output.readline() for _ in range(2)], ["lost 2\n"] * 2)
            listing = self.succeeds(run(TERN, "ps", job.process.pid))
        self.assertRegex(listing, r"ranks 0-1: process(es)?( \d+){2}\n")
        self.assertRegex(listing, r"  rank 2: lost\n\Z")


class Elsewhere(Here):
    place = ("--fan-out", "1", *pretend("a:2,b:1"))
    last = "rank 2 on b"


class Hosts(LossCase):
    def place(self) -> tuple[Word, ...]:
        return "-disable-auto-cleanup", "--fan-out", 1, *pretend("a:2,b:3,c:1")

    def launch(self, *steps: str) -> Result:
        return mpiexec(*self.place(), LISTENER, *steps)

    def test_any_host_may_go(self) -> None:
        for signal_number in signal.SIGKILL, signal.SIGTERM:
            self.survives(self.launch("init", "fence", f"0:kill-agent={signal_number.value}", "hear=2", "fence",
                                      "release", "finalize"), ["lost 0 1"] * 4, "host a, and with it ranks 0-1")

    def test_a_host_goes_before_the_others_have_met(self) -> None:
        self.survives(self.launch("init", "5:kill-agent=9", "fence", "hear=1", "finalize"), ["lost 5"] * 5,
                      "host c, and with it rank 5")

    def test_nothing_runs_on_a_host_that_is_said_to_be_lost(self) -> None:
        steps = "init 5:fork 5:children 5:pid 5:agent hear=1 sleep=100000".split()
        with started(*self.place(), *WRAPPER, LISTENER, *steps) as job:
            *processes, agent = job.numbers(3)
            os.kill(agent, signal.SIGKILL)
            self.assertEqual((job.output.readline(), [*map(state_of, processes)]), ("lost 5\n", ["X"] * 2))

    def test_a_spawned_job_outlives_the_host_of_its_spawner(self) -> None:
        result = self.launch("init", "fence", "5:spawn=2 a,b init hear=2 finalize", "5:spawn=1 - init sleep=100000",
                             "5:kill-agent=9", "hear=2", "0:spawn=1 c init hear=2 finalize", "finalize")
        self.survives(result, ["lost 5 0*"] * 5 + ["lost 5* 0*"] * 3, "host c, and with it rank 5 and 1 spawned rank")


class InAStep(Hosts):
    def place(self) -> tuple[Word, ...]:
        return *TOLERANT, "--quiet", *through_srun(self.scratch), "-host", "a:2,b:3,c:1"

    def test_a_job_that_could_not_be_spawned_is_no_survivor(self) -> None:
        result = self.launch("init", "5:spawn=2 a,down init", "fence", "raise=9")
        self.assertRegex(result.stdout, "cannot start on host.* down")
        self.assertEqual((result.returncode, result.stderr.count("lost rank")), (137, 6))

    def test_the_scheduler_has_a_say(self) -> None:
        self.fails(mpiexec(*TOLERANT, *through_srun(self.scratch), "-host", "a,b", "true"), 0, "Slurm .* --no-kill")


class WithMpi(LossCase):
    place = *TOLERANT, *pretend("a:2,b:2,c:1")

    def test_survivors_start_without_rank_0(self) -> None:
        early = "sh", "-c", '[ $PMI_RANK != 0 ] || kill -KILL $$; exec "$@"', "sh"
        result = mpiexec(*self.place, "--trace", self.scratch, *early, SURVIVOR, 1)
        self.assertEqual((result.returncode, result.stdout.count("4 ranks, sum 6\n")), (0, 1))
        self.assertIn("only 4 of 5 ranks have a log", result.stderr)

    def test_a_crash_is_reported_and_the_tools_do_without_the_rank(self) -> None:
        with started(*self.place, "-l", "--summary", "--trace", self.scratch, SURVIVOR, 1, "b") as job:
            processes = dict(job.output.readline().split() for _ in range(5))
            os.kill(int(processes["[2]"]), signal.SIGABRT)
            self.assertEqual((job.output.read(), job.status()), ("[0] 4 ranks, sum 6\n[0] 5 ranks, sum 10\n", 0))
            errors = job.errors.read()
        self.assertRegex(errors, r"(?s)lost rank 2 on b, which was killed by SIGABRT.*tern: rank 2 crashed")
        self.assertIn("summary of 4 ranks, without the lost rank 2\n", errors)
        self.assertTrue(list(self.scratch.glob("*.otf2")))


class Options(LossCase):
    def test_spellings(self) -> None:
        for flags, tolerates in {"--with-ft=MPI": True, "--with-ft no": False, "--mca mpi_ft_enable true": True,
                                 "--mca mpi_ft_enable 1 --with-ft 0": False, "": False}.items():
            with self.subTest(flags):
                name = self.succeeds(mpiexec(*flags.split(), LISTENER, "init", "supervisor", "finalize"))
                self.assertEqual(int(name) != 0, tolerates)
        self.fails(mpiexec("--with-ft", "lam", LISTENER), 1, '--with-ft does not know "lam", only ulfm')

    def test_a_rank_that_does_not_read_holds_nobody_up(self) -> None:
        """Each loss is sent by itself, and a socket takes a few hundred such lines."""
        with started(*TOLERANT, "-n", 2, LISTENER, "init", "0:pid", "0:raise=19", "1:spawn=400 - raise=9", "hear=400",
                     "finalize") as job:
            stopped = job.numbers(1)
            first = job.output.readline()
            self.all_reach("T", stopped)
            os.kill(stopped[0], signal.SIGCONT)
            self.assertEqual((job.output.readline(), len(first.split()), job.status()), (first, 401, 0))

"""Jobs that can never go on are ended and explained, and no others."""

import os
import shutil
import signal
import time

from scenes import MULTIPLE, PATIENT, TWO_MACHINES, line_with, play, play_together, scene, with_threads
from support import PREFIX, Case, Result, mpiexec, run, started

PLACE = ("ring (patient.c:" + str(line_with("the ring's receive")) + ")\n"
         f"          called from main (patient.c:{line_with('.play()')})")
RING = f"""\
tern: deadlock: no rank can ever go on
  rank 0 waits in MPI_Recv for rank 1
  rank 1 waits in MPI_Recv for rank 2
  rank 2 waits in MPI_Recv for rank 0

  ranks 0-1: MPI_Recv, called from {PLACE}
      receiving from rank+1, tag 7, on MPI_COMM_WORLD
  rank 2: MPI_Recv, called from {PLACE}
      receiving from rank 0, tag 7, on MPI_COMM_WORLD
"""


class Reports(Case):
    def says(self, result: Result, *pieces: str) -> None:
        for piece in "tern: deadlock", *pieces:
            self.assertIn(piece, result.stderr)
        self.assertEqual(result.returncode, 1)

    @with_threads
    def test_a_ring_on_one_machine_and_on_two_and_in_each_abi(self) -> None:
        patients = [("-n", 3, each, "ring") for each in PREFIX.glob("tests/patient_*")]
        for result in play_together(scene(3, "ring", flags=TWO_MACHINES), *patients):
            self.assertEqual((result.returncode, result.stderr), (1, RING))

    def test_without_our_launcher(self) -> None:
        self.says(run(PATIENT, "ring"), "rank 0 waits in MPI_Recv for rank 0")
        if shutil.which("mpiexec.hydra"):
            result = run("mpiexec.hydra", "-iface", "lo", "-hosts", "127.0.0.1", "-n", 3, PATIENT, "ring")
            self.assertIn(RING, result.stderr)

    def test_a_long_cycle_is_cut_short(self) -> None:
        self.says(play(40, "ring"), "through 33 more ranks", "rank 39 waits in MPI_Recv for rank 0", "ranks 0-38: ")

    @with_threads
    def test_kinds_of_waiting(self) -> None:
        sends, tag, barrier, waits, *locks = play_together(
            scene(2, "large_sends"), scene(5, "wrong_tag"), scene(8, "missing_from_barrier", 3), scene(4, "waits"),
            scene(3, "crossed_locks"), scene(3, "crossed_locks", flags=TWO_MACHINES))
        self.says(sends, "rank 1 waits in MPI_Send for rank 0", "sending 1048576 bytes to rank 1, tag 3")
        self.says(tag, "waits in MPI_Finalize for rank 4", "ranks 0-3: MPI_Finalize",
                  'receiving from rank 4 (0 in the job), tag 9, on "halo?[0m"',
                  "has not received 4 bytes from rank 4 (0 in the job), tag 8")
        self.says(barrier, "waits in MPI_Barrier for rank 3", "ranks 0-2, 4-7: MPI_Barrier on MPI_COMM_WORLD")
        self.says(waits, "rank 1 waits in MPI_Waitany for rank 2", "rank 2 waits in MPI_Probe for rank 0",
                  "from rank 1, tag 1, on MPI_COMM_WORLD\n  rank 1:", "from any rank, any tag",
                  "rank 3: MPI_Wait for MPI_Ibarrier")
        for result in locks:
            self.says(result, "rank 2 waits in MPI_Win_lock for rank 0", 'for a shared lock on rank 0 in "table"',
                      "holding an exclusive lock on rank 2")

    def test_collectives_that_differ(self) -> None:
        calls, no_root, two_roots = play_together(
            scene(2, "other_calls"), scene(2, "other_roots", 1), scene(2, "other_roots", 0))
        self.says(calls, "rank 0 waits in MPI_Barrier for rank 1", "rank 1 waits in MPI_Allreduce for rank 0")
        self.says(no_root, "rank 0 waits in MPI_Scatterv (root 1)", "rank 1 waits in MPI_Scatterv (root 0)")
        self.assertIn("rank 0 called MPI_Scatterv (root 0), but rank 1 called MPI_Scatterv (root 1)", two_roots.stderr)

    @with_threads
    def test_threads_that_cannot_help(self) -> None:
        idle, both = play_together(scene(2, "ring_with_idle_thread"), scene(2, "ring_in_two_threads", flags=MULTIPLE))
        self.says(idle)
        self.says(both, "tag 7", "tag 8")

    @with_threads
    def test_doubt_and_the_setting_let_the_job_go_on(self) -> None:
        for flags, words in ((("-genv", "TERN_DEADLOCK", "report"), "tern: deadlock"),
                             (MULTIPLE, "tern: possible deadlock: .* another thread")):
            with self.subTest(words), started(*scene(2, "ring_with_idle_thread", flags=flags)) as job:
                self.assertRegex(job.errors.readline(), words)
                time.sleep(1)
                job.process.terminate()
                self.assertNotIn("deadlock", job.errors.read())
                self.assertEqual(job.status(), 128 + signal.SIGTERM)

    def test_a_bad_setting_is_refused(self) -> None:
        self.assertIn("end|report|ignore", mpiexec(*scene(1, "sleeps"), variables={"TERN_DEADLOCK": "no"}).stderr)


class NoFalseAlarm(Case):
    def test_ranks_and_threads_that_take_their_time(self) -> None:
        for result in play_together(scene(3, "sleeps", 3), scene(3, "sleeps", 3, flags=TWO_MACHINES),
                                    scene(2, "computes", 3), scene(3, "slow_token", 2),
                                    scene(3, "slow_token", 2, flags=TWO_MACHINES),
                                    scene(2, "sleeping_thread", 3), scene(2, "sleeping_thread", 3, flags=MULTIPLE),
                                    scene(1, "working_thread", 3), scene(1, "polling_thread", 3),
                                    scene(1, "timed_thread", 3)):
            self.succeeds(result)

    def test_timers_get_to_fire(self) -> None:
        for result in play_together(scene(1, "alarm_clock", 3), scene(1, "posix_timer", 3)):
            self.assertNotIn("deadlock", result.stderr)
            self.assertEqual(result.returncode, 42)

    def test_flow_control_gives_way(self) -> None:
        for result in play_together(*(scene(2, "send_behind_backlog", flags=flags)
                                      for flags in ((), MULTIPLE, ("-genv", "TERN_DEADLOCK", "ignore")))):
            self.succeeds(result)

    def test_ranks_that_read_input_or_are_stopped(self) -> None:
        with (started(*scene(3, "reads")) as reading, started(*scene(3, "stopped_receiver")) as local,
              started(*scene(3, "stopped_receiver", flags=("-genv", "TERN_TRANSPORT", "net"))) as remote):
            stopped = local.numbers(1) + remote.numbers(1)
            time.sleep(3)
            for process in stopped:
                os.kill(process, signal.SIGCONT)
            reading.input.close()
            for job in reading, local, remote:
                self.assertEqual((job.errors.read(), job.status()), ("", 0))

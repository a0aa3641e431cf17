"""Only evidence makes a peer count as gone. Under the fast clock, each pause here seems to last 40 s or more."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator

from support import PREFIX, SANITIZED, Case, Job, Result, fast_clock, mpiexec, preloaded, started

SCENES = PREFIX / "tests/network_scenes"

os.environ |= {"TERN_TRANSPORT": "net", "FI_PROVIDER": "tcp,ofi_rxm" if "address" in os.environ["SANITIZE"] else "tcp"}


class OneJob(Case):
    def plays(self, scene: str, variables: dict[str, str] | None = None) -> None:
        self.succeeds(mpiexec("-n", 2, SCENES, scene, variables=variables))

    def test_a_rank_may_be_stopped_for_any_time(self) -> None:
        for scene, errors in {"stopped_before_first_message": "",
                              "stopped_while_sender_ends": "tern: warning: 100 messages were never received.*\n",
                              "stopped_in_large_message": "tern: warning: a message .* never received.*\n"}.items():
            with self.subTest(scene), started("-n", 2, SCENES, scene, variables=fast_clock()) as job:
                rank = job.numbers(1)
                self.all_reach("T", rank)
                time.sleep(1.2)
                os.kill(rank[0], signal.SIGCONT)
                self.assertEqual(job.status(), 0)
                self.assertRegex(job.errors.read(), rf"\A{errors}\Z")

    def test_a_sender_can_end_while_its_receiver_computes(self) -> None:
        self.fails(mpiexec("-n", 2, SCENES, "receiver_outwaits_sender"), 0, "100 messages were never received")

    def test_a_rank_between_sessions_is_not_gone(self) -> None:
        self.plays("long_pause_between_sessions", fast_clock())

    def test_no_thread_outlives_finalize(self) -> None:
        if SANITIZED:
            self.skipTest("a sanitizer may have a thread of its own")
        self.plays("last_thread_ends")

    def test_no_socket_lands_on_a_closed_stream(self) -> None:
        self.plays("streams_closed_early")
        self.plays("streams_closed_late")


class TwoJobs(Case):
    @contextlib.contextmanager
    def server(self, variables: dict[str, str] | None = None, scene: str = "server") -> Iterator[Job]:
        with started(SCENES, scene, variables=variables) as job:
            self.port = {"PORT": job.output.readline().strip()}
            self.process = job.numbers(1)[0]
            yield job

    def client(self, variables: dict[str, str] | None = None, scene: str = "client") -> Result:
        return mpiexec(SCENES, scene, variables=self.port | (variables or {}))

    def test_a_client_waits_for_a_stopped_server(self) -> None:
        with self.server() as server:
            os.kill(self.process, signal.SIGSTOP)
            with started(SCENES, "client", variables=self.port | fast_clock()) as client:
                time.sleep(1.5)
                os.kill(self.process, signal.SIGCONT)
                print("serve", file=server.input, flush=True)
                self.assertEqual((client.status(), client.errors.read()), (0, ""))

    def test_a_client_learns_that_the_server_has_ended(self) -> None:
        with self.server():
            os.kill(self.process, signal.SIGKILL)
            self.succeeds(self.client(scene="late_client"))

    def test_a_client_learns_that_the_server_has_left_mpi(self) -> None:
        with self.server(scene="retired_server"):
            self.succeeds(self.client(scene="late_client"))

    def test_a_send_to_a_dead_client_ends_the_job(self) -> None:
        with self.server() as server:
            print("accept", file=server.input, flush=True)
            self.fails(self.client(scene="dying_client"), 137, "SIGKILL")
            print("send", file=server.input, flush=True)
            self.assertEqual(server.status(), 1)
            self.assertRegex(server.errors.read(), "cannot reach rank 0 of job .* it has ended")

    def test_jobs_with_one_id_do_not_meet(self) -> None:
        with self.server(preloaded("same_job_id")):
            self.assertIn("both drawn the id 5a5a5a5a", self.client(preloaded("same_job_id")).stderr)

    def test_a_server_refuses_a_second_client_with_one_id(self) -> None:
        with self.server() as server:
            print("serve\nserve", file=server.input, flush=True)
            self.succeeds(self.client(preloaded("same_job_id")))
            self.assertIn("another job that drew the id 5a5a5a5a", self.client(preloaded("same_job_id")).stderr)
            self.succeeds(self.client())

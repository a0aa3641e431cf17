"""mpiexec --check."""

from scenes import TWO_MACHINES, UNDER_THREAD_SANITIZER, line_with, play, play_together, scene
from support import Case, Result

CHECK = ("--check",)


class Check(Case):
    def finds(self, result: Result, status: int, *patterns: str) -> None:
        """Each pattern is one finding, and there are no others."""
        for pattern in patterns:
            self.assertRegex(result.stderr, f"tern: check: {pattern}")
        self.assertEqual((result.stderr.count("tern: "), result.returncode), (len(patterns), status), result.stderr)

    def test_sound_programs_pass(self) -> None:
        for ranks, flags in (1, ()), (2, ()), (3, TWO_MACHINES):
            self.succeeds(play(ranks, "sound", flags=CHECK + flags))

    def test_nothing_is_checked_unasked(self) -> None:
        for name in "exchange", "wrong_type", "overlap", "modification", "leaks":
            self.succeeds(play(2, name))

    def test_collectives_out_of_order_are_errors_only_here(self) -> None:
        breaches = {("unjoined_bcast", 0): "rank 0 called MPI_Bcast",
                    ("unjoined_bcast", 1): "never joined the MPI_Bcast",
                    ("pending_bcast", 0): "rank 1 called MPI_Ibcast",
                    ("pending_bcast", 1): "1 request was never completed",
                    ("skipped_exchange", 0): "rank 0 called MPI_Alltoallv",
                    ("empty_bcast", 0): "rank 1 called MPI_Bcast (0 bytes",
                    ("crossed_starts", 0): "rank 0 called MPI_Barrier, but rank 1 called MPI_Iallreduce"}
        for words, finding in breaches.items():
            with self.subTest(words):
                plain, checked = play_together(scene(2, *words), scene(2, *words, flags=CHECK))
                self.assertRegex(plain.stderr, r"\A(tern: warning: .* never (received|completed).*\n)*\Z")
                self.assertEqual(plain.returncode, 0)
                self.assertIn(finding, checked.stderr)
                self.assertNotEqual(checked.returncode, 0)

    def test_signatures(self) -> None:
        site = rf"rank 0: MPI_Sendrecv, called from transfer \(patient.c:{line_with('MPI_Sendrecv(')}\)"
        self.finds(play(1, "wrong_type", flags=CHECK), 1, f"error: {site}: .*as MPI_INT, but is received as MPI_DOUBLE")
        self.finds(play(2, "wrong_mixture", flags=CHECK), 1, "error: rank 0.*another mixture", "error: rank 1")
        self.finds(play(1, "received_as_bytes", flags=CHECK), 0, "note: .*received as MPI_BYTE")

    def test_buffers(self) -> None:
        first, second = line_with("&values[0], 4"), line_with("&values[3]")
        self.finds(play(1, "overlap", flags=CHECK), 1, f"error: .*:{second}.*overlaps.*\n  MPI_Irecv.*:{first}.*tag 0")
        self.finds(play(1, "modification", flags=CHECK), 1, "error: rank 0: MPI_Isend.*modified.*sending 32 bytes")

    def test_leftovers(self) -> None:
        self.finds(play(5, "leaks", flags=CHECK), 0,
                   "note: ranks 0-4: 1 communicator was never freed", "note: ranks 0-4: 2 datatypes were never freed")
        self.finds(play(2, "lost", flags=CHECK), 1, "error: rank 0: a request was never completed.*MPI_Isend.*tag 5",
                   "error: rank 1: a message of 8 bytes was never received: from rank 0, tag 5")
        self.finds(play(2, "lost_with_communicator", flags=CHECK), 1, "error: rank 1: .*never received.*communicator #")

    def test_sends_that_need_buffering_are_found_once_and_never_hang_the_job(self) -> None:
        *stalled, polled = play_together(scene(3, "exchange", flags=CHECK),
                                         scene(3, "exchange", flags=CHECK + TWO_MACHINES),
                                         scene(2, "polled_exchange", flags=CHECK))
        if UNDER_THREAD_SANITIZER:  # its own thread starts with the network's, and leaves doubt
            self.finds(stalled.pop(), 0, "note: the job may need sends to be buffered")
        for result in stalled:
            self.finds(result, 1, "error: the job goes on only if sends are buffered\n  rank 0 waits in MPI_Send")
        self.succeeds(polled)

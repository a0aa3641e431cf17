"""What Tern says of the scenes of offender.c, with --check and without."""

import os
import unittest
from pathlib import Path

from scenes import TWO_MACHINES, with_threads
from support import PREFIX, Case, Result, Word, mpiexec, run

OFFENDER = PREFIX / "tests/offender"
CHECK = ("--check",)
ALLOCATED = "-genv", "ALLOCATED", "1"
MODIFIED = "the buffer was modified"


def offend(ranks: int, *words: Word, flags: tuple[Word, ...] = CHECK) -> Result:
    return mpiexec(*flags, "-n", ranks, OFFENDER, *words)


class Misuse(Case):
    def finds(self, ranks: int, scene: str, faults: dict[str, str], flags: tuple[Word, ...] = ()) -> None:
        """The sound variant has no finding, and each other one has just its own."""
        self.succeeds(offend(ranks, scene, "sound", flags=CHECK + flags))
        for variant, pattern in faults.items():
            with self.subTest(scene=scene, variant=variant, flags=flags):
                result = offend(ranks, scene, variant, flags=CHECK + flags)
                self.assertEqual(result.returncode, 1, result.stderr)
                first, *findings = result.stderr.split("tern: check: error: ")
                self.assertEqual((first, len(findings)), ("", 1), result.stderr)
                self.assertRegex(findings[0], pattern)

    def test_types_of_collectives(self) -> None:
        faults = {call: rf"rank 2: MPI_{call}, .*\(offender.c:\d+\): .*has MPI_INT, but this call has MPI_FLOAT"
                  for call in ("Bcast", "Allreduce", "Scatter", "Alltoall", "Iscan", "Neighbor_allgather")}
        faults["Gatherv"] = "rank 0: MPI_Gatherv.*rank 2 of MPI_COMM_WORLD has MPI_FLOAT"
        self.finds(3, "collective_types", faults)
        self.finds(3, "collective_types", {"Bcast": faults["Bcast"]}, TWO_MACHINES)

    def test_buffers_of_collectives(self) -> None:
        self.finds(1, "collective_buffers", {"modified": f"MPI_Iallreduce.*{MODIFIED}",
                                             "overlap": "MPI_Scan.*overlaps.*\n  MPI_Iallreduce",
                                             "restarted": f"MPI_Bcast_init.*{MODIFIED}"})

    def test_accesses_under_locks(self) -> None:
        faults = {"types": "MPI_Put.*the origin is MPI_INT, but the target is MPI_FLOAT",
                  "put_modified": f"MPI_Put.*{MODIFIED}",
                  "get_modified": f"MPI_Get.*{MODIFIED}",
                  "request_modified": f"MPI_Rput.*{MODIFIED}",
                  "overlap": "MPI_Fetch_and_op.*overlaps.*\n  MPI_Get",
                  "conflict": "MPI_Get.*conflicts in bytes 4 to 7 of rank 0's part of \"cells\".*\n  MPI_Put"}
        self.finds(3, "locks", faults)
        self.finds(3, "locks", {name: faults[name] for name in ("put_modified", "conflict")}, ALLOCATED)
        self.finds(3, "locks", {"get_modified": faults["get_modified"]}, ("-genv", "TERN_TRANSPORT", "net"))

    def test_epochs_of_active_targets(self) -> None:
        faults = {"conflict": r"rank 0: .*bytes 4 to 7 .*\n  rank 1: MPI_Put, called from put .*\n  rank 2: MPI_Put",
                  "NOPUT": "rank 0: .*MPI_MODE_NOPUT is false.*\n  rank .: MPI_"}
        self.finds(3, "exposure", faults | {"NOCHECK": "rank 0: MPI_Win_post.*rank 1 gives MPI_MODE_NOCHECK"})
        self.finds(3, "fences", {"conflict": faults["conflict"]}, TWO_MACHINES)
        self.finds(3, "fences", faults | {"NOPRECEDE": "rank 1: MPI_Win_fence.*MPI_MODE_NOPRECEDE is false",
                                          "NOSTORE": "rank 1: MPI_Win_fence.*MPI_MODE_NOSTORE is false",
                                          "NOSUCCEED": "rank 1: .*MPI_MODE_NOSUCCEED .*rank 0 does not give it"})

    def test_files(self) -> None:
        self.finds(1, "files", {"types": "MPI_File_iwrite.*holds MPI_FLOAT, but the view's etype is MPI_INT",
                                "modified": f"MPI_File_iwrite.*{MODIFIED}",
                                "overlap": "MPI_File_read_at.*overlaps.*\n  MPI_File_iwrite",
                                "split": f"MPI_File_write_all_begin.*{MODIFIED}"},
                   ("-genv", "FILE", self.write("data", "")))

    def test_a_wildcard_race_gets_one_note(self) -> None:
        self.succeeds(offend(3, "wildcards", "sound"))
        result = offend(3, "wildcards")
        self.assertRegex(result.stderr, r"\Atern: check: note: rank 0: MPI_Recv.*could have matched rank [12].*\n\Z")
        self.assertEqual(result.returncode, 0)

    def test_mismatches_name_the_calls_of_the_program(self) -> None:
        self.assertIn("rank 0 called MPI_Win_create, but rank 1 called MPI_Finalize",
                      offend(2, "lone_constructor").stderr)
        self.assertIn("rank 0 called MPI_Win_fence, but rank 1 called MPI_Win_free",
                      offend(2, "fences", "unmatched").stderr)

    @with_threads
    def test_a_fence_does_not_pair_with_a_free(self) -> None:
        self.assertIn("rank 0 waits in MPI_Win_fence for rank 1", offend(2, "fences", "unmatched", flags=()).stderr)

    def test_unreceived_messages_get_one_line(self) -> None:
        message = "8 bytes from rank 0, tag 7, on MPI_COMM_WORLD\n"
        for variant, words in {"one": "a message to rank 1 was never received:",
                               "more": "2 messages were never received, such as one to rank 1:"}.items():
            result = offend(3, "unreceived", variant, flags=())
            self.assertEqual((result.stderr, result.returncode), (f"tern: warning: {words} {message}", 0))

    def test_mistakes_that_a_job_survives_get_one_line(self) -> None:
        for variant, words in {"request": "a request of rank 1 was never completed",
                               "collective": r"to rank 0 was never received: part of the MPI_Reduce .* of rank 1",
                               "stride": "warning: .* bytes, and 3 is less than one MPI_INT",
                               "epoch": "rank 1: warning: MPI_Win_free: no MPI_Win_fence has completed",
                               "assertion": "rank 1: warning: MPI_Win_fence: MPI_MODE_NOPRECEDE is false"}.items():
            with self.subTest(variant):
                self.fails(offend(2, "harmless", variant, flags=()), 0, words)

    @unittest.skipIf(os.environ.get("SANITIZE"), "mpicc does not link the library's sanitizer")
    def test_an_optimised_program_is_shown_with_its_own_lines(self) -> None:
        program = self.write("optimised", "")
        self.succeeds(run(PREFIX / "bin/mpicc", "-g", "-O1", "-w", Path(__file__).with_name("offender.c"),
                          "-o", program))
        self.assertRegex(mpiexec(*CHECK, "-n", 1, program, "collective_buffers", "modified").stderr,
                         r"MPI_Iallreduce, called from collective_buffers \(offender.c:\d+\)")

    def test_addresses(self) -> None:
        faults = {"unmapped": f"MPI_Irecv.*displacement {2**60 + 3} from the buffer, where there is no memory"}
        if "address" not in os.environ.get("SANITIZE", ""):  # which may move local variables off the stack
            faults["dead"] = "MPI_Win_free.*a function that has returned"
        self.finds(1, "addresses", faults)
        self.fails(offend(1, "addresses", "misaligned"), 0, "note: .*MPI_INT at displacement 1 is not aligned")
        self.fails(offend(1, "addresses", "freed"), 0, "note: rank 0: MPI_Irecv.*freed with no wait or test")

    @unittest.skipIf(os.environ.get("SANITIZE"), "this is about a library that is not instrumented")
    def test_the_programs_sanitizer_sees_short_overruns(self) -> None:
        program = self.write("sanitized", "")
        self.succeeds(run(PREFIX / "bin/mpicc", "-g", "-fsanitize=address", Path(__file__).with_name("offender.c"),
                          "-o", program))
        flags = *ALLOCATED, "-genv", "ASAN_OPTIONS", "detect_leaks=0:symbolize=0", "-n", 1, program, "overruns"
        self.succeeds(mpiexec(*flags, "sound"))
        for call, access in {"Send": "READ", "Recv": "WRITE", "Allreduce": "WRITE", "Reduce": "READ",
                             "Get": "WRITE"}.items():
            with self.subTest(call):
                self.assertRegex(mpiexec(*flags, call).stderr, f"heap-buffer-overflow.*\n{access} of size 12")

"""Records that end early, are damaged or do not fit, and replays that depart."""

import re
import shutil

from support import PREFIX, Case, mpiexec, run

SCENES = PREFIX / "tests/replay_scenes"
HEADER_BYTES = 56


class Records(Case):
    def setUp(self):
        super().setUp()
        self.folder = self.scratch / "a {record}"
        self.outcomes = self.folder / "rank-0.outcomes"

    def record(self, *actions, ranks=3):
        return mpiexec("--record", self.folder.name, "-wdir", "/", "-n", ranks, SCENES, *actions, cwd=self.scratch)

    def replay(self, *actions, ranks=3, flags=()):
        return mpiexec("--replay", self.folder.name, *flags, "-wdir", "/", "-n", ranks, SCENES, *actions,
                       cwd=self.scratch)

    def test_a_killed_job_is_replayed_to_its_last_call(self):
        actions = "self", "receive", "time", "poll", "kill"
        recorded, replayed = self.record(*actions), self.replay(*actions)
        self.assertRegex(recorded.stdout, r"\A[12]{40} \d")
        self.assertEqual((replayed.returncode, replayed.stdout), (137, recorded.stdout))
        self.assertNotIn("record", replayed.stderr)

    def test_a_replay_goes_on_beyond_a_killed_job(self):
        self.record("poll", "kill", ranks=1)
        self.fails(self.replay("poll", "first", "second", ranks=1), 0, "rank 0: MPI_Waitany.*the record ends here")

    def test_failed_polls_take_one_word(self):
        self.succeeds(self.record("poll", ranks=1))
        self.assertEqual(self.outcomes.stat().st_size, HEADER_BYTES + 2 * 8)
        self.succeeds(self.replay("poll", ranks=1))

    def test_one_more_look_at_the_clock_is_no_departure(self):
        recorded = self.succeeds(self.record("time", ranks=1)).split()
        first, second = self.succeeds(self.replay("time", "time", ranks=1)).split()
        self.assertEqual([first], recorded)
        self.assertGreaterEqual(float(second), float(first))

    def test_a_departure_names_the_rank_and_the_call(self):
        self.succeeds(self.record("first", "receive"))
        for actions, call, outcome, difference in [
            (["probe"], "MPI_Probe", 1, "this is a probe for tag 0, but the record has a test or wait for any of 2"),
            (["second"], "MPI_Waitany", 1, "the record has request 0 complete, but that is not active"),
            (["first", "receive-other-tag"], "MPI_Recv", 2, "has a message from rank . with tag 0, not tag 3"),
            (["first", "self"], "MPI_Sendrecv", 2, "number 2, but the record has a receive from any source"),
            (["first"], "MPI_Finalize", 2, "this is the end of MPI, but the record has a receive"),
            (["first", "receive", "poll"], "MPI_Test", 42, "but the record has the end of MPI"),
        ]:
            with self.subTest(call):
                result = self.replay(*actions)
                result.stderr = re.sub(r"\Atern: warning: .* never received.*\n", "", result.stderr)
                self.fails(result, 1, rf"tern: rank 0: {call}, called from .*scenes.c:\d+.*: the replay "
                           f"departs from its record at outcome {outcome}: .*{difference}")

    def test_a_replay_that_waits_in_vain_is_ended(self):
        self.succeeds(self.record("receive"))
        result = self.replay("receive", flags=("-genv", "SILENT", "1"))
        self.assertRegex(result.stderr, "(?s)deadlock.*rank 0.*MPI_Recv.*the replay has departed")
        self.assertEqual(result.returncode, 1)

    def test_a_record_is_not_overwritten(self):
        self.succeeds(self.record("receive"))
        before = self.outcomes.read_bytes()
        self.fails(self.record(), 1, "--record needs a new or empty directory, but .* holds rank-")
        self.fails(run(SCENES, variables={"TERN_RECORD": str(self.folder)}), 1, "rank-0.outcomes: File exists")
        self.fails(self.replay(flags=("--record", self.scratch / "other")), 1, "exclude each other")
        self.assertEqual(self.outcomes.read_bytes(), before)

    def test_another_size_is_refused(self):
        self.succeeds(self.record("receive"))
        for ranks in 1, 5:
            self.fails(self.replay("receive", ranks=ranks), 1,
                       f"rank-0.outcomes is from a job of size 3, but this job has size {ranks}")

    def test_damage_is_refused(self):
        self.succeeds(self.record("first", "poll", ranks=1))
        sound = self.outcomes.read_bytes()
        flipped = {sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1:]: f"is damaged at byte {at // 8 * 8}"
                   for at in range(16, len(sound), 7)}
        for content, message in {
            **flipped,
            b"": "is damaged: it has only 0 bytes",
            sound[:-8]: f"is damaged: it has {len(sound) - 8} bytes, but should have {len(sound)}",
            sound[:-8] + bytes(8): "is damaged at byte",
            b"text\n" * 20: "is damaged, or is no record",
            sound[:8] + b"\2" + sound[9:]: "has version 2 of the format, but this Tern reads version 1",
            (self.folder / "rank-0.clock").read_bytes(): "was written under another name",
        }.items():
            with self.subTest(message):
                self.outcomes.write_bytes(content)
                self.fails(self.replay(ranks=1), 1, f"cannot replay: .*rank-0.outcomes {message}")

    def test_missing_and_mixed_files_are_refused(self):
        self.fails(self.replay(ranks=1), 1, "cannot read .*rank-0.outcomes: No such file")
        self.succeeds(self.record("receive"))
        earlier = self.folder.rename(self.scratch / "earlier")
        self.succeeds(self.record("receive"))
        shutil.copy(earlier / "rank-2.outcomes", self.folder)
        self.fails(self.replay("receive"), 1, "rank-2.outcomes are from different runs")

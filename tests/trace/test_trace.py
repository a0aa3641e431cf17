"""Traces as OTF2's own otf2-print reads them, whole, damaged and old."""

import os
import re
import unittest

from common import IS_ROOT, MPIEXEC, PROGRAMS, TERN, Log, Scratch, run, table

PROGRAM = PROGRAMS / "traced"


class Printed(Scratch):
    def events(self):
        printed = run("otf2-print", "--warnings-as-errors", self.trace / "traces.otf2")
        self.assertEqual((printed.returncode, printed.stderr), (0, ""))
        return re.sub(" +", " ", printed.stdout)


class Traces(Printed):
    def record(self, *arguments, ranks=("-n", 3), wrapper=()):
        return run(*MPIEXEC, "--trace", self.trace, *ranks, *wrapper, PROGRAM, *arguments)

    def test_holds_calls_messages_collectives_and_accesses(self):
        self.assertEqual(self.record().stderr, "")
        self.assertEqual(sorted(os.listdir(self.trace)), ["traces", "traces.def", "traces.otf2"])
        events = self.events()
        for pattern in [r'MPI_SEND 1 \d+ Receiver: 2 \(.*<0>\), Communicator: "<reversed>".*Tag: 7, Length: 800',
                        r'MPI_RECV 0 \d+ Sender: 1 .*Tag: 7, Length: 800', r'ENTER 2 \d+ Region: "MPI_Finalize"',
                        r'MPI_COLLECTIVE_END 1 \d+ Operation: BCAST, Communicator: "MPI_COMM_WORLD".*Root: 2',
                        r"RMA_PUT 2 .*Remote: 1 .*Bytes: 40", r"RMA_GET 2 .*Remote: 0 .*Bytes: 48",
                        r"RMA_ATOMIC 2 .*Remote: 0 .*Sent: 56", r"RMA_COLLECTIVE_END 0 .*BARRIER",
                        r'MPI_COLLECTIVE_END 2 \d+ Operation: CREATE_HANDLE, Communicator: "MPI_COMM_WORLD"',
                        r'Region: "MPI_Send".*\n.*"call site".*do_one_of_each.*traced\.c:\d+']:
            self.assertRegex(events, pattern)
        self.assertEqual(len(re.findall("MPI_COLLECTIVE_END.*BARRIER", events)), 3)

    def test_requests_begin_and_end_in_the_calls_of_the_program(self):
        self.assertEqual(self.record("requests").stderr, "")
        calls = []
        for event, rest in re.findall(r"\n(\w+) 1 \d+ ?(.*)", self.events()):
            if event == "ENTER":
                calls.append(re.search(r'"MPI_(\w+)', rest)[1] + ":")
            elif event != "LEAVE":
                calls[-1] += " " + "#".join([event.removeprefix("MPI_"), *re.findall(r"Request: (\d+)", rest)])
        self.assertEqual([call for call in calls if not call.endswith(":")], [
            "Irecv: IRECV_REQUEST#1", "Isend: ISEND#2", "Waitall: IRECV#1 ISEND_COMPLETE#2",
            "Startall: IRECV_REQUEST#3 ISEND#4", "Wait: ISEND_COMPLETE#4", "Wait: IRECV#3",
            "Startall: IRECV_REQUEST#5 ISEND#6", "Wait: ISEND_COMPLETE#6", "Wait: IRECV#5",
            "Irecv: IRECV_REQUEST#7", "Wait: REQUEST_CANCELLED#7",
            "Issend: ISEND#8", "Request_free: ISEND_COMPLETE#8", "Imrecv: IRECV_REQUEST#9", "Wait: IRECV#9",
            "Ibsend: ISEND#10 ISEND_COMPLETE#10", "Recv: RECV",
            "Isendrecv: ISEND#11 IRECV_REQUEST#12", "Wait: ISEND_COMPLETE#11 IRECV#12",
            "Ibcast: NON_BLOCKING_COLLECTIVE_REQUEST#13", "Wait: NON_BLOCKING_COLLECTIVE_COMPLETE#13",
            "Finalize: COLLECTIVE_BEGIN COLLECTIVE_END"])

    def test_times_are_those_of_the_monotonic_clock(self):
        printed = re.findall(r"(\d+) (\d+)", self.record("clock", 10000, ranks=("-n", 1)).stdout)
        traced = re.findall(r'LEAVE 0 (\d+) Region: "MPI_Comm_test_inter"', self.events())
        self.assertEqual((len(printed), len(traced)), (10000, 10000))
        between = sum(int(before) - 1000 <= int(time) <= int(after) + 1000
                      for (before, after), time in zip(printed, traced))
        self.assertGreater(between, 9000)

    def test_drops_no_event_even_when_a_rank_is_killed(self):
        self.assertEqual(self.record("crash", 20000).returncode, 137)
        self.assertEqual(self.events().count("\nMPI_RECV 0 "), 20000)

    def test_never_overwrites(self):
        self.record("many", 1)
        before = self.events()
        refused = self.record("many", 2)
        self.assertEqual((refused.returncode, refused.stdout), (1, ""))
        self.assertIn("new or empty directory", refused.stderr)
        self.assertIn("holds a trace already", run(PROGRAM, "many", 2, TERN_TRACE=str(self.trace)).stderr)
        self.assertEqual(self.events(), before)

    def test_the_variable_leaves_logs_to_convert(self):
        run(PROGRAM, "many", 5, TERN_TRACE=str(self.trace))
        self.assertIn("not traced", run(PROGRAM, "many", 9, TERN_TRACE=str(self.trace)).stderr)
        self.assertEqual(run(TERN, "convert", self.trace).returncode, 0)
        self.assertEqual(self.events().count("\nMPI_SEND "), 5)

    @unittest.skipUnless(IS_ROOT, "mounting needs root")
    def test_a_full_disk_stops_the_trace_and_not_the_job(self):
        job = run("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m full "$0" && "$@"; ls -R "$0"',
                  self.folder, *MPIEXEC, "--trace", self.trace, "-n", 2, PROGRAM, "many", 50000)
        self.assertRegex(job.stdout, r"(?s)done.*\.events")
        self.assertRegex(job.stderr, r"(?s)the trace stops here.*No space left.*logs are kept")

    @unittest.skipUnless(IS_ROOT, "a clock of its own needs root")
    def test_clocks_of_machines_are_aligned(self):
        skew = ["sh", "-c", 'exec unshare --time --monotonic $((PMI_RANK * 1000)) "$@"', "sh"]
        job = self.record("many", 3, ranks=("--launcher", "fork", "-host", "a,b,c"), wrapper=skew)
        self.assertEqual(job.returncode, 0, job.stderr)
        times = [int(time) for time in re.findall(r"\nMPI_SEND \d+ (\d+)", self.events())]
        self.assertEqual(len(times), 9)
        self.assertLess(max(times) - min(times), 100e9)


class DamagedFiles(Printed):
    def setUp(self):
        super().setUp()
        self.logs = [Log(rank, 3) for rank in range(3)]
        for time in range(10):
            self.logs[1].send(time, to=0)
        self.save(self.logs)
        self.log = self.trace / "1.events"

    def assert_refused(self, path, *words):
        result = run(TERN, "report", path)
        self.assertEqual(result.returncode, 1)
        for word in words:
            self.assertIn(str(word), result.stderr)

    def test_a_log_that_is_cut_short_is_named_and_kept(self):
        os.truncate(self.log, len(self.logs[1].bytes) - 5)
        result = run(TERN, "convert", self.trace)
        self.assertEqual(result.returncode, 0)
        self.assertIn(f"{self.log} is cut short", result.stderr)
        self.assertEqual(len(list(self.trace.glob("*.events"))), 3)
        self.assertEqual(self.events().count("\nMPI_SEND "), 9)
        self.assertIn(f"{self.log} is cut short", run(TERN, "report", self.trace).stderr)
        page = (self.trace / "report.html").read_text()
        self.assertRegex(page, "This trace is incomplete.*1.events is cut short")
        self.assertNotIn("<trace>", page)

    def test_an_empty_log_and_a_missing_one_keep_the_others(self):
        os.truncate(self.log, 0)
        (self.trace / "2.events").unlink()
        self.assertRegex(run(TERN, "convert", self.trace).stderr, "1.events is cut short.*\nonly 1 of 3 ranks")
        self.assertTrue((self.trace / "0.events").exists())

    def test_a_damaged_log_is_refused_and_kept(self):
        self.log.write_bytes(self.logs[1].bytes + b"\x77\0")
        self.assert_refused(self.trace, f"{self.log} is damaged")
        self.log.write_bytes(self.logs[1].bytes.replace(b"ternlg02", b"ternlg03"))
        self.assert_refused(self.trace, self.log, "newer Tern")
        self.assertEqual(sorted(os.listdir(self.trace)), ["0.events", "1.events", "2.events"])

    def test_each_damaged_part_of_an_archive_is_named(self):
        self.report()
        for name in "traces/1.evt", "traces.def", "traces.otf2":
            os.truncate(self.trace / name, (self.trace / name).stat().st_size // 3)
            self.assert_refused(self.trace, self.trace / name)
        self.assert_refused(self.folder / "absent" / "traces.otf2", self.folder / "absent")

    def test_the_anchor_file_stands_for_its_directory(self):
        before_conversion = self.report(self.trace / "traces.otf2")
        self.assertEqual(self.report(self.trace / "traces.otf2"), before_conversion)
        self.assertEqual(self.report(self.trace), before_conversion)


class OldFiles(Printed):
    def test_an_archive_opens_whole(self):
        self.unpack_old_files()
        page = self.report(self.folder / "archive")
        self.assertIn("3 ranks, 99 events", page)
        self.assertEqual(table(page, "blame")[0][0], "rank 1")

    def test_the_logs_of_a_killed_job_convert_whole(self):
        self.unpack_old_files()
        self.trace = self.folder / "killed"
        self.assertIn(["MPI_Sendrecv", "60"], [row[:2] for row in table(self.report(), "procedures")])
        events = self.events()
        self.assertEqual([events.count(f"\n{kind} ") for kind in ("ENTER", "LEAVE", "MPI_SEND", "MPI_RECV")],
                         [68, 68, 60, 60])
        self.assertRegex(events, r"MPI_RECV 0 \d+ Sender: 2 .*Tag: 1, Length: 4")

    def test_a_log_that_is_cut_short_is_named(self):
        self.unpack_old_files()
        os.truncate(self.folder / "killed" / "2.events", 1024)
        self.assertIn("2.events is cut short", run(TERN, "convert", self.folder / "killed").stderr)


unittest.main()

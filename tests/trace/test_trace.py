"""Traces as OTF2's own otf2-print reads them, and reports as Chromium shows them."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as xml
from pathlib import Path

BIN, PROGRAM = sys.argv.pop(1), sys.argv.pop(1)
IS_ROOT = os.geteuid() == 0
MPIEXEC = [f"{BIN}/mpiexec", "--timeout", "100"]

# Points at the middle of rank 0's wait and at one cell of the matrix, then zooms in.
VISIT = """<script>
window.requestAnimationFrame = (draw) => draw();
const say = (id) => document.body.append(`[${document.getElementById(id).textContent}]`);
timeline.onpointermove({offsetX: timeline.clientWidth / 2, offsetY: 30}); say("timeline-note");
matrix.onpointermove({offsetX: 50, offsetY: 70}); say("matrix-note");
timeline.ondblclick(); say("timeline-note");
for (let i = 0; i < 10; ++i) timeline.onkeydown({key: "+"});
say("timeline-note");
document.body.append(`[${timeline.getContext("2d").getImageData(300, 30, 1, 1).data}]`);
</script>"""


def run(*command, **variables):
    return subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True, text=True,
                          timeout=200)


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace = self.folder / "a <trace>"


class Traces(Scratch):
    def record(self, *arguments, ranks=("-n", 3), wrapper=()):
        return run(*MPIEXEC, "--trace", self.trace, *ranks, *wrapper, PROGRAM, *arguments)

    def events(self):
        printed = run("otf2-print", "--warnings-as-errors", self.trace / "traces.otf2")
        self.assertEqual((printed.returncode, printed.stderr), (0, ""))
        return re.sub(" +", " ", printed.stdout)

    def test_holds_calls_messages_collectives_and_accesses(self):
        self.assertEqual(self.record().stderr, "")
        self.assertEqual(sorted(os.listdir(self.trace)), ["traces", "traces.def", "traces.otf2"])
        events = self.events()
        for pattern in [r'MPI_SEND 1 \d+ Receiver: 2 \(.*<0>\), Communicator: "<reversed>".*Tag: 7, Length: 800',
                        r'MPI_RECV 0 \d+ Sender: 1 .*Tag: 7, Length: 800', r'ENTER 2 \d+ Region: "MPI_Finalize"',
                        r'MPI_COLLECTIVE_END 1 \d+ Operation: BCAST, Communicator: "MPI_COMM_WORLD".*Root: 2',
                        r"RMA_PUT 2 .*Remote: 1 .*Bytes: 40", r"RMA_GET 2 .*Remote: 0 .*Bytes: 48",
                        r"RMA_ATOMIC 2 .*Remote: 0 .*Sent: 56"]:
            self.assertRegex(events, pattern)
        self.assertEqual(events.count("Operation: BARRIER"), 3)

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
        self.assertEqual(run(f"{BIN}/tern", "convert", self.trace).returncode, 0)
        self.assertEqual(self.events().count("\nMPI_SEND "), 5)

    @unittest.skipUnless(IS_ROOT, "mounting needs root")
    def test_a_full_disk_stops_the_trace_and_not_the_job(self):
        job = run("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m full "$0" && "$@"; ls -R "$0"',
                  self.folder, *MPIEXEC, "--trace", self.trace, "-n", 2, PROGRAM, "many", 20000)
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

    def test_the_report_shows_who_is_late(self):
        self.record()
        page = Path(run(f"{BIN}/tern", "report", self.trace).stdout.strip())
        self.assertNotIn("<trace>", page.read_text())
        page.write_text(page.read_text() + VISIT)
        shown = run("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                    "--disable-background-networking", "--disable-component-update", *["--no-sandbox"][:IS_ROOT],
                    f"--user-data-dir={self.folder}/browser", "--dump-dom", page.as_uri()).stdout
        self.assertRegex(shown, r'(?s)id="blame".*?<td>rank 1<')
        self.assertRegex(shown, r"\[rank 0 at .*: MPI_\w+ for .*\]\[rank 1 to rank 0: 800 B in 1 transfers\]"
                                r"\[[\d.]+ m?s in view\]\[[\d.]+ [µm]s in view\]\[\d+,\d+,\d+,255\]")


class Plots(Scratch):
    HEADER = "tern_bench,label,ranks,benchmark,bytes,unit,median,low_quartile,high_quartile,min,max,iterations\n"
    ROWS = '1,"A ""<b>""",2,latency,8,us,0.2,0.1,0.3,0,1,5\n1,"A ""<b>""",2,latency,16,us,0.4,0.3,0.5,0,1,5\n'
    JSON = ('{"tern_bench": 1, "label": "B", "ranks": 2, "results": [{"benchmark": "barrier", "bytes": 0, '
            '"unit": "us", "median": 0.125, "low_quartile": 0.1, "high_quartile": 0.2}]}')

    def plot(self, *contents):
        paths = [self.folder / str(index) for index in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content.encode())
        result = run(f"{BIN}/tern", "report", "-o", self.folder / "plot.svg", *paths)
        return result.stderr or (self.folder / "plot.svg").read_text()

    def test_both_formats_stand_side_by_side(self):
        texts = set(xml.fromstring(self.plot(self.HEADER + self.ROWS, self.JSON)).itertext())
        self.assertLessEqual({'A "<b>"', "B", "latency, 2 ranks (us)", "barrier, 2 ranks (us)", "0.125"}, texts)

    def test_a_file_saved_on_windows_is_the_same(self):
        clean = self.HEADER + self.ROWS
        self.assertEqual(self.plot("\ufeff" + clean.replace("\n", "\r\n") + ",,\r\n"), self.plot(clean))

    def test_bad_files_are_named(self):
        self.assertIn('median in row 2 is "x"', self.plot(self.HEADER + self.ROWS.replace("0.2,", "x,")))
        self.assertIn("version is 2", self.plot(self.JSON.replace(": 1,", ": 2,")))
        self.assertIn("neither JSON nor", self.plot("hello"))


unittest.main()

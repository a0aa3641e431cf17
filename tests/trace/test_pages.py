"""The pages of `tern report`: a trace's as Chromium shows it, and those of benchmarks."""

import html
import json
import re
import unittest
import xml.etree.ElementTree as xml

from common import HERE, IS_ROOT, TERN, Log, Scratch, run, table_rows


class Timeline(Scratch):
    def test_pointers_wheel_and_keys_work_at_the_width_of_a_phone(self):
        logs = [Log(rank, 3) for rank in range(3)]
        logs[0].receive(0, 600, source=1)
        logs[1].send(599, to=0)
        logs[0].call("Comm_set_name", 700, 800)
        for number in range(37):
            logs[2].call(f"Other_{number}", 800, 800)
        self.save(logs)
        page = self.report() + f"<script>{(HERE / 'visit.js').read_text()}</script>"
        self.assertIn("name=viewport", page)
        # A window cannot be so narrow.
        (self.folder / "phone.html").write_text(
            f'<meta charset=utf-8><iframe width=390 height=800 srcdoc="{html.escape(page)}"></iframe>')
        shown = run("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                    "--disable-background-networking", "--disable-component-update", *["--no-sandbox"][:IS_ROOT],
                    f"--user-data-dir={self.folder}/browser", "--dump-dom", (self.folder / "phone.html").as_uri())
        self.assertEqual(json.loads(html.unescape(re.search('data-seen="([^"]*)"', shown.stdout)[1])), {
            "too wide": False, "colour": "209,73,91,255", "tap": "rank 0 at 400 ms: MPI_Recv for 600 ms",
            "next call": "rank 0 at 750 ms: MPI_Comm_set_name for 100 ms", "down": "rank 1 at 750 ms: outside MPI",
            "plus": "400 ms in view", "zero": "800 ms in view", "wheel takes the page's scrolling": False,
            "trackpad pinch": "724 ms in view", "sideways": "724 ms in view", "reset": "800 ms in view",
            "fingers": "400 ms in view", "matrix": "rank 1 to rank 0: 8 B in 1 transfer", "rows": [16, 40]})


class Benchmarks(Scratch):
    HEADER = "tern_bench,label,ranks,benchmark,bytes,unit,median,low_quartile,high_quartile,min,max,iterations\n"
    ROWS = '1,"A ""<b>""",2,latency,8,us,0.2,0.1,0.3,0,1,5\n1,"A ""<b>""",2,latency,16,us,0.4,0.3,0.5,0,1,5\n'
    JSON = ('{"tern_bench": 1, "label": "B", "ranks": 2, "results": [{"benchmark": "barrier", "bytes": 0, '
            '"unit": "us", "median": 0.125, "low_quartile": 0.1, "high_quartile": 0.2}]}')

    def plot(self, *contents):
        paths = [self.folder / str(index) for index in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content.encode())
        result = run(TERN, "report", "-o", self.folder / "plot.svg", *paths)
        return result.stderr or (self.folder / "plot.svg").read_text()

    def test_both_formats_stand_side_by_side(self):
        texts = set(xml.fromstring(self.plot(self.HEADER + self.ROWS, self.JSON)).itertext())
        self.assertLessEqual({'A "<b>"', "B", "latency, 2 ranks (us)", "barrier, 2 ranks (us)", "0.125"}, texts)

    def test_a_file_saved_on_windows_is_the_same(self):
        clean = self.HEADER + self.ROWS
        self.assertEqual(self.plot("\ufeff" + clean.replace("\n", "\r\n") + ",,\r\n"), self.plot(clean))
        self.assertEqual(self.plot((self.HEADER.upper() + self.ROWS).replace(",", "; ").replace("\n", ";note\n")),
                         self.plot(clean))

    def test_bad_files_are_named(self):
        self.assertIn('median in row 2 is "x"', self.plot(self.HEADER + self.ROWS.replace("0.2,", "x,")))
        self.assertIn("version is 2", self.plot(self.JSON.replace(": 1,", ": 2,")))
        self.assertIn("neither JSON nor", self.plot("hello"))
        for content, words in [(self.JSON[:-9], "cut short"),
                               ("\n" + self.JSON.replace('"B"', "B"), "line 2, column 28"),
                               (self.JSON.replace('"median"', '"mean"'), 'result 1 has no "median"'),
                               (self.JSON.replace("0.125", '"fast"'), '"fast", which is no number'),
                               (self.JSON.replace("0.125", "1e999"), "too large"), ("{}", "not tern-bench's"),
                               ('{"tern_bench": 1, "results": [3]}', "result 1 has no"), ("", "no results"),
                               ("# tern-bench on Tern", "--format json")]:
            self.assertRegex(self.plot(content), f"^tern: {self.folder}/0: [^[]*{words}")

    def test_the_page_has_values_and_ratios(self):
        first, second = self.folder / "first.csv", self.folder / "second.csv"
        first.write_text(self.HEADER + self.ROWS)
        second.write_text(self.HEADER + "1,B,2,latency,16,us,0.6,0.5,0.7,0,1,5\n1,B,2,latency,32,us,1500,1,2,0,1,5\n")
        page = self.report(first, second)
        self.assertEqual(table_rows(page),
                         [["8", "0.200", "–", "–"], ["16", "0.400", "0.600", "1.50×"], ["32", "–", "1500", "–"]])
        self.assertRegex(page, f"B <span class=hint>from {second}<.*\n.*Lower is better. Ratios are to A &#34;&#60;b")

    def test_old_results_open_whole(self):
        self.unpack_old_files()
        rows = table_rows(self.report(self.folder / "results.json", self.folder / "results.csv"))
        self.assertEqual(len(rows), 9)
        self.assertIn(["32", "323", "328", "1.01×"], rows)


unittest.main()

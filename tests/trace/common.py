"""What the tests of traces share. Each takes the folder of the commands, and that of the traced programs."""

import html
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BIN, PROGRAMS = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
HERE = Path(__file__).parent
IS_ROOT = os.geteuid() == 0
MPIEXEC = [BIN / "mpiexec", "--timeout", "100"]
TERN = BIN / "tern"


def run(*command, **variables):
    return subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True, text=True,
                          timeout=200)


def table_rows(page):
    """The text of the cells in the bodies of all tables in a piece of a page."""
    return [[html.unescape(re.sub("<.*?>", "", cell.split(">", 1)[1])).strip()
             for cell in row.split("<td")[1:] if not cell.startswith(" class=bar")]
            for body in re.findall(r"(?s)<tbody>(.*?)</table>", page) for row in body.split("<tr")[1:]]


def table(page, name):
    found = re.search(rf"(?s)<table id={name}>.*?</table>", page)
    return table_rows(found[0]) if found else []


class Log:
    """A rank's event log with chosen times, in milliseconds. Its one communicator is the world."""

    ENTER, LEAVE, SEND, RECEIVE, COLLECTIVE, SITE, CONTEXT, POST, CONCLUDE, CANCEL = 1, 2, 3, 4, 5, 9, 10, 13, 15, 16

    def __init__(self, rank, size):
        self.rank, self.time, self.sites = rank, 0, 0
        self.bytes = struct.pack("=8sIiqii64s", b"ternlg02", 1, size, 0, rank, 0, b"node0")
        self.add(self.CONTEXT, 0, text=struct.pack("=Qiiii", 8, size, 0, 1, 0))

    def add(self, *numbers, text=None):
        for number in numbers if text is None else (*numbers, len(text)):
            while number > 127:
                self.bytes += bytes([number & 127 | 128])
                number >>= 7
            self.bytes += bytes([number])
        self.bytes += text or b""

    def call(self, procedure, begin, end, *events, thread=0):
        self.sites += 1
        self.add(self.SITE, self.sites, 0, text=f"MPI_{procedure}\0".encode())
        self.add(self.ENTER, thread, self.sites, (begin - self.time) * 10**6)
        for kind, *numbers in events:
            self.add(kind, thread, *numbers)
        self.add(self.LEAVE, thread, (end - begin) * 10**6)
        self.time = end

    def send(self, time, to):
        self.call("Send", time, time, (self.SEND, 0, to, 8, 0, 9))

    def receive(self, begin, end, source):
        self.call("Recv", begin, end, (self.POST, 9), self.match(source, 9))

    def match(self, source, request):
        return self.RECEIVE, 0, source, 8, 0, request


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace = self.folder / "a <trace>"

    def save(self, logs):
        self.trace.mkdir()
        for log in logs:
            (self.trace / f"{log.rank}.events").write_bytes(log.bytes + b"\0")

    def report(self, *inputs):
        result = run(TERN, "report", "-o", self.folder / "page.html", *inputs or [self.trace])
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return (self.folder / "page.html").read_text()

    def unpack_old_files(self):
        """Tern 0.1.0 wrote them: traced.c's archive, the logs of "traced crash 20", and results of tern-bench."""
        shutil.unpack_archive(HERE / "written-by-0.1.0.tar.xz", self.folder)

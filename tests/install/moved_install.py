"""One install of the build that BUILD names, moved to a path with a space, for all the tests here."""

import atexit
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = Path(tempfile.mkdtemp()).resolve()
PREFIX = TOP / "moved here"
LIBRARIES = {"standard": "lib/libmpi_abi.so.1", "mpich": "lib/tern/mpich/libmpi.so.12",
             "openmpi": "lib/tern/openmpi/libmpi.so.40"}

atexit.register(shutil.rmtree, TOP)
subprocess.run(["cmake", "--install", os.environ["BUILD"], "--prefix", TOP / "first"], check=True, capture_output=True)
(TOP / "first").rename(PREFIX)

needs_all_abis = unittest.skipUnless(all((PREFIX / each).exists() for each in LIBRARIES.values()), "ABIs are left out")


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(dir=TOP))

    def shell(self, script: str, *arguments: str | Path, prefix: Path = PREFIX) -> str:
        """Runs in the scratch folder, with nothing of Tern in the environment but its place in $P."""
        variables = {"PATH": "/usr/bin:/bin", "HOME": str(self.scratch), "P": str(prefix), "MPIEXEC_TIMEOUT": "60"}
        result = subprocess.run(["bash", "-ec", script, "bash", *arguments], cwd=self.scratch, env=variables, text=True,
                                stdin=subprocess.DEVNULL, capture_output=True, timeout=200)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def runs_on(self, prefix: Path, *programs: str, abi: str = "standard") -> None:
        """By itself, so that no mpiexec can have put it there, and as a job."""
        for program in programs:
            library = self.shell('ldd "$1"', program).partition(f"{Path(LIBRARIES[abi]).name} => ")[2]
            self.assertEqual(Path(library.partition(" (0x")[0]).parent.resolve(), (prefix / LIBRARIES[abi]).parent)
            self.assertEqual(self.shell('"$1"; "$P/bin/mpiexec" -n 2 "$1"', program, prefix=prefix),
                             "one of 1\none of 2\none of 2\n")

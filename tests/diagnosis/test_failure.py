"""Crashes, fatal errors and MPI_Abort say where they happened. The ranks are casualty.cpp."""

import os
import resource
import shutil
import signal
import sys
import unittest
from pathlib import Path

from scenes import CASUALTY, TWO_MACHINES, place
from support import PREFIX, SANITIZED, Case, mpiexec, run

MAIN = f"      called from {place('main', 'the scene')}\n"
NULL_POINTER = f"""\
crashed: SIGSEGV, an access through a null pointer
  it {"wrote to" if os.uname().machine == "x86_64" else "used"} the address 0x0
      in {place("store", "the store")}
      called from {place("null_pointer", "the inlined call")}
{MAIN}"""
OUTLAST = "-genv", "OUTLAST", 1
PYTHON = f"""\
import ctypes
mpi = ctypes.CDLL("{PREFIX}/lib/libmpi_abi.so.1")
mpi.MPI_Init(None, None)
def solve():
    %s
solve()
"""
PYTHON_FRAMES = "solve (solver.py:5)\n%s      called from <module> (solver.py:6)\n"


def setUpModule() -> None:
    for limit, most in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_STACK, 1 << 20):
        resource.setrlimit(limit, (most, resource.getrlimit(limit)[1]))


@unittest.skipIf(SANITIZED, "the sanitizer reports crashes")
class Crashes(Case):
    def test_ranks_that_crash_alike_are_shown_once(self) -> None:
        for flags in (), TWO_MACHINES:
            result = mpiexec(*flags, *OUTLAST, "-n", 3, CASUALTY, "two_ways")
            self.assertIn("tern: ranks 0, 2 " + NULL_POINTER.removesuffix(MAIN), result.stderr)
            self.assertRegex(result.stderr, r"tern: rank 1 crashed: SIGABRT, raised by the rank itself\n"
                                            r"(.*\n)*.*abort .*\n +called from two_ways \(casualty.cpp:\d+\)")
            self.assertRegex(result.stderr, r"\nmpiexec: rank .* was killed by SIG.*\n\Z")
            self.assertEqual(result.stderr.count("crashed"), 2)

    def test_without_our_launcher_the_signal_still_kills(self) -> None:
        result = run(CASUALTY, "null_pointer")
        self.assertEqual((result.returncode, result.stderr), (-signal.SIGSEGV, "tern: rank 0 " + NULL_POINTER))

    def test_the_programs_handler_wins(self) -> None:
        result = run(CASUALTY, "own_handler")
        self.assertEqual((result.returncode, result.stderr), (42, ""))

    def test_a_crash_inside_malloc(self) -> None:
        report = mpiexec("-n", 1, CASUALTY, "inside_malloc").stderr
        self.assertRegex(report, r"called from \w*malloc ")
        self.assertIn(f"called from {place('inside_malloc', 'the malloc')}\n{MAIN}", report)

    def test_a_stack_overflow(self) -> None:
        report = mpiexec("-n", 1, CASUALTY, "overflow").stderr
        self.assertRegex(report, r"SIGSEGV, a stack overflow(.*\n){2,3}.*descend \(casualty.cpp:\d+\), recursively\n")
        self.assertIn(MAIN, report)

    def test_a_call_through_a_null_pointer(self) -> None:
        self.assertIn(f"it called the address 0x0\n      in {place('null_function', 'the wild call')}\n{MAIN}",
                      mpiexec("-n", 1, CASUALTY, "null_function").stderr)

    def test_buffers_that_are_too_short(self) -> None:
        report = mpiexec("-n", 3, CASUALTY, "send_too_much").stderr
        self.assertRegex(report, r"rank 0 crashed: .*\n  MPI_Send (read from|used) the address 0x.*\n.* buffer")
        self.assertIn(f"called from MPI_Send\n      called from {place('send_too_much', 'the send')}\n", report)
        self.assertRegex(mpiexec("-n", 3, CASUALTY, "receive_too_much").stderr,
                         r"that is byte \d+ of a pending receive buffer, which spans 131072 bytes from 0x")

    def test_a_stripped_program_gets_no_false_names(self) -> None:
        run("strip", "-o", self.scratch / "bare", CASUALTY, check=True)
        self.assertRegex(run(self.scratch / "bare", "null_pointer").stderr,
                         r"\n      in bare\+0x\w+\n      called from main \(bare\+0x\w+\)\n\Z")


class FatalCalls(Case):
    def test_the_argument_and_short_names_of_the_callers(self) -> None:
        expected = ("tern: rank 0: MPI_Gather: recvcount: the count -1 is negative\n"
                    f"      called from {place('mesh::Halo<>::operator()', 'the gather')}\n")
        for result in mpiexec(*TWO_MACHINES, "-n", 3, CASUALTY, "bad_count"), run(CASUALTY, "bad_count"):
            self.assertIn(expected + "      called from bad_count::{lambda#1}::operator()<> (", result.stderr)
            self.assertTrue(result.stderr.endswith(f"{place('bad_count', 'the exchange')}\n{MAIN}"), result.stderr)

    def test_abort(self) -> None:
        expected = f"ended the job with code 3\n      called from {place('give_up', 'the abort')}\n{MAIN}"
        self.assertIn(expected, mpiexec("-n", 3, CASUALTY, "give_up").stderr)
        if shutil.which("mpiexec.hydra"):
            hydra = "mpiexec.hydra", "-iface", "lo", "-hosts", "127.0.0.1"
            self.assertIn(expected, run(*hydra, "-n", 3, CASUALTY, "give_up").stderr)


@unittest.skipIf(SANITIZED, "a sanitizer must be the first library")
class Python(Case):
    def solver(self, statement: str) -> Path:
        return self.write("solver.py", PYTHON % statement)

    def test_an_abort_and_a_deadlock(self) -> None:
        world = "ctypes.c_void_p(0x101)"
        for statement, indent in (f"mpi.MPI_Abort({world}, 3)", ""), (f"mpi.MPI_Probe(0, 0, {world}, None)", "    "):
            self.assertIn(PYTHON_FRAMES % indent, mpiexec("-n", 1, sys.executable, self.solver(statement)).stderr)

    @unittest.skipIf(sys.version_info >= (3, 13), "this Python has no traceback for signal handlers")
    def test_a_crash(self) -> None:
        self.assertIn(PYTHON_FRAMES % "", mpiexec("-n", 1, sys.executable, self.solver("ctypes.string_at(8)")).stderr)

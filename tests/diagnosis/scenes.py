"""Runs the scenes of patient.c. The launcher's tests provide `support`."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import PREFIX, Result, Word, mpiexec, pretend

PATIENT = PREFIX / "tests/patient_standard"
CASUALTY = PREFIX / "tests/casualty"
TERN = PREFIX / "bin/tern"
MULTIPLE = "-genv", "MULTIPLE", "1"
TWO_MACHINES = pretend("a:2,b:1")
UNDER_THREAD_SANITIZER = os.environ.get("SANITIZE") == "thread"
with_threads = unittest.skipIf(UNDER_THREAD_SANITIZER, "the sanitizer's own thread joins any other, and leaves doubt")

Scene = tuple[Word, ...]  # arguments of mpiexec


def scene(ranks: int, *words: Word, flags: tuple[Word, ...] = ()) -> Scene:
    return *flags, "-n", ranks, PATIENT, *words


def play(ranks: int, *words: Word, flags: tuple[Word, ...] = ()) -> Result:
    return mpiexec(*scene(ranks, *words, flags=flags))


def play_together(*scenes: Scene) -> list[Result]:
    """For jobs that mostly sleep."""
    with ThreadPoolExecutor(len(scenes)) as pool:
        return list(pool.map(lambda each: mpiexec(*each), scenes))


def line_with(text: str, file: str = "patient.c") -> int:
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def place(function: str, comment: str) -> str:
    """As reports name the line of casualty.cpp that has the comment."""
    return f"{function} (casualty.cpp:{line_with('// ' + comment, 'casualty.cpp')})"

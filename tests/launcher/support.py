"""Runs the commands of the build or install that PREFIX names. Every job has a time limit."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

PREFIX = Path(os.environ["PREFIX"]).resolve()
SANITIZED = bool(os.environ.get("SANITIZE"))
MPIEXEC = PREFIX / "bin/mpiexec"
TERN = PREFIX / "bin/tern"
ACTOR = PREFIX / "tests/launcher_actor_standard"
SESSIONS = PREFIX / "tests/launcher_sessions"
ACTOR_SOURCE = Path(__file__).with_name("actor.c")
LIMIT_SECONDS = 60
FAMILIES = {"libmpi_abi.so.1": "", "libmpi.so.12": "tern/mpich", "libmpich.so.12": "tern/mpich",
            "libmpi.so.0": "tern/mpich", "libmpi.so.40": "tern/openmpi"}

Word = str | Path | int
Result = subprocess.CompletedProcess[str]

os.environ |= {"MPIEXEC_TIMEOUT": str(LIMIT_SECONDS), "TERN_INTERFACE": "lo"}
for inherited in "SLURM_JOB_NODELIST", "PBS_NODEFILE", "LSB_MCPU_HOSTS", "PE_HOSTFILE", "FLUX_URI", "TERN_TRANSPORT":
    os.environ.pop(inherited, None)


def run(*command: Word, stdin: str = "", variables: dict[str, str] | None = None, **options: Any) -> Result:
    return subprocess.run([str(word) for word in command], input=stdin, capture_output=True, text=True,
                          env=os.environ | (variables or {}), timeout=LIMIT_SECONDS + 10, **options)


def mpiexec(*arguments: Word, **options: Any) -> Result:
    return run(MPIEXEC, *arguments, **options)


def build_for_other_mpi(soname: str, directory: Path, *flags: Word) -> Path:
    """An actor whose MPI lies in its RPATH, and has only useless symbols."""
    symbols = {*re.findall(r"(MPI_\w+)\(", ACTOR_SOURCE.read_text())}
    source = "".join(f"int {name}() {{ __builtin_trap(); }}" for name in symbols)
    source += "char ompi_mpi_comm_world[512], ompi_mpi_int[512], ompi_mpi_op_sum[2048], ompi_mpi_info_null[256];"
    library, program = directory / soname, directory / f"for-{soname}"
    run("cc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "-o", library, "-xc", "-", stdin=source, check=True)
    run("cc", f"-I{PREFIX / 'include' / FAMILIES[soname]}", ACTOR_SOURCE, library, "-o", program,
        f"-Wl,--disable-new-dtags,-rpath,{directory}", *flags, check=True)
    return program


def preloaded(library: str) -> dict[str, str]:
    """The variables that put one of the tests' libraries in front of the C library."""
    if SANITIZED:
        raise unittest.SkipTest("a sanitizer must be the first library")
    return {"LD_PRELOAD": str(PREFIX / f"tests/lib{library}.so")}


def fast_clock() -> dict[str, str]:
    """The variables under which a second seems like 40 to Tern."""
    return preloaded("fast_clock") | {"MPIEXEC_TIMEOUT": str(40 * LIMIT_SECONDS)}


def pretend(hosts: str) -> tuple[str, ...]:
    """The flags for a job on pretended hosts."""
    return "--launcher", "fork", "-host", hosts


def introductions(*machines: list[int]) -> list[str]:
    """What the actor prints when each machine has the ranks given."""
    size = sum(map(len, machines))
    return [f"rank {rank} of {size}, local {index} of {len(ranks)}, sum {sum(range(size))}"
            for ranks in machines for index, rank in enumerate(ranks)]


def state_of(process: int) -> str:
    """The kernel's letter for it; X once it has ended."""
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0].replace("Z", "X")
    except (FileNotFoundError, ProcessLookupError):
        return "X"


class Job:
    """An mpiexec that runs while the test goes on."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.process = process
        self.input: IO[str] = process.stdin
        self.output: IO[str] = process.stdout
        self.errors: IO[str] = process.stderr

    def numbers(self, count: int) -> list[int]:
        return [int(self.output.readline()) for _ in range(count)]

    def status(self) -> int:
        return self.process.wait(LIMIT_SECONDS)


@contextlib.contextmanager
def started(*arguments: Word, variables: dict[str, str] | None = None) -> Iterator[Job]:
    pipe = subprocess.PIPE
    with subprocess.Popen([MPIEXEC, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=pipe, text=True,
                          env=os.environ | (variables or {})) as process:
        try:
            yield Job(process)
        finally:
            process.kill()


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.scratch = Path(directory.name).resolve()

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_bytes(text.encode())
        path.chmod(0o755)
        return path

    def copy_of_mpiexec(self, name: str) -> Path:
        (self.scratch / "bin").mkdir()
        (self.scratch / "lib").symlink_to(PREFIX / "lib")
        return Path(shutil.copy(MPIEXEC, self.scratch / "bin" / name))

    def succeeds(self, result: Result) -> str:
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def prints(self, result: Result, lines: list[str]) -> None:
        """In any order."""
        self.assertEqual(sorted(self.succeeds(result).splitlines()), sorted(lines))

    def fails(self, result: Result, status: int, message: str) -> None:
        """With exactly one line on standard error, but for the report of a crash and the callers of MPI."""
        crashes, callers = r"(tern: .* crashed: .*\n(  .*\n)+)*", r"(      called from .*\n)*"
        self.assertRegex(result.stderr, rf"\A{crashes}.*{message}.*\n{callers}\Z")
        self.assertEqual(result.returncode, status)

    def eventually(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + LIMIT_SECONDS / 2
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def all_reach(self, state: str, processes: list[int]) -> None:
        self.eventually(lambda: all(state_of(process) == state for process in processes))

"""Namespaces of the soak's own, in which every process and every file is known to come from its jobs."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

UNSHARE = "unshare", "--map-root-user", "--net", "--ipc", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
SKIPPED = 77
SCRATCH_DIRECTORIES = Path("/tmp"), Path("/var/tmp"), Path("/dev/shm")
KERNEL_SYMBOLS = Path("/proc/kallsyms")
COPY = Path("/run/tern")
MPIEXEC = COPY / "bin/mpiexec"
PROGRAM = COPY / "tests/soak_ranks"
SURVIVORS = COPY / "tests/soak_survivors"


def enter(build: Path) -> None:
    """Starts this script again as process 1, with a copy of the build, so that the build may change meanwhile."""
    if sys.argv[-1] != "--inside":
        if subprocess.run([*UNSHARE, "true"]).returncode != 0:
            print("soak: this machine does not let us make namespaces", file=sys.stderr)
            sys.exit(SKIPPED)
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, "-B", *sys.argv, "--inside"])
    if os.getpid() != 1:
        sys.exit("soak: --inside is not for users")
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    os.chdir(build)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for directory in COPY.parent, *SCRATCH_DIRECTORIES:
        subprocess.run(["mount", "--no-mtab", "-t", "tmpfs", "soak", directory], check=True)
    if KERNEL_SYMBOLS.exists():  # libfabric searches them, which is most of the time that a rank takes to start
        subprocess.run(["mount", "--no-mtab", "--bind", "/dev/null", KERNEL_SYMBOLS], check=True)
    shutil.copytree("lib", COPY / "lib", symlinks=True)
    for program in MPIEXEC, PROGRAM, SURVIVORS:
        program.parent.mkdir(exist_ok=True)
        shutil.copy(program.relative_to(COPY), program)
    os.chdir("/tmp")
    os.environ |= {"HOME": "/tmp", "TMPDIR": "/tmp", "XDG_RUNTIME_DIR": "/tmp", "TERN_INTERFACE": "lo"}


@dataclass(frozen=True)
class Process:
    id: int
    program: str

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.id, number)

    def ancestry(self) -> list[int]:
        """Its own id, its parent's, and so on."""
        line = [self.id]
        with contextlib.suppress(OSError):
            while line[-1] > 1:
                line.append(int(Path(f"/proc/{line[-1]}/stat").read_text().rpartition(")")[2].split()[1]))
        return line

    def usage(self) -> dict[str, int]:
        """Empty once it has ended."""
        directory = Path("/proc", str(self.id))
        try:
            status = dict(line.split(":", 1) for line in (directory / "status").read_text().splitlines())
            return {"resident bytes": sum(int(status[key].split()[0]) for key in ("RssAnon", "RssShmem")) << 10,
                    "threads": int(status["Threads"]),
                    "descriptors": len(os.listdir(directory / "fd")),
                    "mappings": (directory / "maps").read_text().count("\n")}
        except (OSError, KeyError):
            return {}


def processes() -> list[Process]:
    """All that are alive, but for this one."""
    found = []
    for number in sorted(int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"):
        with contextlib.suppress(OSError):
            found.append(Process(number, os.readlink(f"/proc/{number}/exe")))
    return found


def reap() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def remove_files() -> list[str]:
    """Tells which there were."""
    paths = [path for directory in SCRATCH_DIRECTORIES for path in directory.iterdir()]
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return [str(path) for path in paths]

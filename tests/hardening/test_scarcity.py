"""Short of something, a job works, or fails at once and names the cause."""

import os
import unittest
from pathlib import Path

from support import ACTOR, MPIEXEC, PREFIX, SANITIZED, Result, Word, introductions, mpiexec, run
from trial import OVER_NETWORK, SUBJECT, WORKLOAD, Trial, slow

MIB = 1 << 20


@unittest.skipIf(SANITIZED, "a sanitizer has needs of its own")
class Limits(Trial):
    def sweep(self, resource: str, limits: range, cause: str, *job: Word, launcher_too: bool = False) -> None:
        """The lowest limit is too low, and the highest is enough."""
        statuses = []
        for limit in limits:
            limited = "prlimit", f"--{resource}={limit}"
            *options, program = job
            result = run(*limited, MPIEXEC, *job) if launcher_too else mpiexec(*options, *limited, program)
            statuses.append(result.returncode)
            with self.subTest(resource, limit=limit, job=job):
                if result.returncode != 0:
                    self.assertRegex(result.stderr, f"(?i){cause}|error while loading shared libraries")
                    self.assertLess(result.returncode, 128, result.stderr)
                    self.assertNotRegex(result.stderr, "time limit|was killed")
        self.assertEqual((statuses[0] != 0, statuses[-1]), (True, 0))

    def test_open_files(self) -> None:
        self.sweep("nofile", range(4, 9), "open files", "-n", 2, ACTOR)
        self.sweep("nofile", range(4, 41, 3), "open files", "-n", 2, ACTOR, launcher_too=True)

    def test_address_space(self) -> None:
        self.sweep("as", range(6 * MIB, 40 * MIB, 3 * MIB), "memory", "-n", 4, ACTOR)

    def test_file_size(self) -> None:
        self.sweep("fsize", range(0, 5 * MIB, 2 * MIB), "ulimit -f", "-n", 2, ACTOR)

    @slow
    def test_open_files_on_the_network(self) -> None:
        self.sweep("nofile", range(5, 40, 3), "open files", "-n", 4, *OVER_NETWORK, ACTOR)

    @slow
    def test_address_space_of_the_launcher(self) -> None:
        self.sweep("as", range(4 * MIB, 40 * MIB, MIB), "memory", "-n", 4, ACTOR, launcher_too=True)

    @slow
    def test_address_space_on_the_network(self) -> None:
        self.sweep("as", range(6 * MIB, 64 * MIB, 5 * MIB), "memory", "-n", 2, *OVER_NETWORK, ACTOR)

    def test_no_reaching_into_other_processes(self) -> None:
        self.works(run(PREFIX / "tests/hardening_deny", MPIEXEC, "-n", 3, *WORKLOAD))

    @slow
    def test_a_processor_quota(self) -> None:
        """A third of a core, in a cgroup below this process's own."""
        for _, controllers, path in (line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()):
            parent = Path(f"/sys/fs/cgroup/{'cpu' if controllers else ''}{path}")
            limit = "cpu.cfs_quota_us" if controllers else "cpu.max"
            if controllers and "cpu" not in controllers.split(",") or not os.access(parent / limit, os.W_OK):
                continue
            group = parent / f"tern-trial-{os.getpid()}"
            group.mkdir()
            self.addCleanup(group.rmdir)
            (group / limit).write_text("33000")
            inside = "sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"
            self.works(run(*inside, MPIEXEC, "-n", 2, *WORKLOAD))
            self.assertRegex((group / "cpu.stat").read_text(), r"nr_throttled [1-9]")
            return
        self.skipTest("cannot make a cgroup")


class FullDisk(Trial):
    def on_full_disks(self, *arguments: Word) -> Result:
        """The working directory, /dev/shm and TMPDIR have no room."""
        script = """mount -t tmpfs -o nr_blocks=1 disk "$0" && mount --bind "$0" /dev/shm &&
                     cd "$0" && echo >filler && TMPDIR=$0 HOME=$0 exec "$@" """
        return run(*self.unshare("--mount"), "sh", "-c", script, self.scratch, MPIEXEC, *arguments)

    def test_a_job_needs_no_disk(self) -> None:
        self.works(self.on_full_disks("-n", 2, *WORKLOAD))

    def test_a_file_of_the_program(self) -> None:
        result = self.on_full_disks("-n", 2, SUBJECT, "write", "data")
        self.assertRegex(result.stderr,
                         r"\Atern: rank .: MPI_File_write_at_all: .*No space left on device.*\n( .*\n)+\Z")
        self.assertNotEqual(result.returncode, 0)

    def test_a_trace_stops_and_the_job_goes_on(self) -> None:
        result = self.on_full_disks("--trace", "trace", "-n", 2, ACTOR)
        self.assertRegex(result.stderr, "the job goes on: .*No space left on device")
        self.assertEqual((result.returncode, sorted(result.stdout.splitlines())), (0, introductions([0, 1])))


class Crowds(Trial):
    def test_fifty_jobs_at_once(self) -> None:
        script = 'for _ in $(seq 50); do "$@" || echo failed & done; wait'
        self.prints(run("sh", "-c", script, "sh", MPIEXEC, "-n", 2, ACTOR), introductions([0, 1]) * 50)

    @slow
    def test_fifty_busy_jobs_at_once(self) -> None:
        script = 'for _ in $(seq 50); do "$@" | tail -n 1 & done; wait'
        self.prints(run("sh", "-c", script, "sh", MPIEXEC, "-n", 3, *WORKLOAD), ["done"] * 50)

    @slow
    def test_1024_ranks(self) -> None:
        self.prints(mpiexec("-n", 1024, ACTOR), introductions([*range(1024)]))

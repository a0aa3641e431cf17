"""A job among other processes: its ranks' children, other namespaces, other users."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import ACTOR, MPIEXEC, PREFIX, Word, mpiexec, run, started
from trial import OVER_NETWORK, SUBJECT, WORKLOAD, Trial

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": "/"}


class Children(Trial):
    def test_fork_and_system(self) -> None:
        for transport in (), OVER_NETWORK:
            with self.subTest(transport):
                result = mpiexec("-n", 2, *transport, SUBJECT, "fork")
                # LeakSanitizer says this in the child of any process that has threads.
                result.stderr = re.sub(r".*Running thread \d+ was not suspended.*\n", "", result.stderr)
                self.succeeds(result)

    def test_a_rank_in_another_network_namespace(self) -> None:
        result = mpiexec("-n", 1, *self.unshare("--net"), ACTOR)
        self.assertRegex(result.stderr, r"\Atern: MPI_Init: cannot reach mpiexec.*network namespace.*\n( .*\n)+"
                                        r"mpiexec: rank 0 exited with status \d+ before")


@unittest.skipIf(os.geteuid() != 0, "only root can act as a second user")
class OtherUser(Trial):
    def copy(self, *programs: Path) -> list[Word]:
        """To where everybody may run them."""
        self.scratch.chmod(0o755)
        shutil.copytree(PREFIX / "lib", self.scratch / "lib", symlinks=True)
        copies = [self.scratch / program.relative_to(PREFIX) for program in programs]
        for program, copy in zip(programs, copies):
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(program, copy)
        return [*copies]

    def test_needs_no_privilege(self) -> None:
        launcher, workload = self.copy(MPIEXEC, WORKLOAD[0])
        self.works(run(launcher, "--launcher", "fork", "-host", "a:2,b", workload, *WORKLOAD[1:], **AS_NOBODY))

    def test_cannot_join(self) -> None:
        """A Tern rank would itself refuse another user's mpiexec, so this asks with a plain socket."""
        def answer_to_join(name: str, **who: object) -> bytes:
            ask = ("import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect('\\0' + sys.argv[1])\n"
                   "try: s.send(b'cmd=join rank=0\\n'); print(s.recv(10).decode())\n"
                   "except ConnectionError: print()")
            python = "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable
            return subprocess.check_output([python, "-I", "-c", ask, name], timeout=60, **who).strip()

        with started("sh", "-c", "echo $PMI_TERN_SOCKET; read _") as job:
            name = job.output.readline().strip()
            self.assertEqual(answer_to_join(name, **AS_NOBODY), b"")
            self.assertEqual(answer_to_join(name), b"cmd=joined")

    def test_is_not_joined(self) -> None:
        (workload,) = self.copy(WORKLOAD[0])
        result = mpiexec("setpriv", f"--reuid={NOBODY}", workload, *WORKLOAD[1:])
        self.assertRegex(result.stderr, "cannot reach mpiexec, whose user .*Permission denied")
        self.assertEqual(result.stdout, "")

    def test_cannot_read_memory(self) -> None:
        """All that the ranks share is one file with no name, and each way to it is shut."""
        with started("-n", 2, ACTOR, "linger") as job:
            rank = Path(f"/proc/{job.numbers(2)[0]}")
            shared = re.findall(r"^(\S+) rw-s \S+ \S+ \S+ +(.*)$", (rank / "maps").read_text(), re.MULTILINE)
            self.assertEqual({name for _, name in shared}, {"/memfd:tern (deleted)"})
            descriptors = [path for process in (rank, Path(f"/proc/{job.process.pid}"))
                           for path in (process / "fd").iterdir() if "memfd:tern " in os.readlink(path)]
            self.assertEqual(len(descriptors), 2)
            for path in rank / "mem", rank / "map_files" / shared[0][0], *descriptors:
                self.assertIn("Permission denied", run("head", "-c1", path, variables={"LC_ALL": "C"},
                                                       **AS_NOBODY).stderr)

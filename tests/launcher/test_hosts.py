"""Host lists, placement, and the tree of agents. A script stands in for ssh; scripts/test-cluster uses the real one."""

import random
import socket

from support import ACTOR, Case, Result, Word, fast_clock, introductions, mpiexec, pretend

# Runs the command as a login on `host` would: in a bare environment, elsewhere, and after a chatty profile.
LOGIN = """#!/bin/sh
case $1 in down*) echo "no route to $1" >&2; exit 255 ;; esac
case $1 in slow*) sleep 1 ;; esac
echo "Welcome to $1"
cd / && exec env -i PATH=/usr/bin:/bin LOGIN_HOST="$1" sh -c "$2"
"""


class Hosts(Case):
    def launch(self, *arguments: Word, variables: dict[str, str] | None = None) -> Result:
        return mpiexec("--launcher", "ssh", "--launcher-exec", self.write("login", LOGIN), *arguments,
                       variables=variables, cwd=self.scratch)

    SHOW = "sh", "-c", "echo $PMI_RANK ${LOGIN_HOST:-here}"

    def places(self, hosts: str, *arguments: Word, variables: dict[str, str] | None = None) -> None:
        self.prints(self.launch(*arguments, *self.SHOW, variables=variables),
                    [f"{rank} {host}" for rank, host in enumerate(hosts.split())])

    def test_placement(self) -> None:
        for flags, hosts in {"-host a,b": "a b", "-host a,b -n 5": "a a a b b", "-H a:2,b": "a a b",
                             "-hosts a:2,b:1 -n 5": "a a b a a", "-host a,b,a": "a b a", "-host a,b,c -n 1": "a",
                             "-host a,b -ppn 2": "a a b b", "-host a,a,b -ppn 1 -n 3": "a b a",
                             "-host a:3,b:1 --map-by node": "a b a a", "-host a,b --map-by node -n 3": "a b a",
                             "-host a,b --map-by ppr:2:node": "a a b b", "-host n[08-10],me@x": "n08 n09 n10 me@x",
                             f"-host a,localhost,127.0.0.1,{socket.gethostname()}": "a here here here"}.items():
            with self.subTest(flags):
                self.places(hosts, *flags.split())

    def test_each_program_may_have_hosts(self) -> None:
        self.places("b b a", "-host", "b", "-n", 2, *self.SHOW, ":", "-host", "a")
        self.places("a b b", "-host", "a:1,b:2", "-n", 1, *self.SHOW, ":", "-n", 2)

    def test_host_files(self) -> None:
        for text in ("a:2\nb\n", "a slots=2 max_slots=8\nb slots=1", "a\na\nb\n",
                     "\ufeff# ours\r\n\r\n  a\tslots = 2  # big\r\nb : 1\r\n", "a max-slots=2\nb\n", "a:2, b\n"):
            with self.subTest(text):
                self.places("a a b", "-hostfile", self.write("hosts", text))
        self.places("me@a", "-f", self.write("hosts", "a user=me"))

    def test_attributes_that_are_ignored_are_named(self) -> None:
        hosts = self.write("hosts", "a:2 ifhn=a-ib\nb:1 binding=rr\n")
        result = mpiexec("--launcher", "fork", "-f", hosts, "echo", "here")
        self.fails(result, 0, "ignoring ifhn= and binding= in the host file")
        self.assertEqual(result.stdout, "here\n" * 3)

    def test_bad_host_files(self) -> None:
        for text, message in {"a\nb slots=many": 'line 2: "many"', "a 4": 'cannot read "4"', "# none": "names no host",
                              "-oProxyCommand": "not a host name", "a;b": "not a host name", "a:0": '"0"',
                              "n[9-1]": "9-1", "n[0-999999999]": "at most", "n[0-999999999][,]": "not a range",
                              "n" + "[1]" * 9: "8 brackets", "a" + " cpu=1" * 17: "16 attributes"}.items():
            with self.subTest(text):
                self.fails(self.launch("-f", self.write("hosts", text), "true"), 1, message)
        self.fails(self.launch("-f", "absent", "true"), 1, "absent: No such file")
        self.fails(self.launch("-f", "/dev/zero", "true"), 1, "/dev/zero: File too large")
        self.fails(self.launch("-host", "a[1-600000]", "-host", "b[1-600000]", "true"), 1, "at most 1048576 hosts")

    def test_a_slurm_allocation_gives_the_hosts(self) -> None:
        self.places("n1 n1 n2 n2 m", variables={"SLURM_JOB_NODELIST": "n[1-2],m", "SLURM_TASKS_PER_NODE": "2(x2),1"})

    def test_words_arrive_intact(self) -> None:
        awkward = "a  'b' \"c\" $(d) \\ *;"
        self.prints(self.launch("-host", "a", "-x", f"ONE={awkward}", "sh", "-c",
                                'printf "%s\\n" "$0" "$ONE" "$TWO" "$PWD"',
                                awkward, variables={"TWO": awkward}), [awkward] * 3 + [str(self.scratch)])

    def test_a_tree_reaches_every_host(self) -> None:
        self.places(" ".join(f"n{index}" for index in range(11)), "--fan-out", 2, "-host", "n[0-10]")

    def test_a_login_may_take_any_time(self) -> None:
        self.places("slow", "-host", "slow", variables=fast_clock())

    def test_an_unreachable_host(self) -> None:
        result = self.launch("--fan-out", 1, "-host", "a,down,b", "sleep", 100)
        self.assertEqual((result.returncode, result.stderr),
                         (1, "mpiexec: cannot start on host down\n    no route to down\n"))

    def test_random_layouts_agree_with_a_model(self) -> None:
        draw = random.Random(1)
        for _ in range(4):
            entries = [(draw.choice("abc"), draw.randint(1, 2)) for _ in range(draw.randint(2, 4))]
            hosts = ([host for host, slots in entries for _ in range(slots)] * 9)[:draw.randint(3, 9)]
            machines = [[rank for rank, other in enumerate(hosts) if other == host] for host in set(hosts)]
            flags = *pretend(",".join(f"{host}:{slots}" for host, slots in entries)), "-n", str(len(hosts))
            with self.subTest(flags):
                self.prints(mpiexec(*flags, "sh", "-c", "echo $PMI_RANK $MPI_LOCALRANKID $OMPI_COMM_WORLD_LOCAL_SIZE"),
                            [f"{rank} {index} {len(ranks)}" for ranks in machines for index, rank in enumerate(ranks)])
                self.prints(mpiexec(*flags, ACTOR), introductions(*machines))

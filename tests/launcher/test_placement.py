"""Where ranks go on pretended machines, beside what Open MPI and Hydra do with the same flags."""

from peers import FOUR_NODES, HYDRA, OPEN_MPI, TERN, TWO_SOCKETS, Tern, expand
from support import Case, mpiexec, pretend

# Flags, the cores of each rank, and who agrees: Open MPI 4 and 5, and Hydra.
BINDINGS = {TWO_SOCKETS: """
    -n 5 -bind-to core                                   | 0 1 2 3 4               | 5 H
    -n 3 -bind-to hwthread                               | t0 t1 t2                | H
    -n 3 --bind-to socket                                | 0-7 8-15 0-7            | 4 H
    -n 5 -bind-to l3cache                                | 0-3 4-7 8-11 12-15 0-3  | H
    -n 5 -bind-to core:3                                 | 0-2 3-5 6-8 9-11 12-14  | H
    -n 3 -bind-to hwthread:4                             | 0-1 2-3 4-5             | H
    -n 5 -bind-to core:2 -map-by socket                  | 0-1 8-9 2-3 10-11 4-5   | H
    -n 5 -bind-to core -map-by core:2                    | 0 2 4 6 8               | H
    -n 5 -bind-to core -map-by hwthread                  | 0 0 1 1 2               | H
    -n 3 -bind-to rr                                     | t0 t1 t2                | H
    -n 3 -bind-to user:2+3,5,8-11                        | 1 t5 4-5                | H
    -n 3 --bind-to none                                  | - - -                   | 4 5
    -n 5 --map-by core                                   | 0 1 2 3 4               | 4 5
    -n 3 --map-by hwthread                               | t0 t1 t2                | 4 5
    -n 3 --map-by socket                                 | 0-7 8-15 0-7            | 4
    -n 3 --map-by l3cache                                | 0-3 4-7 8-11            | 4 5
    -n 5 --map-by socket --bind-to core                  | 0 8 1 9 2               | 4 H
    -n 5 --map-by socket --bind-to hwthread              | t0 t16 t1 t17 t2        | 4 H
    -n 3 --map-by core --bind-to hwthread                | t0 t2 t4                | 4 H
    -n 3 --map-by core --bind-to socket                  | 0-7 0-7 0-7             | 4 H
    -n 3 --map-by slot --bind-to core                    | 0 1 2                   | 4 5
    -n 3 --map-by socket:PE=4                            | 0-3 8-11 4-7            | 4
    -n 3 --map-by node:PE=4                              | 0-3 4-7 8-11            | 4 5
    -n 3 --map-by slot:PE=3                              | 0-2 3-5 8-10            | 5
    -n 5 --map-by slot:PE=3                              | 0-2 3-5 6-8 9-11 12-14  | 4
    -n 3 --cpus-per-rank 2                               | 0-1 2-3 4-5             | 5
    -n 3 --map-by slot:PE=3 --use-hwthread-cpus          | t0-2 t3-5 t6-8          | 4 5
    -n 3 --map-by slot:PE=2 --bind-to hwthread           | 0 1 2                   | 4 5
    --map-by ppr:2:socket                                | 0-7 0-7 8-15 8-15       | 4 5
    --map-by ppr:2:socket:PE=3                           | 0-2 3-5 8-10 11-13      | 4 5
    -n 3 --map-by ppr:2:socket:PE=3                      | 0-2 3-5 8-10            | 4
    -n 4 --map-by ppr:1:l3cache:PE=2                     | 0-1 4-5 8-9 12-13       | 4 5
    --map-by ppr:3:node:PE=4                             | 0-3 4-7 8-11            | 4 5
    -npersocket 2 --bind-to core                         | 0 1 8 9                 | 4 5
    -n 5 --map-by socket --bind-to core --rank-by slot   | 0 8 1 9 2               | 4 5
    -n 5 --map-by socket --bind-to core --rank-by core   | 0 1 2 8 9               | 4
    -n 5 --map-by socket --bind-to core --rank-by fill   | 0 1 2 8 9               | 5
    -n 5 --map-by socket --bind-to core --rank-by span   | 0 8 1 9 2               | 5
    --map-by ppr:2:socket:PE=3 --rank-by socket          | 0-2 8-10 3-5 11-13      | 4
    -n 3 --map-by pe-list=2,3,8:ordered                  | 2 3 8                   | 5
    -n 3 --cpu-set 2,3,8-9 --bind-to core                | 2 3 8                   |
    -n 1 --cpu-set 2,3,8-9                               | 2-3,8-9                 |
    -n 2 --cpu-set 2,3,8-9 --bind-to none                | 2-3,8-9 2-3,8-9         |
    -n 5 --cpu-set 0,8-11 --map-by socket --bind-to core | 0 8 9 10 11             |
    -n 3 --map-by core:PE=4                              | 0-3 4-7 8-11            |
    -n 3 --map-by slot:PE=8                              | 0-3 4-7 8-11            |
    -n 3 --map-by slot:PE=4 --bind-to socket             | 0-7 0-7 8-15            |
    -n 5 --oversubscribe --map-by socket:PE=8            | 0-7 8-15 0-7 8-15 0-7   |
    -n 3                                                 | 0-3 4-7 8-15            |
    -n 5                                                 | 0-1 2-4 5-7 8-11 12-15  |
    -n 3 --cpu-set 7-13                                  | 8-9 10-11 12-13         |
    -n 4 --rank-by socket                                | 0-3 8-11 4-7 12-15      |
""", FOUR_NODES: """
    -n 5 --bind-to numa                                  | 0-3 4-7 8-11 12-15 0-3  | 4 H
    -n 3 -bind-to numa:2                                 | 0-7 8-15 0-7            | H
    -n 5 --map-by numa --bind-to core                    | 0 4 8 12 1              | 4 H
    -n 5 --map-by socket --bind-to numa                  | 0-3 8-11 4-7 12-15 0-3  | 4 H
    -n 5 --map-by numa --bind-to socket                  | 0-7 0-7 8-15 8-15 0-7   | 4 H
    -n 3 --map-by numa:PE=2                              | 0-1 4-5 8-9             | 4 5
    -n 4 --map-by ppr:1:numa                             | 0-3 4-7 8-11 12-15      | 4 5
    -n 2                                                 | 0-7 8-15                |
    -n 3                                                 | 0-3 4-7 8-15            |
    -n 5                                                 | 0-1 2-3 4-7 8-11 12-15  |
"""}

# Flags and the host of each rank. The hosts are addresses of the loopback interface, so nobody looks them up.
HOSTS = """
    -host A:2,B:3                                        | A A B B B               | 4 5 H
    -host A:3,B:3 -n 5 --map-by node                     | A B A B A               | 4 5
    -host A:3,B:3 -n 5 --rank-by node                    | A B A B A               | 4 5
    -host A:4,B:4 -n 5 --rank-by node                    | A B A A A               | 4 5
    -host A:4,B:4 -n 5 --map-by node --rank-by slot      | A A A B B               | 4 5
    -host A:4,B:4 -n 5 --map-by socket                   | A A A A B               | 4 5
    -host A:4,B:4 -n 6 --map-by socket:span              | A A B B A A             | 5
    -host A:4,B:4 --map-by ppr:1:socket                  | A A B B                 | 5
    -host A:4,B:4 -N 1                                   | A B                     | 4 5
    -host A,B -ppn 2 -n 5                                | A A B B A               | H
"""
A, B = "127.0.0.2", "127.0.0.3"
RANK_FILE = "rank 0=localhost slot=0:0-2\nrank 1=localhost slot=3,5\nrank 2=localhost slot=1:*\n"


def rows(table: str) -> list[list[str]]:
    table = table.replace("A", A).replace("B", B)
    return [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()]


class Tables(Case):
    def compare(self, launcher: Tern, mark: str) -> None:
        for machine, table in BINDINGS.items():
            for flags, cores, marks in rows(table):
                if mark in marks:
                    with self.subTest(flags):
                        self.assertEqual(launcher.bindings(machine, *flags.split()), cores)
        for flags, hosts, marks in rows(HOSTS):
            if mark in marks:
                with self.subTest(flags):
                    self.assertEqual(launcher.hosts(*flags.split()), hosts.split())
        if mark != "H":
            self.assertEqual(launcher.bindings(TWO_SOCKETS, "--rankfile", self.write("ranks", RANK_FILE)),
                             "0-2 3,5 8-15")

    def test_tern(self) -> None:
        self.compare(TERN, "")

    def test_open_mpi(self) -> None:
        self.compare(OPEN_MPI, OPEN_MPI.version)

    def test_hydra(self) -> None:
        HYDRA.command("mpiexec")
        self.compare(HYDRA, "H")


class Default(Case):
    def test_no_rank_straddles_a_node_or_shares_a_processor(self) -> None:
        for ranks in range(4, 33):
            result = mpiexec("-n", ranks, "--do-not-launch", "true", variables={"HWLOC_SYNTHETIC": FOUR_NODES})
            shares = [expand(line.partition("processors")[2]) for line in self.succeeds(result).splitlines()]
            self.assertEqual([len({each // 8 for each in share}) for share in shares], [1] * ranks)
            self.assertEqual(sorted(each for share in shares for each in share), [*range(32)])

    def test_more_ranks_than_processors_are_not_bound(self) -> None:
        self.assertEqual(TERN.bindings(FOUR_NODES, "-n", 33).split(), ["-"] * 33)

    def test_the_map_names_the_kernels_processors(self) -> None:
        result = mpiexec("-host", "a:2", "--do-not-launch", "-n", 1, "true", ":", "-n", 1, "false",
                         variables={"HWLOC_SYNTHETIC": "package:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"})
        self.prints(result, ["rank 0: host a, program 0, socket 0, cores 0-1, processors 0-1,4-5",
                             "rank 1: host a, program 1, socket 1, cores 2-3, processors 2-3,6-7"])

    def test_each_host_shows_its_part_of_the_map(self) -> None:
        self.prints(mpiexec(*pretend("a,b"), "--display-map", "-l", "true"),
                    ["rank 0: host a, program 0, not bound", "rank 1: host b, program 0, not bound"])


class RankFiles(Case):
    def test_hosts(self) -> None:
        ranks = self.write("ranks", "rank 2=c slot=0\nrank 0=+n1 slot=0\nrank 1=+n0 slot=1\n")
        self.assertEqual(TERN.hosts("-host", "a,a,b", "-rf", ranks), ["b", "a", "c"])
        self.assertEqual(TERN.hosts("-host", "a,b", "-n", 2, "--map-by", f"rankfile:file={ranks}"), ["b", "a"])

    def test_as_people_save_them(self) -> None:
        text = "\ufeff# ours\r\n\r\nRank 1 = a\tSLOT = 3, 5 # last\r\n rank 0=a slot=0:1;1:0-1"
        self.assertEqual(TERN.bindings(TWO_SOCKETS, "-rf", self.write("ranks", text)), "1,8-9 3,5")

    def test_bad_ones(self) -> None:
        for text, message in {"": "ranks has no line for rank 0", "rank 1=a slot=0": "no line for rank 0",
                              "rank 0=a slot=0": "no line for rank 1", "\nrank 0=a": "ranks, line 2: cannot read",
                              "rank 0=a slot=0\nrank 0=a slot=1": "line 2: rank 0 is placed twice",
                              "rank 0=a slot=1 2": '"1 2" is not a list', "rank 0=-a slot=0": "not a host name",
                              "rank 0=+n1 slot=0": "last host is \\+n0", "r\0a\0": "UTF-16",
                              "rank 0=a slot=0\nrank 1=a slot=2:0": "rank 1 to 2:0: there is no socket 2"}.items():
            with self.subTest(text):
                self.fails(mpiexec("-n", 2, "-rf", self.write("ranks", text), "--do-not-launch", "true",
                                   variables={"HWLOC_SYNTHETIC": TWO_SOCKETS}), 1, message)


class Mistakes(Case):
    def test_nothing_starts(self) -> None:
        for flags, message in {"-n 5 --map-by ppr:2:socket": "2 ranks for each socket make 4 here, and not 5",
                               "-n 5 --map-by socket:PE=3": "a socket has room for 2 ranks of 3 cores",
                               "--map-by ppr:0:socket": "--map-by needs a number", "--map-by ppr:2": "does not know",
                               "--map-by seq": '"seq"', "--rank-by chair": '--rank-by does not know "chair"',
                               "--cpu-set 3-1": '--cpu-set: "3-1"', "--cpu-set 16": "--cpu-set: there is no core 16",
                               "-bind-to user:32": "processor 32 is not", "-bind-to user:": "not a list",
                               "--map-by rankfile": "file=PATH"}.items():
            with self.subTest(flags):
                result = mpiexec(*flags.split(), "echo", "started", variables={"HWLOC_SYNTHETIC": TWO_SOCKETS})
                self.fails(result, 1, message)
                self.assertEqual(result.stdout, "")

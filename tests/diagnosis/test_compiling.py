"""The warnings that mpi.h makes compilers give."""

import re
import subprocess

from support import PREFIX, Case

STRICT = "-O2", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion"
COMPILERS = (("gcc", "-xc", "-std=c89"), ("g++", "-xc++"), ("clang", "-xc", "-std=c89"), ("clang++", "-xc++"))

OPENING = """#define W MPI_COMM_WORLD
extern int count;
#include <mpi.h>
int four[4], one, *ints;
double *doubles, matrix[2][2];
char bytes[8];
struct point { double x, y; } point;
int64_t wide[2];
MPI_Request requests[2];
int MPI_Ssend(const void* buf, int n, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    return PMPI_Ssend(buf, n, type, dest, tag, comm);
}
int (*pointer)(void*, int, MPI_Datatype, int, MPI_Comm) = MPI_Bcast;
void calls(MPI_Datatype type) {
""".splitlines()

SOUND = """MPI_Send(four, 4, MPI_INT, 0, 0, W);
MPI_Send(&four, 16, MPI_BYTE, 0, 0, W);
MPI_Send(four, 100, type, 0, 0, W);
MPI_Send(four, count, MPI_INT, 0, 0, W);
MPI_Send(ints, 100, MPI_INT, 0, 0, W);
MPI_Send(0, 0, MPI_INT, 0, 0, W);
MPI_Send(matrix, 4, MPI_DOUBLE, 0, 0, W);
MPI_Send(&point.x, 2, MPI_DOUBLE, 0, 0, W);
MPI_Send(bytes, 1, MPI_DOUBLE, 0, 0, W);
MPI_Send(wide, 2, MPI_LONG_LONG, 0, 0, W);
MPI_Ssend(doubles, 1, MPI_C_DOUBLE_COMPLEX, 0, 0, W);
MPI_Reduce(four, &one, 4, MPI_INT, MPI_SUM, 1, W);
MPI_Allreduce(MPI_IN_PLACE, four, 4, MPI_INT, MPI_SUM, W);
MPI_Sendrecv(four, 4, MPI_INT, 0, 0, doubles, 1, MPI_DOUBLE, 0, 0, W, MPI_STATUS_IGNORE);""".splitlines()

SHORT = {"MPI_Recv(four, 5, MPI_INT, 0, 0, W, MPI_STATUS_IGNORE);": "MPI_Recv: buf is too short",
         "MPI_Bcast(four + 1, 13, MPI_BYTE, 0, W);": "MPI_Bcast: buffer is too short",
         "MPI_Allreduce(four, &one, 2, MPI_INT, MPI_SUM, W);": "MPI_Allreduce: recvbuf is too short",
         "MPI_Startall(3, requests);": "MPI_Startall: array_of_requests is too short"}

MISTYPED = {"MPI_Send(doubles, 1, MPI_FLOAT, 0, 0, W);": "MPI_Send: buf points to double",
            "MPI_Scan(MPI_IN_PLACE, ints, 1, MPI_UNSIGNED, MPI_SUM, W);": "MPI_Scan: recvbuf points to int",
            "MPI_Reduce(ints, doubles, 1, MPI_LONG, MPI_SUM, 0, W);": "MPI_Reduce: sendbuf points to int"}


class Warnings(Case):
    def warnings(self, compiler: tuple[str, ...], *flags: str) -> list[str]:
        source = "\n".join([*OPENING, *SOUND, *SHORT, *MISTYPED, "}\n"])
        result = subprocess.run([*compiler, *STRICT, *flags, f"-I{PREFIX}/include", "-S", "-o", "/dev/null", "-"],
                                input=source, capture_output=True, text=True, timeout=60, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        found = re.findall(r"^\S+:\d+:\d+: warning: (.*)", result.stderr, re.MULTILINE)
        return sorted(re.sub(r".*(MPI_\w+: \w+ (is too short|points to \w+)).*", r"\1", each) for each in found)

    def test_faulty_calls_get_warnings_and_sound_ones_none(self) -> None:
        for compiler in COMPILERS:
            with self.subTest(compiler):
                expected = SHORT | MISTYPED if compiler[0].startswith("clang") else SHORT
                self.assertEqual(self.warnings(compiler), sorted(expected.values()))

    def test_they_can_be_turned_off(self) -> None:
        for compiler in COMPILERS[::2]:
            self.assertEqual(self.warnings(compiler, "-DTERN_NO_BUFFER_WARNINGS"), [])

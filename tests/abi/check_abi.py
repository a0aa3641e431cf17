"""Checks one binary interface. A peer is looked for in $PEER_MPIS/{mpich,openmpi}, then where Debian puts it."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ABI = os.environ["ABI"]
BUILD = Path(os.environ["BUILD"])
LIBRARY = Path(os.environ["LIBRARY"])
CC = os.environ["CC"]
HEADER = BUILD / "include" / ("" if ABI == "standard" else f"tern/{ABI}") / "mpi.h"
PROTOTYPES = dict((match[1], match[0]) for match in re.finditer(r"^\w+ (P?MPIX?_\w+)\(.*;$", HEADER.read_text(), re.M))

LAYOUT = ["sizeof(MPI_Status)", "__alignof__(MPI_Status)", "offsetof(MPI_Status, MPI_SOURCE)",
          "offsetof(MPI_Status, MPI_TAG)", "offsetof(MPI_Status, MPI_ERROR)", "sizeof(MPI_Aint)", "sizeof(MPI_Count)",
          "sizeof(MPI_Offset)", "sizeof(MPI_Comm)", "sizeof(MPI_Request)", "sizeof(MPI_File)"]
COMPILE = [CC, "-xc", "-w", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]


def run(*command: str | Path, source: str = "") -> str:
    result = subprocess.run(command, input=source, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stdout


def peer_file(in_peers: str, on_debian: str) -> Path:
    peers = [Path(os.environ["PEER_MPIS"], in_peers)] if "PEER_MPIS" in os.environ else []
    for path in [*peers, *Path("/usr").glob(on_debian)]:
        if path.exists():
            return path
    raise unittest.SkipTest("the peer is not installed")


def peer_header() -> Path:
    return peer_file(*{"standard": ("mpich/include/mpi_abi.h", "include/*/mpich/mpi_abi.h"),
                       "mpich": ("mpich/include/mpi.h", "include/*/mpich/mpi.h"),
                       "openmpi": ("openmpi/include/mpi.h", "lib/*/openmpi/include/mpi.h")}[ABI])


def compile_with(header: Path, source: str, *options: str | Path) -> str:
    return run(*COMPILE, f"-I{header.parent}", "-include", header, "-", *options, source=source)


def constants_of(header: Path) -> set[str]:
    return set(re.findall(r"\bMPIX?_[A-Z0-9_]+\b", compile_with(header, "", "-E", "-dD")))


def expansions(header: Path, names: list[str]) -> dict[str, list[str]]:
    """The symbols that each constant stands for."""
    lines = compile_with(header, "".join(f"@ {name}\n" for name in names), "-E", "-P").split("@ ")[1:]
    symbol = r"\b(?:ompi_\w+|OMPI_C_\w+|MPIR_Dup_fn|MPI_UNWEIGHTED|MPI_\w+_(?:EMPTY|IGNORE|ALL_HANDLES))\b"
    return {name: re.findall(symbol, line) for name, line in zip(names, lines, strict=True)}


def values_in(header: Path, expressions: list[str]) -> dict[str, str]:
    lines = "".join(f'printf("%ld\\n", (long)({each}));' for each in expressions)
    with tempfile.TemporaryDirectory() as folder:
        compile_with(header, f"#include <stdio.h>\n#include <stddef.h>\nint main(void) {{ {lines} }}",
                     "-o", f"{folder}/values")
        return dict(zip(expressions, run(f"{folder}/values").split(), strict=True))


def fortran_constants_in(folder: Path) -> dict[str, str]:
    text = "".join(path.read_text() for path in folder.glob("mpif*.h"))
    return dict(re.findall(r"(?i)parameter\W+(MPI_\w+) *= *(-?\d+)", text))


def names_in(prototype: str) -> list[str]:
    return re.findall(r"(\w+)(?:\[\d*\])*[,)]", prototype)


def symbols_of(library: Path) -> dict[str, tuple[str, int]]:
    """The type and size of each."""
    rows = [line.split() for line in run("nm", "--dynamic", "--defined-only", "--portability", library).splitlines()]
    return {row[0]: (row[1], int(row[3], 16)) for row in rows if len(row) == 4}


def virtual_tables(library: Path) -> dict[str, list[str]]:
    """The members after the destructors, with their parameters in a form that tells only how they are passed."""
    relocations = run("c++filt", source=run("readelf", "--relocs", "--wide", library))
    members = {int(at, 16): re.sub(r" const|MPI::", "", member).replace("&", "*").replace("long long", "long")
               .replace("Datatype,", "Datatype*,")
               for at, member in re.findall(r"(?m)^(\w+) .* MPI::\w+::(\w+\(.*) \+ 0$", relocations)}
    tables = re.findall(r"(\w+) (\w+) \w vtable for MPI::(\w+)", run("nm", "-DCS", "--defined-only", library))
    return {name: [members.get(int(start, 16) + offset, "pure") for offset in range(32, int(size, 16), 8)]
            for start, size, name in tables}


class OwnHeader(unittest.TestCase):
    def test_is_strict_c89_and_cpp98(self) -> None:
        for language, standard in (("c", "c89"), ("c++", "c++98")):
            run(CC, f"-x{language}", f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                f"-I{HEADER.parent}", "-", source="#include <mpi-ext.h>\nMPI_Comm world = MPI_COMM_WORLD;\n")


class PeerHeader(unittest.TestCase):
    def setUp(self) -> None:
        self.peer = peer_header()

    def test_constants_and_layouts_agree(self) -> None:
        shared = sorted(constants_of(HEADER) & constants_of(self.peer) - {
            "MPI_VERSION", "MPI_SUBVERSION", "MPI_SOURCE", "MPI_TAG", "MPI_ERROR"})
        self.assertGreater(len(shared), 250)
        ours, theirs = (expansions(header, shared) for header in (HEADER, self.peer))
        symbolic = [name for name in shared if ours[name] or theirs[name]]
        self.assertEqual({name: ours[name] for name in symbolic}, {name: theirs[name] for name in symbolic})
        numeric = [name for name in shared if name not in symbolic] + LAYOUT
        ours, theirs = (values_in(header, numeric) for header in (HEADER, self.peer))
        differences = {name: (ours[name], theirs[name]) for name in numeric if ours[name] != theirs[name]}
        # A build of MPICH makes those optional types null that its compilers lack.
        self.assertEqual({name: values for name, values in differences.items()
                          if values[1] != theirs.get("MPI_DATATYPE_NULL")}, {})

    def test_fortran_constants_agree(self) -> None:
        if ABI != "standard" and HEADER.with_name("mpif.h").exists():
            folder = peer_file(*{"mpich": ("mpich/include/mpif.h", "include/*/mpich/mpif.h"),
                                 "openmpi": ("openmpi/include/mpif.h", "lib/*/openmpi/include/mpif.h")}[ABI]).parent
            ours, theirs = fortran_constants_in(HEADER.parent), fortran_constants_in(folder)
            # Strings carry their lengths in Fortran, so it does no harm that the peers' limits may be one more.
            shared = [name for name in ours if name in theirs and not re.search("_MAX_|VERSION", name)]
            self.assertGreater(len(shared), 200)
            self.assertEqual({name: (ours[name], theirs[name]) for name in shared if ours[name] != theirs[name]}, {})

    def test_prototypes_agree(self) -> None:
        declared = set(re.findall(r"(\w+)\s*\(", compile_with(self.peer, "", "-E")))
        # The peers disagree among themselves on the partitioned calls, and MPI-1 had no const.
        exceptions = "Psend_init|Precv_init|Pready_list|Type_hindexed$|Type_struct$|f08"
        shared = [name for name in PROTOTYPES if name in declared and not re.search(exceptions, name)]
        self.assertGreater(len(shared), 100)
        compile_with(self.peer, "".join(f"#undef {name}\n{PROTOTYPES[name]}\n" for name in shared), "-fsyntax-only")

    def test_parameters_have_the_names_that_fortran_uses_as_keywords(self) -> None:
        if ABI == "standard":
            theirs = dict(re.findall(r"\b(MPI_\w+)(\(.*\));", self.peer.read_text().replace("indx", "index")))
            shared = [name for name in PROTOTYPES if name in theirs and not re.match("MPI_T_|MPI_Precv", name)]
            self.assertEqual([name for name in shared if names_in(PROTOTYPES[name]) != names_in(theirs[name])], [])

    def test_predefined_objects_have_the_peers_sizes(self) -> None:
        if ABI == "openmpi":
            theirs = symbols_of(peer_file("openmpi/lib/libmpi.so.40", "lib/*/libmpi.so.40"))
            ours = {name: size for name, (_, size) in symbols_of(LIBRARY).items()
                    if name.startswith("ompi_") and name in theirs}
            self.assertGreater(len(ours), 90)
            self.assertEqual(ours, {name: theirs[name][1] for name in ours})


class CxxLibrary(unittest.TestCase):
    def setUp(self) -> None:
        name = "libmpichcxx.so.12" if ABI == "mpich" else "libmpi_cxx.so.40"
        self.peer = peer_file(name, f"lib/*/{name}")
        self.ours = LIBRARY.with_name(name.replace("mpich", "mpi"))

    def test_virtual_tables_agree(self) -> None:
        ours, theirs = virtual_tables(self.ours), virtual_tables(self.peer)
        self.assertEqual(theirs.keys() - ours.keys(), {"Grequest"} if ABI == "openmpi" else set())
        self.assertGreater(len(ours), 15)
        for name, slots in ours.items():
            self.assertEqual(slots, theirs[name], name)

    def test_has_what_the_headers_leave_out(self) -> None:
        ours = symbols_of(self.ours) | symbols_of(LIBRARY)
        # No header uses those that are left out here.
        theirs = {name: (kind, size) for name, (kind, size) in symbols_of(self.peer).items()
                  if kind in "TBDR" and re.match("_ZNK?3MPI(?!.*(InitDatatypeNames|version_string))", name)}
        self.assertGreater(len(theirs), 80)
        self.assertEqual(theirs.keys() - ours.keys(), set())
        self.assertEqual([name for name, (kind, size) in theirs.items() if kind != "T" and ours[name][1] != size], [])


class Exports(unittest.TestCase):
    def test_are_the_api_and_nothing_else(self) -> None:
        symbols = symbols_of(LIBRARY)
        named = set(re.findall(r"\w+", HEADER.read_text()))
        for_fortran = r"tern_fortran_\w+|mpi_f\w+_ignore_|mpipriv[12]_|MPIR_F08_MPI_STATUS\w+"
        for_cxx = r"tern_cxx_\w+|_ZN3MPI9mpi_errnoE"
        self.assertEqual([name for name in symbols.keys() - named
                          if not re.fullmatch(f"{for_fortran}|{for_cxx}", name)], [])
        self.assertEqual({name: symbols.get(name, "-")[0] for name in PROTOTYPES},
                         {name: "T" if name.startswith("P") else "W" for name in PROTOTYPES})

    def test_are_the_whole_standard_and_tests_call_them_all(self) -> None:
        if ABI == "standard":
            functions = {name for name in PROTOTYPES if re.match("MPI_(?!.*_(c|f|f08)2(c|f|f08)$)", name)}
            self.assertEqual((len(functions), sum(name.endswith("_c") for name in functions)), (664, 161))
            programs = [path for path in (BUILD / "tests").glob("*_standard") if path.is_file()]
            self.assertEqual(functions - set(run("nm", "--dynamic", "--undefined-only", *programs).split()), set())


class FatalErrors(unittest.TestCase):
    def job(self, error: str, **environment: str) -> subprocess.CompletedProcess[str]:
        program = BUILD / f"tests/fatal_{ABI}"
        return subprocess.run([BUILD / "bin/mpiexec", "--timeout", "30", "-n", "2", program, error],
                              capture_output=True, text=True, env={**os.environ, **environment}, timeout=60)

    def test_name_the_rank_the_call_and_the_values(self) -> None:
        for error in ("fatal", "abort"):
            job = self.job(error)
            self.assertIn("tern: rank 1: MPI_Recv: source is 9, but the communicator has 2 ranks\n", job.stderr)
            self.assertEqual(job.returncode, 6)  # MPI_ERR_RANK

    def test_outside_the_world_model(self) -> None:
        self.assertRegex(self.job("early").stderr, "MPI_Comm_rank: .*MPI_Init")
        self.assertRegex(self.job("late").stderr, "MPI_Barrier: .*MPI_Finalize")

    def test_the_initial_handler_can_be_chosen(self) -> None:
        self.assertEqual(self.job("early", TERN_INITIAL_ERRHANDLER="mpi_errors_return").returncode, 0)
        self.assertIn('TERN_INITIAL_ERRHANDLER is "x", but', self.job("early", TERN_INITIAL_ERRHANDLER="x").stderr)


if __name__ == "__main__":
    unittest.main()

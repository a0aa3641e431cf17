"""Building programs with the wrappers, and running programs that were built for other MPIs."""

import shutil
import unittest
from pathlib import Path

from support import (ACTOR, ACTOR_SOURCE, FAMILIES, PREFIX, SANITIZED, TERN, Case, Word, build_for_other_mpi,
                     introductions, mpiexec, run)

MPICC = PREFIX / "bin/mpicc"
INCLUDE, LIB = PREFIX / "include", PREFIX / "lib"

needs_plain_build = unittest.skipIf(SANITIZED, "a sanitized library needs a program that is built alike")


class Wrappers(Case):
    def words(self, *command: Word, variables: dict[str, str] | None = None) -> list[str]:
        """What the command prints, as a shell reads it."""
        return self.succeeds(run("sh", "-c",
                                 "printf '%s\\n' " + self.succeeds(run(*command, variables=variables)))).splitlines()

    def test_queries(self) -> None:
        link = self.words(MPICC, "--showme:link")
        self.assertEqual((link[0], link[-1]), (f"-L{LIB}", "-lmpi_abi"))
        self.assertEqual(self.words(MPICC, "-show"), ["cc", f"-I{INCLUDE}", *link])
        self.assertEqual(self.words(MPICC, "-show", "-c", "a b.c", '-DX="$y"'),
                         ["cc", "-c", "a b.c", '-DX="$y"', f"-I{INCLUDE}"])
        self.assertEqual(self.words(PREFIX / "bin/mpic++", "-compile-info"), ["c++", f"-I{INCLUDE}"])
        for part, answer in ("compile", f"-I{INCLUDE}"), ("incdirs", INCLUDE), ("libdirs", LIB), ("libs", "mpi_abi"):
            self.assertEqual(self.words(MPICC, f"-showme:{part}"), [str(answer)])

    def test_choice_of_compiler(self) -> None:
        self.assertEqual(self.words(MPICC, "-cc=echo", "-v"), ["-v", f"-I{INCLUDE}"])
        self.assertEqual(self.words(MPICC, "-c", variables={"TERN_CC": "echo first"}), ["first", "-c", f"-I{INCLUDE}"])

    @needs_plain_build
    def test_a_moved_install_builds_and_runs(self) -> None:
        moved = self.scratch / "new place, too"
        for folder in "bin", "include", "lib":
            shutil.copytree(PREFIX / folder, moved / folder, symlinks=True)
        (self.scratch / "link").symlink_to(moved / "bin/mpicc")
        self.succeeds(run(self.scratch / "link", ACTOR_SOURCE, "-o", self.scratch / "actor"))
        self.assertIn(str(moved), self.succeeds(run("ldd", self.scratch / "actor")))
        self.prints(run(moved / "bin/mpiexec", "-n", 2, self.scratch / "actor"), introductions([0, 1]))
        self.prints(run(moved / "bin/mpiexec", self.scratch / "actor", "system", "echo audit=$LD_AUDIT"), ["audit="])

    @needs_plain_build
    def test_cmake_finds_tern(self) -> None:
        self.write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.10)
            project(user C)
            find_package(MPI REQUIRED)
            add_executable(actor "{ACTOR_SOURCE}")
            target_link_libraries(actor MPI::MPI_C)""")
        self.succeeds(run("cmake", "-G", "Ninja", f"-DMPI_HOME={PREFIX}", ".", cwd=self.scratch))
        self.succeeds(run("ninja", cwd=self.scratch))
        self.assertIn("Tern", self.succeeds(run(self.scratch / "actor", "library")))


@needs_plain_build
class Prebuilt(Case):
    """The other MPI is a library with the right name and symbols, all of which are useless."""

    def build(self, soname: str, *flags: Word) -> Path:
        if not (LIB / FAMILIES[soname]).is_dir():
            self.skipTest(f"the ABI of {soname} is not built")
        return build_for_other_mpi(soname, self.scratch, *flags)

    def test_every_family_despite_its_rpath(self) -> None:
        for soname in FAMILIES:
            with self.subTest(soname):
                program = self.build(soname)
                self.assertLess(run(program).returncode, 0)
                self.prints(mpiexec("-n", 2, program), introductions([0, 1]))

    def test_the_prefix_command_passes_all_words_on(self) -> None:
        words = "ps", "--help", "--", "", "a  b"
        for prefix in ("run",), ("run", "--"):
            self.assertEqual(self.succeeds(run(TERN, *prefix, "printf", "%s|", *words)), "|".join(words) + "|")
        self.assertEqual(run(TERN, "run", "sh", "-c", "exit 7").returncode, 7)
        self.fails(run(TERN, "run", "./absent"), 127, "cannot start ./absent: No such file")
        self.assertRegex(run(TERN, "run").stderr, "command is required")
        self.assertRegex(run(TERN, "rnu").stderr, "not expected: rnu")

    def test_through_wrappers_and_the_loader(self) -> None:
        program = self.build("libmpi_abi.so.1")
        loader = self.succeeds(run("readelf", "-l", program)).split("interpreter: ")[1].split("]")[0]
        self.prints(mpiexec("env", program, ":", "sh", "-c", '"$0"; true', program, ":",
                            loader, "--library-path", self.scratch, program), introductions([0, 1, 2]))

    def test_a_library_loaded_late_by_its_link(self) -> None:
        self.build("libmpi_abi.so.1")
        (self.scratch / "libmpi.so").symlink_to("libmpi_abi.so.1")
        script = "import ctypes, sys; m = ctypes.CDLL(sys.argv[1]); print(m.MPI_Init(None, None), m.MPI_Finalize())"
        self.prints(mpiexec("-n", 2, "python3", "-c", script, self.scratch / "libmpi.so"), ["0 0"] * 2)

    def test_much_static_thread_local_storage(self) -> None:
        source = '__thread char room[900000] __attribute__((tls_model("initial-exec"))); char *use() { return room; }'
        self.succeeds(run("cc", "-shared", "-fPIC", "-o", self.scratch / "libroom.so", "-xc", "-", stdin=source))
        program = self.build("libmpi_abi.so.1", "-Wl,--no-as-needed", self.scratch / "libroom.so")
        self.prints(mpiexec("-n", 2, "sh", "-c", '"$0"; true', program), introductions([0, 1]))

    def test_sanitizers(self) -> None:
        for sanitizer in "address", "leak":
            with self.subTest(sanitizer):
                self.prints(mpiexec("-n", 2, self.build("libmpi_abi.so.1", f"-fsanitize={sanitizer}")),
                            introductions([0, 1]))

    @unittest.skipUnless(shutil.which("valgrind"), "valgrind is not installed")
    def test_valgrind(self) -> None:
        script = 'valgrind -q --leak-check=full "$0"'
        self.prints(mpiexec("valgrind", "-q", "--leak-check=full", ACTOR, ":", "sh", "-c", script,
                            self.build("libmpi_abi.so.1")), introductions([0, 1]))

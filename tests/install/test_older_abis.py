"""New programs for the ABIs of MPICH and Open MPI, with Debian's HDF5 for each as a site's library."""

import re
from pathlib import Path

from moved_install import HERE, PREFIX, Case, needs_all_abis

ABIS = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}  # and what Debian's libraries ask for
STORE = HERE / "project/store.c"
FORTRAN = HERE.parent / "fortran"


@needs_all_abis
class Building(Case):
    def stores_on_tern(self, variables: str = "") -> None:
        """No library of another MPI is loaded, even with no mpiexec to see to that."""
        self.assertEqual(self.shell('"$P/bin/mpiexec" -n 3 ./a.out'), "Tern 1 2 3\n")
        loaded = re.findall(r"libmpi\S* => (.*) \(0x", self.shell(f"{variables} ldd a.out"))
        self.assertGreater(len(loaded), 2)
        self.assertEqual({Path(each).resolve().parents[3] for each in loaded}, {PREFIX})

    def test_hdf5_beside_the_other_mpi_in_every_search_path(self) -> None:
        others = self.shell("dirname /usr/lib/*/libmpi.so.40").strip()
        for abi, wrapper in ("mpich", "mpicc"), ("openmpi", "mpicxx"):
            with self.subTest(abi):
                self.shell('"$P/bin/$1" --abi=$2 "$3" -I/usr/include/hdf5/$2 -L$4 -Wl,-rpath,$4 -lhdf5_$2',
                           wrapper, abi, STORE, others)
                self.stores_on_tern(f"LD_LIBRARY_PATH={others}")

    def test_pkg_config_gives_tern_for_the_mpi_that_hdf5_requires(self) -> None:
        for abi in ABIS:
            with self.subTest(abi):
                self.shell('''export PKG_CONFIG_PATH="$P/lib/tern/$1/pkgconfig"
                    eval "gfortran '$3' $(pkg-config --cflags --libs tern-fortran) -o in_fortran"
                    eval "cc '$2' $(pkg-config --cflags --libs hdf5-$1)"''', abi, STORE, HERE / "project/ranks.f90")
                self.stores_on_tern()
                self.runs_on(PREFIX, "./in_fortran", abi=abi)

    def test_fortran_modules_and_headers(self) -> None:
        for abi in ABIS:
            for arguments in ("classic.F90 $2/library.f90", "../install/project/statuses.f90",
                              "old.F -DPLAIN --mpif-h=plain"):
                with self.subTest(abi=abi, arguments=arguments):
                    self.shell(f'''"$P/bin/mpifort" -w $2/expect.f90 $2/{arguments} --abi=$1
                        "$P/bin/mpiexec" -n 3 ./a.out''', abi, FORTRAN)

    def test_fortran_modules_of_extensions(self) -> None:
        for abi in ABIS:
            with self.subTest(abi):
                said = self.shell('''"$P/bin/mpifort" -w $2/expect.f90 $2/recovery.F90 -DBINDING=3 --abi=$1
                    "$P/bin/mpiexec" --with-ft ulfm -n 3 ./a.out 2>&1''', abi, FORTRAN)
                self.assertIn("recovered", said)

    def test_names_that_mpi_3_removed(self) -> None:
        (self.scratch / "old.c").write_text('''#include <mpi.h>
            int main(void) {
                int lengths[] = {1, 1};
                MPI_Aint places[] = {0, 24}, extent = 0;
                MPI_Datatype parts[] = {MPI_INT, MPI_UB}, padded;
                MPI_Init(0, 0);
                MPI_Type_struct(2, lengths, places, parts, &padded);
                MPI_Type_extent(padded, &extent);
                return MPI_Finalize() || extent != 24;
            }''')
        self.shell('"$P/bin/mpicc" --abi=mpich -Werror=implicit old.c; "$P/bin/mpiexec" -n 3 ./a.out')

    def test_only_petsc_sees_the_other_mpis_version(self) -> None:
        for abi, configured, asked in (("mpich", "PETSC_HAVE_MPICH_NUMVERSION", "MPICH_NUMVERSION"),
                                       ("mpich", "PETSC_PKG_MPICH_NUMVERSION", "MPICH_NUMVERSION"),
                                       ("openmpi", "PETSC_HAVE_OMPI_MAJOR_VERSION", "OMPI_MAJOR_VERSION"),
                                       ("openmpi", "PETSC_PKG_OPENMPI_VERSION_MAJOR", "OMPI_MAJOR_VERSION")):
            source = f"#include <mpi.h>\n{asked}\n#define {configured} 47\n#include <mpi.h>\n{asked}"
            self.assertEqual(self.shell('"$P/bin/mpicc" --abi=$1 -E -P - <<<$2', abi, source).split()[-2:],
                             [asked, "47"])

    def test_the_flag_beats_the_variable(self) -> None:
        self.assertEqual(self.shell('''export TERN_ABI=MPICH; "$P/bin/mpicc" --showme:libs
            "$P/bin/mpicc" --showme:libs --abi=standard'''), "mpifort mpicxx mpi\nmpi_abi\n")

    def test_an_unknown_abi_is_refused(self) -> None:
        for command, message in {
            '"$P/bin/mpicc" --abi=intel': 'mpicc: --abi is "intel", but must be one of standard|mpich|openmpi',
            'TERN_ABI=x "$P/bin/mpif90"': 'mpif90: TERN_ABI is "x", but must be one of standard|mpich|openmpi',
            '"$P/bin/mpicc" --abi mpich': "mpicc: --abi takes its value after an equals sign, as in --abi=mpich",
        }.items():
            self.assertEqual(self.shell(f"! {command} a.c 2>&1"), message + "\n")


@needs_all_abis
class Mixing(Case):
    def test_names_both_libraries_and_the_flag(self) -> None:
        for abi, library in ABIS.items():
            with self.subTest(abi):
                said = self.shell('''"$P/bin/mpicc" "$2" -I/usr/include/hdf5/$1 -lhdf5_$1
                    ! "$P/bin/mpiexec" -n 3 ./a.out 2>&1''', abi, STORE)
                self.assertRegex(said, rf"is not a valid MPI_Comm, .* \./a.out is linked with libmpi_abi.so.1 .*/"
                                       rf"libhdf5_{abi}\S* is linked with {library} .* \./a.out with --abi={abi}\n")

    def test_a_library_that_is_not_called_gets_one_warning(self) -> None:
        said = self.shell('''"$P/bin/mpicc" "$1" -Wl,--no-as-needed -lhdf5_mpich
            "$P/bin/mpiexec" -n 3 ./a.out 2>&1 >/dev/null''', HERE / "project/ranks.c")
        self.assertRegex(said, r"\Atern: warning: the program mixes two ABIs .* --abi=mpich\n\Z")

    def test_a_plugin_that_is_loaded_later(self) -> None:
        (self.scratch / "plugin.c").write_text("#include <mpi.h>\nint meet() { return MPI_Barrier(MPI_COMM_SELF); }")
        (self.scratch / "host.c").write_text('''#include <dlfcn.h>
            #include <mpi.h>
            int main(int count, char** words) {
                MPI_Init(0, 0);
                int binding = count > 1 ? RTLD_NOW | RTLD_DEEPBIND : RTLD_NOW;
                return ((int (*)(void))dlsym(dlopen("./plugin.so", binding), "meet"))();
            }''')
        self.shell('"$P/bin/mpicc" -shared -fPIC plugin.c -o plugin.so; "$P/bin/mpicc" --abi=openmpi host.c -ldl')
        for argument, symptom in ("", "is not a valid MPI_Comm"), ("apart", "called before MPI_Init"):
            self.assertRegex(self.shell('! "$P/bin/mpiexec" ./a.out $1 2>&1', argument),
                             rf"{symptom}, .* compile and link \./plugin.so with --abi=openmpi\n")

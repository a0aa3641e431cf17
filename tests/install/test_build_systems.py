"""Each build system finds the moved install in the way that docs/installing.md gives."""

import shutil

from moved_install import HERE, PREFIX, Case, needs_all_abis


class BuildSystems(Case):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(HERE / "project", self.scratch, dirs_exist_ok=True)

    def builds(self, folder: str, script: str, abi: str = "standard") -> None:
        self.shell(script)
        self.runs_on(PREFIX, *(f"{folder}/in_{language}" for language in ("c", "cpp", "fortran")), abi=abi)

    def test_cmake(self) -> None:
        self.builds("out", 'cmake -G Ninja -B out -DMPI_HOME="$P"; cmake --build out')
        self.assertIn(f"MPIEXEC_EXECUTABLE:FILEPATH={PREFIX}/bin/mpiexec\n",
                      (self.scratch / "out/CMakeCache.txt").read_text())

    def test_meson(self) -> None:
        self.builds("installed/bin", '''export PKG_CONFIG_LIBDIR=$PWD  # hides any development package of Open MPI
            PATH="$P/bin:$PATH" meson setup out --prefix "$PWD/installed"; meson install -C out''')

    def test_autoconf(self) -> None:
        self.builds(".", 'PATH="$P/bin:$PATH"; autoconf; ./configure; sh -e build')

    def test_pkg_config(self) -> None:
        self.builds(".", '''export PKG_CONFIG_PATH="$P/lib/pkgconfig"
            eval "cc ranks.c -o in_c $(pkg-config --cflags --libs tern)"
            eval "c++ ranks.cpp -o in_cpp $(pkg-config --cflags --libs tern)"
            eval "gfortran ranks.f90 -o in_fortran $(pkg-config --cflags --libs tern-fortran)"''')

    @needs_all_abis
    def test_cmake_with_an_older_abi(self) -> None:
        self.builds("out", 'TERN_ABI=mpich cmake -G Ninja -B out -DMPI_HOME="$P"; cmake --build out', "mpich")

    @needs_all_abis
    def test_meson_with_an_older_abi(self) -> None:
        self.builds("installed/bin", '''export PKG_CONFIG_LIBDIR=$PWD
            TERN_ABI=openmpi PATH="$P/bin:$PATH" meson setup out --prefix "$PWD/installed"
            meson install -C out''', "openmpi")

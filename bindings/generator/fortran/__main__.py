"""Generates the Fortran binding of one ABI. Only the standard ABI has modules."""

import argparse
from pathlib import Path

from ..constants import ABIS, read_constants
from ..output import write
from ..table import read_table
from .arguments import routines_of
from .declarations import Declarations
from .entry_points import entry_points
from .sentinels import block_sizes, sentinel_code

BINDINGS = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abi", choices=ABIS, required=True)
    parser.add_argument("--headers", type=Path, required=True, help="the folder for mpif.h")
    parser.add_argument("--sources", type=Path, required=True, help="the folder for the C++")
    options = parser.parse_args()

    table = read_table(BINDINGS / "api")
    constants = read_constants(BINDINGS / "abi/constants.txt", options.abi)
    routines = routines_of(table, options.abi)
    status_size = int(constants["MPI_F_STATUS_SIZE"].value)
    sentinel_header, variables = sentinel_code(options.abi, status_size)
    write(options.sources / "sentinels.hpp", sentinel_header)
    write(options.sources / "fortran_entry_points.cpp",
          entry_points(routines, options.abi, variables, block_sizes(options.abi, status_size)))

    declarations = Declarations(options.abi, constants, [kind["c"] for kind in table.handles], routines)
    write(options.headers / "mpif.h", declarations.header())
    if options.abi == "standard":
        write(options.headers / "tern/plain/mpif.h", declarations.header(interfaces=False))
        write(options.headers / "tern/block-data/mpif.h", declarations.header(interfaces=False, externals=False))
        write(options.headers / "tern/mpi_modules.f90", declarations.modules(BINDINGS / "fortran/modules.f90.in"))


main()

"""Generates the C binding of one ABI."""

import argparse
from pathlib import Path

from .c_header import c_header
from .constants import ABIS, read_constants
from .entry_points import entry_points
from .handles import tables_source, traits_header
from .output import write
from .table import read_table

BINDINGS = Path(__file__).parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abi", choices=ABIS, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--headers", type=Path, required=True, help="the folder for mpi.h")
    parser.add_argument("--sources", type=Path, required=True, help="the folder for the C++")
    options = parser.parse_args()

    table = read_table(BINDINGS / "api")
    constants = read_constants(BINDINGS / "abi/constants.txt", options.abi)
    write(options.headers / "mpi.h", c_header(BINDINGS / "abi", options.abi, table, constants, options.version))
    write(options.sources / "handle_traits.hpp", traits_header(table, constants))
    write(options.sources / "constant_tables.cpp", tables_source(table, constants))
    for chapter in table.chapters:
        write(options.sources / f"{chapter.name}.cpp", entry_points(chapter, options.abi, constants))


main()

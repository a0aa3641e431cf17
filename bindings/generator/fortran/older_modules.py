"""Generates what mpifort --abi needs beyond mpif.h: the standard ABI's modules, fitted to an older ABI's library."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from ..constants import ABIS, read_constants
from ..output import write
from ..table import read_table
from .arguments import routines_of
from .declarations import Declarations
from .sentinels import f08_symbol

BINDINGS = Path(__file__).parents[2]


class OlderDeclarations(Declarations):
    def sentinels(self, statuses: bool | None = None) -> Iterator[str]:
        """MPICH's common blocks mix the statuses with other sentinels, so all are in the shared module."""
        return iter([]) if statuses else super().sentinels()


def changed(text: str, pattern: str, replacement: str) -> str:
    text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
    if not count:
        raise SystemExit(f"{Path(__file__).name}: error: the modules have nothing like {pattern}")
    return text


def with_own_ignored_statuses(f08: str, abi: str) -> str:
    f08 = changed(f08, r"^use tern_mpi_shared\n(implicit none)",
                  r"use tern_mpi_shared, hidden_status => MPI_STATUS_IGNORE, hidden_statuses => MPI_STATUSES_IGNORE\n"
                  r"\1\nprivate hidden_status, hidden_statuses")
    for name in ("MPI_STATUS_IGNORE", "MPI_STATUSES_IGNORE"):
        symbol = f08_symbol(abi, name)
        block = f"/mpi_f08{name[3:].lower()}/"
        f08 = (changed(f08, f"^common {block}.*", rf'\g<0>\nbind(c, name="{symbol}") :: {block}') if symbol
               else changed(f08, block, block.replace("f08", "fortran")))
    return f08


def for_mpich(classic: str, f08: str) -> str:
    classic = changed(classic, r"^(.*:: MPI_SOURCE, .*\n)(.*:: MPI_internal.*\n)", r"\2\1")
    return classic + changed(f08, r"\b(PMPIX?)(_\w+_f08)", r"\1R\2")


def for_openmpi(classic: str, f08: str) -> str:
    """Its mpi_f08 passes a buffer's address, and no descriptor."""
    f08 = changed(f08, r"type\(\*\).*?(, asynchronous)? :: (\w+)\(\.\.\)",
                  r"!GCC$ ATTRIBUTES NO_ARG_CHECK :: \2\n  !DIR$ IGNORE_TKR \2\n  type(*)\1 :: \2(*)")
    f08 = changed(f08, r"_f08ts\b", "_f08")
    return classic + changed(f08, r"(_SUBARRAYS_SUPPORTED|_PROTECTS_NONBLOCKING) = \.true\.", r"\1 = .false.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abi", choices=ABIS[1:], required=True)
    parser.add_argument("--headers", type=Path, required=True, help="the folder of mpif.h")
    options = parser.parse_args()
    abi, folder = options.abi, options.headers / "tern"

    table = read_table(BINDINGS / "api")
    routines = [each for each in routines_of(table, abi) if abi == "mpich" or not each.procedure.large]
    declarations = OlderDeclarations(abi, read_constants(BINDINGS / "abi/constants.txt", abi),
                                     [kind["c"] for kind in table.handles], routines)
    write(folder / "plain/mpif.h", declarations.header(interfaces=False))
    write(folder / "block-data/mpif.h", declarations.header(interfaces=False, externals=False))
    classic, f08 = re.split(r"(?m)^(?=module mpi_f08$)", declarations.modules(BINDINGS / "fortran/modules.f90.in"))
    fit = for_mpich if abi == "mpich" else for_openmpi
    write(folder / "mpi_modules.f90", fit(classic, with_own_ignored_statuses(f08, abi)))


main()

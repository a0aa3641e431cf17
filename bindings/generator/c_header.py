"""Writes an ABI's mpi.h, in the common subset of C89 and C++."""

from itertools import groupby
from pathlib import Path

from .buffer_warnings import buffer_warnings
from .constants import Constant
from .model import Table

OPENING = """\
#ifndef TERN_MPI_H
#define TERN_MPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif
"""

CLOSING = """
#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
"""

FOR_PETSC = """\
/* PETSc refuses an mpi.h that lacks the version of the MPI that it was built with, so it alone is told that version.
   This lies outside the include guard because a program may include mpi.h before PETSc's configuration. */"""


def definition(constant: Constant) -> str:
    name, c_type, value = constant.name, constant.section, constant.value
    if value == "variable":
        return f"extern {c_type} const {name};"
    if constant.is_object:
        return f"extern struct tern_predefined_{c_type} {value};\n#define {name} (({c_type})(void*)&{value})"
    if constant.is_alias or constant.is_integer:
        return f"#define {name} {f'({value})' if value.startswith('-') else value}"
    return f"#define {name} (({c_type}){value})"


def section(name: str, constants: list[Constant]) -> str:
    if name.startswith("enum "):
        members = ",\n".join(f"    {each.name} = {each.value}" for each in constants)
        return f"typedef {name} {{\n{members}\n}} {name.split()[1]};\n"
    return "".join(f"{definition(each)}\n" for each in constants)


def c_header(abi_folder: Path, abi: str, table: Table, constants: dict[str, Constant], version: str) -> str:
    parts = [f"/* Tern {version}: MPI-5.0 with the {abi} binary interface. Generated from the API table. */", OPENING,
             f'#define TERN_MPI_VERSION "{version}"\n', (abi_folder / abi / "types.h").read_text()]
    parts += [section(name, list(group)) for name, group in groupby(constants.values(), lambda each: each.section)]
    parts.append((abi_folder / "common_types.h").read_text())
    parts += [f"{each.prototype(prefix + each.name)};" for prefix in ("", "P") for each in table.procedures(abi)]
    parts += [buffer_warnings(table.procedures(abi), constants), CLOSING]
    if abi != "standard":
        parts += [FOR_PETSC, (abi_folder / abi / "petsc.h").read_text()]
    return "\n".join(parts)

"""Writes mpif.h, and the source of the modules."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

from ..constants import Constant
from .arguments import WIDE_KINDS, Routine
from .interfaces import Binding, classic_interfaces, f08_interfaces
from .sentinels import SENTINELS, common_blocks
from .symbols import CALLBACK_BLOCK, CALLBACKS

STATUS_FIELDS = {"MPI_F_SOURCE": "MPI_SOURCE", "MPI_F_TAG": "MPI_TAG", "MPI_F_ERROR": "MPI_ERROR"}
FIXED_FORM_WIDTH = 72
MPICH_KEY_PREFIXES = (0x64, 0x66)  # its predefined attribute keys are one more in Fortran

# An error unless default integers have 4 bytes. It calls no KIND(), which may be a variable of the program.
INTEGER_GUARD = "integer,parameter::MPI_I4(2)=(/0,0_4/) ! no -fdefault-integer-8"

SIZEOF_IN_HEADER = ["interface", "subroutine MPI_Sizeof(a,b,c)", "  type(*) a(..)", "  integer b, c", "end subroutine",
                    "end interface"]

ERROR_HANDLER = """\
  subroutine MPI_{0}_errhandler_function(handle, error_code)
    import
    type(MPI_{0}) :: handle
    integer :: error_code
  end subroutine"""
ATTRIBUTE_CALLBACKS = """\
  subroutine MPI_{0}_copy_attr_function(old, keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    import
    type(MPI_{1}) :: old
    integer :: keyval, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
  end subroutine
  subroutine MPI_{0}_delete_attr_function(handle, keyval, attribute_val, extra_state, ierror)
    import
    type(MPI_{1}) :: handle
    integer :: keyval, ierror
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
  end subroutine"""
OBJECT_CALLBACKS = [ERROR_HANDLER.format(each) for each in ("Comm", "File", "Session", "Win")] + [
    ATTRIBUTE_CALLBACKS.format(*each) for each in (("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win"))]


@dataclass(frozen=True)
class Declarations:
    abi: str
    constants: dict[str, Constant]
    handle_types: list[str]
    routines: list[Routine]

    def integers(self) -> Iterator[str]:
        values = {**dict.fromkeys(WIDE_KINDS.values(), 8), "MPI_INTEGER_KIND": 4}
        for name, constant in self.constants.items():
            if constant.is_integer and constant.number is not None and not name.startswith("MPI_T_"):
                # Fortran counts from 1, and its strings have no terminating null character.
                change = (name in STATUS_FIELDS) - name.startswith("MPI_MAX_")
                change += self.abi == "mpich" and constant.number >> 24 in MPICH_KEY_PREFIXES
                values[STATUS_FIELDS.get(name, name.replace("MPI_F_", "MPI_"))] = constant.number + change
        yield from (f"integer, parameter :: {name} = {value}" for name, value in values.items())
        yield f"integer(8), parameter :: MPI_DISPLACEMENT_CURRENT = {self.constants['MPI_DISPLACEMENT_CURRENT'].number}"

    def handles(self, typed: bool) -> Iterator[str]:
        for name, constant in self.constants.items():
            if constant.section in self.handle_types and typed:
                yield f"type({constant.section}), parameter :: {name} = {constant.section}({constant.number})"
            elif constant.section in self.handle_types:
                yield f"integer, parameter :: {name} = {constant.number}"

    def sentinels(self, statuses: bool | None = None) -> Iterator[str]:
        for block, names in common_blocks(self.abi).items():
            if statuses in (None, "STATUS" in names[0]):
                yield from (SENTINELS[name].format(name) for name in names)
                yield from (f"common /{block}/ {name}" for name in names)

    def callbacks(self, typed: bool) -> Iterator[str]:
        for name, constant in self.constants.items():
            if "_function" in constant.section and typed:
                if constant.section not in ("MPI_Copy_function*", "MPI_Delete_function*"):
                    yield f"procedure({constant.section.removesuffix('*')}) :: {name}"
            elif "_function" in constant.section and not name.endswith("_C"):
                yield f"external {name}"

    def classic(self) -> list[str]:
        """What mpif.h and the mpi module have, and mpi_f08 has in another form."""
        features = [f"logical, parameter :: {name} = .false."
                    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING")]
        return [*features, *self.handles(typed=False)]

    def header(self, interfaces: bool = True, externals: bool = True) -> str:
        lines = [INTEGER_GUARD, *self.integers(), *self.classic(), *self.sentinels()]
        for routine in (each for each in self.routines if each.procedure.result):
            result = "real(8)" if routine.procedure.result == "double" else "integer(8)"
            names = [f"P{routine.name}"] + ([] if interfaces and routine.arguments else [routine.name])
            lines += [f"{result}{', external' if externals else ''} :: {name}" for name in names]
        if externals:
            lines += self.callbacks(typed=False)
        else:
            lines += [line for name in CALLBACKS for line in (f"integer {name}", f"common /{CALLBACK_BLOCK}/ {name}")]
        if interfaces:
            lines += [*SIZEOF_IN_HEADER, *classic_interfaces(self.routines, Binding.HEADER)]
        lines = [line.strip() if line.lstrip().startswith("!") else f"      {line}" for line in lines]
        assert max(len(line) for line in lines) <= FIXED_FORM_WIDTH
        return "\n".join(["! Tern MPI. Generated from the API table; valid in fixed and free form.", *lines, ""])

    def operators(self) -> Iterator[tuple[str, str]]:
        """The part of each before and after `contains`."""
        for name in self.handle_types:
            for word, operator in (("equal", "=="), ("unequal", "/=")):
                function = f"{word}{name[3:].lower()}"
                yield (f"interface operator({operator})\n  module procedure {function}\nend interface\n"
                       f"private {function}",
                       f"elemental logical function {function}(a, b)\n  type({name}), intent(in) :: a, b\n"
                       f"  {function} = a%MPI_VAL {operator} b%MPI_VAL\nend function")

    def extensions(self, module: str, announcements: Path) -> list[str]:
        names = [name for name, constant in self.constants.items() if constant.is_integer]
        names += [prefix + each.name for each in self.routines for prefix in ("", "P")]
        uses = [f"use {module}, only: {name}" for name in names if name.startswith(("MPIX_", "PMPIX_"))]
        return uses + [line.strip() for line in announcements.read_text().splitlines() if not line.startswith("!")]

    def modules(self, template: Path) -> str:
        types = [f"type, bind(c) :: {name}\n  integer(c_int) :: MPI_VAL\nend type" for name in self.handle_types]
        shared = [*self.integers(), *self.sentinels(statuses=False), *types, *(each[0] for each in self.operators())]
        classic = [*self.classic(), *self.callbacks(typed=False), *self.sentinels(statuses=True),
                   *classic_interfaces(self.routines, Binding.MODULE)]
        f08 = [*self.handles(typed=True), *self.callbacks(typed=True), *f08_interfaces(self.routines)]
        parts = {"shared": shared, "operators": [each[1] for each in self.operators()], "classic": classic,
                 "object_callbacks": OBJECT_CALLBACKS, "f08": f08}
        for module in ("mpi", "mpi_f08"):
            parts[f"extensions_of_{module}"] = self.extensions(module, template.with_name("mpif-ext.h"))
        return Template(template.read_text()).safe_substitute({key: "\n".join(each) for key, each in parts.items()})

"""What a C parameter is in Fortran. Its declaration and its standard name tell, unless its kind says otherwise."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from ..model import Parameter, Procedure, Table


class Role(Enum):
    ABSENT = auto()
    INTEGER = auto()
    LOGICAL = auto()
    INDEX = auto()  # counts from 1
    HANDLE = auto()
    STATUS = auto()
    F_STATUS = auto()  # these two keep their types in all bindings
    F08_STATUS = auto()
    CHOICE = auto()
    STRING = auto()
    STRING_SIZE = auto()  # leaves out the terminating null character
    STRINGS = auto()
    CALLBACK = auto()
    POINTER = auto()
    ADDRESS = auto()  # a void* that is an address-sized integer
    SHORT_ADDRESS = auto()  # a void* or MPI_Aint that MPI-1 made a default integer
    WEIGHTS = auto()
    ERROR_CODES = auto()


ROLE_BY_NAME = {"buflen": Role.STRING_SIZE, "pset_len": Role.STRING_SIZE, "array_of_errcodes": Role.ERROR_CODES,
                "f_status": Role.F_STATUS, "f08_status": Role.F08_STATUS}
ROLE_BY_TYPE = {"void": Role.CHOICE, "char": Role.STRING, "MPI_Status": Role.STATUS}
WIDE_KINDS = {"MPI_Aint": "MPI_ADDRESS_KIND", "MPI_Offset": "MPI_OFFSET_KIND", "MPI_Count": "MPI_COUNT_KIND"}


@dataclass(frozen=True)
class Argument:
    parameter: Parameter
    role: Role
    c_type: str  # without const, stars and brackets
    is_array: bool
    intent: str  # in, out or inout

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def kind(self) -> str | None:
        """Of an integer that is wider than the default."""
        if self.role in (Role.ADDRESS, Role.POINTER):
            return WIDE_KINDS["MPI_Aint"]
        return WIDE_KINDS.get(self.c_type) if self.role is Role.INTEGER else None


@dataclass(frozen=True)
class Routine:
    procedure: Procedure
    all_arguments: list[Argument]

    @property
    def name(self) -> str:
        return self.procedure.name

    @property
    def arguments(self) -> list[Argument]:
        return [each for each in self.all_arguments if each.role is not Role.ABSENT]

    @property
    def has_ierror(self) -> bool:
        return not self.procedure.result and self.name != "MPI_Pcontrol"

    def having(self, *roles: Role) -> list[Argument]:
        return [each for each in self.arguments if each.role in roles]

    @property
    def f08_name(self) -> str:
        return self.name + ("_f08ts" if self.having(Role.CHOICE) else "_f08")

    @property
    def has_pointer_form(self) -> bool:
        """Outside mpi_f08 its pointer is an integer, or in a second specific procedure a C_PTR."""
        return any(each.name == "baseptr" for each in self.having(Role.POINTER))

    @property
    def new_request(self) -> Argument | None:
        return next((each for each in self.arguments if each.c_type == "MPI_Request" and each.intent == "out"), None)

    @property
    def keeps_buffers(self) -> bool:
        """Whether it uses them after it has returned, with no request of a whole operation that ends this."""
        has_window = any(each.c_type == "MPI_Win" for each in self.arguments)
        return bool(re.search("attach|_begin|Psend|Precv", self.name)) or (has_window and not self.new_request)


def role_of(parameter: Parameter, c_type: str, levels: int, procedure: Procedure, handles: set[str]) -> Role:
    said = parameter.kind["fortran"].upper()
    if c_type == "char" and levels > 1 and "spawn" in procedure.name:
        return Role.STRINGS
    if said or parameter.name in ROLE_BY_NAME:
        return ROLE_BY_NAME.get(parameter.name) or Role[said]
    if c_type == "MPI_Aint" and "standard" not in procedure.abis:
        return Role.SHORT_ADDRESS
    if "_function" in c_type:
        return Role.CALLBACK
    return Role.HANDLE if c_type in handles else ROLE_BY_TYPE.get(c_type, Role.INTEGER)


def argument_of(parameter: Parameter, procedure: Procedure, handles: set[str]) -> Argument:
    declaration = parameter.declaration("@")
    c_type = next(iter(re.findall(r"\w+", declaration.replace("const ", ""))), "")
    levels = declaration.count("*") + declaration.count("[")
    role = role_of(parameter, c_type, levels, procedure, handles)
    is_array = (parameter.name.startswith("array_of_") or role in (Role.WEIGHTS, Role.STRINGS)
                or ("[" in declaration and role is not Role.STRING))
    intent = "in" if procedure.name == "MPI_Cancel" else parameter.direction.replace("free", "inout")
    return Argument(parameter, role, c_type, is_array, intent)


def routines_of(table: Table, abi: str) -> list[Routine]:
    handles = {kind["c"] for kind in table.handles}
    return [Routine(procedure, [argument_of(each, procedure, handles) for each in procedure.parameters])
            for procedure in table.procedures(abi) if not procedure.c_only]

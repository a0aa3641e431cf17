"""Writes interface blocks, for mpif.h and the two modules."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from string import ascii_lowercase

from .arguments import WIDE_KINDS, Argument, Role, Routine


class Binding(Enum):
    HEADER = auto()
    MODULE = auto()
    F08 = auto()


# The call may leave these as they are, or they may be sentinels.
NO_OUT_INTENT = (Role.CHOICE, Role.STATUS, Role.WEIGHTS, Role.ERROR_CODES)

# Without TARGET, gfortran optimises as if the call kept no pointer to the argument.
OUTLIVES_CALL = ", target, asynchronous"


@dataclass(frozen=True)
class Interface:
    routine: Routine
    binding: Binding
    c_pointer: bool = False

    @property
    def f08(self) -> bool:
        return self.binding is Binding.F08

    @property
    def name(self) -> str:
        return self.routine.f08_name if self.f08 else self.routine.name + "_cptr" * self.c_pointer

    def dummy(self, name: str) -> str:
        """One letter in mpif.h, where a line cannot be continued in a way that suits every source form."""
        names = [each.name for each in self.routine.arguments] + ["ierror"]
        return ascii_lowercase[names.index(name)] if self.binding is Binding.HEADER else name

    def integer(self, kind: str | None) -> str:
        return f"integer({8 if self.binding is Binding.HEADER else kind})" if kind else "integer"

    def is_unchecked(self, argument: Argument) -> bool:
        return not self.f08 and (argument.role is Role.CHOICE or argument.name == "buffer_addr")

    def type_of(self, argument: Argument) -> str:
        match argument.role:
            case _ if self.is_unchecked(argument): return "integer"
            case Role.CHOICE: return "type(*)"
            case Role.LOGICAL: return "logical"
            case Role.STRING | Role.STRINGS: return "character(len=*)"
            case Role.F08_STATUS: return "type(MPI_Status)"
            case Role.HANDLE | Role.STATUS if self.f08: return f"type({argument.c_type})"
            case Role.POINTER if self.f08 or self.c_pointer: return "type(c_ptr)"
        return self.integer(argument.kind)

    def shape_of(self, argument: Argument) -> str:
        if self.is_unchecked(argument) or argument.role is Role.CHOICE:
            return "(..)" if self.f08 else "(*)"
        bounds = ["*"] * argument.is_array
        if argument.role is Role.F_STATUS or (argument.role is Role.STATUS and not self.f08):
            bounds.insert(0, "MPI_STATUS_SIZE" if self.binding is not Binding.HEADER else "*")
        elif argument.name in ("ranges", "array_of_argv"):
            bounds.insert(0, "3" if argument.name == "ranges" else self.dummy("count"))
        return f"({','.join(bounds)})" if bounds else ""

    def attributes(self, argument: Argument) -> str:
        if self.routine.new_request and argument.role is Role.INTEGER and argument.intent == "inout":
            return ", intent(inout)" * self.f08 + OUTLIVES_CALL
        if not self.f08:
            return ""
        text = "" if argument.intent != "in" and argument.role in NO_OUT_INTENT else f", intent({argument.intent})"
        if argument.role is Role.STRING and argument.intent == "out" and self.routine.having(Role.STRING_SIZE):
            text = ""
        outlives = self.routine.new_request or self.routine.keeps_buffers or self.routine.name == "MPI_Get_address"
        return text + (OUTLIVES_CALL if argument.role is Role.CHOICE and outlives else "")

    def declarations(self) -> Iterator[str]:
        for argument in self.routine.arguments:
            name = self.dummy(argument.name)
            if argument.role is Role.CALLBACK:
                yield f"procedure({argument.c_type}) :: {name}" if self.f08 else f"external {name}"
                continue
            if self.is_unchecked(argument):
                yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}"
                yield f"!DIR$ IGNORE_TKR {name}"
            yield f"{self.type_of(argument)}{self.attributes(argument)} :: {name}{self.shape_of(argument)}"
        if self.routine.has_ierror:
            yield f"integer{', optional, intent(out)' if self.f08 else ''} :: {self.dummy('ierror')}"

    def body(self) -> list[str]:
        result = self.routine.procedure.result
        unit = "function" if result else "subroutine"
        names = [each.name for each in self.routine.arguments] + ["ierror"] * self.routine.has_ierror
        separator = "," if self.binding is Binding.HEADER else ", "
        head = f"{unit} {self.name}({separator.join(self.dummy(each) for each in names)})"
        inside = ["use, intrinsic :: iso_c_binding, only: c_ptr"] * self.c_pointer
        inside += ["import"] * (self.binding is not Binding.HEADER)
        inside += self.declarations()
        if result:
            result_type = "real(8)" if result == "double" else self.integer(WIDE_KINDS[result])
            inside.append(f"{result_type} {self.name}")
        return [" &\n    ".join(textwrap.wrap(head, 110)), *(f"  {each}" for each in inside), f"end {unit}"]

    def signature(self) -> list[str]:
        """What tells the specific procedures of a generic one apart. All wide integers have one kind."""
        return ["wide" if each.kind else each.role.name for each in self.routine.arguments]


def block(generic: str, interfaces: list[Interface], twin: bool) -> list[str]:
    lines = [f"interface {generic}".strip(), *(line for each in interfaces for line in each.body()), "end interface"]
    if twin:
        lines += [f"procedure({each.name}) :: P{each.name}" for each in interfaces]
    if twin and generic:
        lines += [f"interface P{generic}", *(f"  procedure P{each.name}" for each in interfaces), "end interface"]
    return lines


def classic_interfaces(routines: list[Routine], binding: Binding) -> Iterator[str]:
    for routine in routines:
        needed = binding is Binding.MODULE or any(each.kind for each in routine.arguments)
        if needed and not routine.procedure.large:
            forms = [Interface(routine, binding)] + [Interface(routine, binding, True)] * routine.has_pointer_form
            yield from block(routine.name * routine.has_pointer_form, forms, twin=binding is Binding.MODULE)


def f08_interfaces(routines: list[Routine]) -> Iterator[str]:
    generics: dict[str, list[Interface]] = {}
    for routine in (each for each in routines if not each.name.startswith(("MPI_Attr_", "MPI_Keyval_"))):
        interface = Interface(routine, Binding.F08)
        # A generic name cannot tell callbacks apart.
        specifics = generics.setdefault(routine.name.removesuffix("" if routine.having(Role.CALLBACK) else "_c"), [])
        if interface.signature() not in (each.signature() for each in specifics):
            specifics.append(interface)
    for generic, specifics in generics.items():
        yield from block(generic, specifics, twin=True)

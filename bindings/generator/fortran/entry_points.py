"""Writes the C++ of an ABI's Fortran library. One function serves every binding that passes the same bits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..entry_points import EXPORT, FORTRAN_PREFIX, depends_on_language
from .arguments import Argument, Role, Routine
from .symbols import CALLBACK_BLOCK, CALLBACKS, other_symbols, with_twin, written_procedures

KEEP_LEADING_BLANKS = ("comm_name", "type_name", "win_name", "string")
AT_ROOT = "is_root(*root, *comm)"
MAY_BE_SENTINELS = (Role.CHOICE, Role.STATUS, Role.WEIGHTS, Role.ERROR_CODES, Role.STRINGS, Role.CALLBACK)


def named(symbol: str) -> str:
    """A declarator for it. A symbol in capitals may be a macro of mpi.h."""
    return f'symbol_{symbol} asm("{symbol}")' if symbol.isupper() else symbol


def identifier(symbol: str) -> str:
    return named(symbol).split()[0]


def alias(symbol: str, target: str) -> str:
    return f'{EXPORT} [[gnu::weak, gnu::alias("{target}")]] decltype({target}) {named(symbol)};'


def declaration(argument: Argument) -> str:
    if argument.role in (Role.CHOICE, Role.POINTER, Role.STATUS, Role.F08_STATUS):
        pointee = "void"
    elif argument.role in (Role.STRING, Role.STRINGS):
        pointee = "char"
    elif argument.role is Role.CALLBACK:
        pointee = argument.c_type
    else:
        pointee = ("MPI_Aint" if argument.role is Role.ADDRESS else argument.c_type) if argument.kind else "int"
    return f"{pointee}* {argument.name}"


@dataclass(frozen=True)
class Writer:
    routine: Routine
    abi: str

    def length(self, argument: Argument) -> str:
        name, given = argument.name, argument.parameter.length
        if name in ("sendtypes", "recvtypes") and "eighbor" in self.routine.name:
            return f"neighbour_count(*comm, Direction::{'out' if name == 'sendtypes' else 'in'})"
        if name in ("sendtypes", "recvtypes"):
            return ("is_in_place(sendbuf) ? 0 : " if name == "sendtypes" else "") + "peer_count(*comm)"
        if "spawn" in self.routine.name:
            return f"{AT_ROOT} ? *count : 0"
        if given not in [each.name for each in self.routine.arguments]:
            raise SystemExit(f"{self.routine.name}: error: Fortran needs the length of {name} to be a parameter")
        return f"*{given}"

    def handle(self, argument: Argument) -> str:
        name, c_type = argument.name, argument.c_type
        if self.abi == "mpich" and c_type != "MPI_File":
            return f"*{name}" if argument.parameter.by_value else name
        if argument.parameter.by_value:
            return f"to_c<{c_type}>(*{name})"
        if argument.is_array:
            return f"Handles<{c_type}>({name}, {self.length(argument)}, Intent::{argument.intent})"
        return f"OneHandle<{c_type}>({name}, Intent::{argument.intent})"

    def in_c(self, argument: Argument, f08: bool) -> str:
        name, reads = argument.name, argument.intent == "in"
        text = f"{name}, {name}_length"
        match argument.role:
            case Role.ABSENT: return "{}"
            case Role.HANDLE: return self.handle(argument)
            case Role.CHOICE: return f"choice({name})"
            case Role.STATUS: return f"status_in_c({name})"
            case Role.F08_STATUS: return f"static_cast<MPI_F08_status*>({name})"
            case Role.WEIGHTS: return f"weights_in_c({name})"
            case Role.ERROR_CODES: return f"is_errcodes_ignore({name}) ? MPI_ERRCODES_IGNORE : {name}"
            case Role.INDEX: return f"Indices({name}{', outcount' if argument.is_array else ''})"
            case Role.STRING_SIZE: return f"StringSize({name})"
            case Role.STRING if reads:
                return f"InString({text}, Trim::{'end' if name in KEEP_LEADING_BLANKS else 'both'})"
            case Role.STRING: return f"OutString({text})"
            case Role.STRINGS if name == "argv":
                return f"Words::until_blank({AT_ROOT} ? {name} : nullptr, {name}_length)"
            case Role.STRINGS:
                return f"{'ArgumentLists' if name == 'array_of_argv' else 'Words'}({text}, {self.length(argument)})"
            case Role.ADDRESS if self.routine.name == "MPI_Grequest_start": return name  # see kinds/generalized.cpp
            case Role.ADDRESS | Role.SHORT_ADDRESS if reads and argument.c_type == "void":
                return f"reinterpret_cast<void*>(MPI_Aint{{*{name}}})"
            case Role.SHORT_ADDRESS if argument.is_array: return f"widened({name}, {self.length(argument)}).data()"
            case Role.SHORT_ADDRESS if not reads: return f"Narrowed({name})"
            case Role.POINTER if name == "buffer_addr" and not f08: return f"((void){name}, Narrowed(nullptr))"
            case Role.CALLBACK: return f"callback({name})"
            case _ if name == "ranges": return f"reinterpret_cast<int(*)[3]>({name})"
        return f"*{name}" if argument.parameter.by_value else name

    @property
    def callee(self) -> str:
        """MPICH's Fortran goes through the C names, and the tools built for it count on that."""
        if depends_on_language(self.routine.procedure):
            return FORTRAN_PREFIX + self.routine.name
        return self.routine.name if self.abi == "mpich" else f"P{self.routine.name}"

    @property
    def hidden_lengths(self) -> list[str]:
        return [f"{each.name}_length" for each in self.routine.having(Role.STRING, Role.STRINGS)]

    def function(self, name: str, declarations: list[str], body: str) -> str:
        ending = ["int* ierror"] * self.routine.has_ierror + [f"std::size_t {each}" for each in self.hidden_lengths]
        result = self.routine.procedure.result or "void"
        return f"{result} {name}({', '.join(declarations + ending)}) {{\n    {body}\n}}"

    def by_address(self, name: str, f08: bool) -> str:
        values = [self.in_c(each, f08) for each in self.routine.all_arguments if each.c_type]
        call = f"{self.callee}({', '.join(values)})"
        body = (f"set_error(ierror, {call});" if self.routine.has_ierror
                else f"return {call};" if self.routine.procedure.result else f"{call};")
        return self.function(name, [declaration(each) for each in self.routine.arguments], body)

    def address_in(self, buffer: Argument) -> str:
        """A section can become a datatype if the count and datatype that follow it describe all of it, and only it."""
        if re.search("Get_address|Free_mem|Win_detach|_end", self.routine.name):
            return f"{buffer.name}->address"
        arguments = self.routine.arguments
        following = arguments[arguments.index(buffer) + 1:][:2]
        described = (len(following) == 2 and following[0].name.endswith("count")
                     and following[1].c_type == "MPI_Datatype"
                     and not re.search("(?i)gather|scatter|alltoall|reduce|scan", self.routine.name))
        description = [each.name for each in following if described]
        return f"sections.open({', '.join([f'*{buffer.name}', f'Intent::{buffer.intent}', *description])})"

    def by_descriptor(self, name: str, inner: str) -> str:
        routine, buffers = self.routine, self.routine.having(Role.CHOICE)
        values = [f"{each.name}_" if each in buffers else each.name for each in routine.arguments]
        lines = [f"Sections sections(Copies::{'impossible' if routine.keeps_buffers else 'possible'});",
                 *(f"void* {each.name}_ = {self.address_in(each)};" for each in buffers),
                 f'if (sections.accepted("{routine.name}")) '
                 f"{inner}({', '.join([*values, '&sections.code', *self.hidden_lengths])});",
                 f"set_error(ierror, sections.close({routine.new_request.name if routine.new_request else ''}));"]
        declarations = [f"const Descriptor* {each.name}" if each in buffers else declaration(each)
                        for each in routine.arguments]
        return self.function(name, declarations, "\n    ".join(lines))

    def respelling(self, name: str, inner: str) -> str:
        """For the other name manglings, so that the usual one pays nothing for their common blocks."""
        arguments = self.routine.arguments
        values = [f"respelled({each.name})" if each.role in MAY_BE_SENTINELS else each.name for each in arguments]
        values += ["ierror"] * self.routine.has_ierror + self.hidden_lengths
        return self.function(name, [declaration(each) for each in arguments], f"{inner}({', '.join(values)});")

    def definitions(self) -> Iterator[str]:
        routine, large = self.routine, self.routine.procedure.large
        classic = f08 = f"call_{routine.name}"
        if self.callee.startswith(FORTRAN_PREFIX):
            yield f"{EXPORT} decltype(P{routine.name}) {self.callee};"
        yield f"[[gnu::noinline]] {self.by_address(classic, f08=large)}"
        if routine.having(Role.CHOICE) and self.abi != "openmpi":
            yield self.by_descriptor(f08 := f"{classic}_f08", classic)
        elif self.by_address(classic, f08=True) != self.by_address(classic, f08=large):
            yield self.by_address(f08 := f"{classic}_f08", f08=True)
        f08_name = routine.f08_name.removesuffix("ts" if self.abi == "openmpi" else "")
        yield from (alias(symbol, f08) for symbol in with_twin(self.abi, f08_name))
        if large:
            return
        other = classic
        if routine.having(*MAY_BE_SENTINELS):
            yield self.respelling(other := f"{classic}_respelled", classic)
        for name in [routine.name] + [f"{routine.name}_cptr"] * routine.has_pointer_form:
            yield from (alias(symbol, classic) for symbol in with_twin(self.abi, name))
            yield from (alias(symbol, other) for symbol in with_twin(self.abi, name, other_symbols))


def callback_block() -> Iterator[str]:
    yield f"alignas(32) {EXPORT} int {CALLBACK_BLOCK}_[{len(CALLBACKS)}];\nvoid* procedure_at(void* address) {{"
    for index, target in enumerate(CALLBACKS.values()):
        yield f"    if (address == &{CALLBACK_BLOCK}_[{index}]) return reinterpret_cast<void*>({target});"
    yield "    return address;\n}"


def other_blocks(sizes: dict[str, int]) -> Iterator[str]:
    """The common blocks under the other manglings, and the one callback that is known by its address."""
    sizes = {**sizes, CALLBACK_BLOCK: 4 * len(CALLBACKS)}
    symbols = {symbol: block for block in sizes for symbol in other_symbols(block)}
    for symbol, block in symbols.items():
        yield f"alignas(32) {EXPORT} std::array<char, {sizes[block]}> {named(symbol)};"
    yield "[[gnu::noinline]] void* usual_address(void* address) {"
    for symbol, block in symbols.items():
        yield (f"    if (auto offset = std::uintptr_t(address) - std::uintptr_t(&{identifier(symbol)}); "
               f"offset < {sizes[block]}) return reinterpret_cast<char*>({block}_) + offset;")
    for symbol in other_symbols("mpi_conversion_fn_null"):
        yield f"    if (address == (void*){identifier(symbol)}) return (void*)convert_nothing;"
    yield "    return address;\n}"


def entry_points(routines: list[Routine], abi: str, variables: str, block_sizes: dict[str, int]) -> str:
    if abi == "openmpi":
        routines = [each for each in routines if not each.procedure.large]
    return "\n".join([
        "// Generated from the API table.\n#include <array>\n",
        '#include "fortran/procedures.hpp"\n#include "fortran/sections.hpp"\n#include "fortran/strings.hpp"\n',
        variables, 'namespace tern::fortran {\nextern "C" {\n', *callback_block(),
        *(line for routine in routines for line in Writer(routine, abi).definitions()),
        *(alias(symbol, target) for symbol, target in written_procedures(abi)), *other_blocks(block_sizes), "}\n}\n"])

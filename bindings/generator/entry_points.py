"""Writes the C entry points of a chapter."""

import re
from collections.abc import Container
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from .model import Chapter, Parameter, Procedure

FORTRAN_PREFIX = "tern_fortran_"
EXPORT = '[[gnu::visibility("default")]]'


def mentions(code: str) -> set[str]:
    """The variables in some C++."""
    return set(re.findall(r"(?<![\w.])(?<!->)(?<!::)[A-Za-z_]\w*\b(?!\(|::)", re.sub(r'"[^"]*"', "", code)))


def depends_on_language(procedure: Procedure) -> bool:
    """Such a procedure has a second entry point, for the Fortran library to call."""
    fields = [text for each in procedure.parameters for text in each.kind.fields.values()]
    return "language" in mentions(" ".join([procedure.expression, *fields]))


@dataclass(frozen=True)
class Conversion:
    """The statements for one parameter before and after the call."""

    before: str
    after: str = ""


@dataclass(frozen=True)
class Converter:
    parameter: Parameter
    constants: Container[str]  # of the ABI

    @property
    def core(self) -> str:
        return self.parameter.kind["core"] or "int"

    @property
    def error_class(self) -> str:
        return f"ErrorClass::{self.parameter.kind['error'] or 'arg'}"

    def pairs(self, field: str) -> list[tuple[str, str]]:
        pairs = [each.partition("=") for each in self.parameter.kind[field].split()]
        return [(name, value) for name, _, value in pairs if name in self.constants or not name.startswith("MPI")]

    def to_core(self, value: str) -> str:
        kind, invalid = self.parameter.kind, f"invalid_constant<{self.core}>($, $name, {self.error_class})"
        if flags := self.pairs("flags"):
            bits = " | ".join(f"($ & {name} ? static_cast<int>({core}) : 0)" for name, core in flags)
            code = f"$ & ~({' | '.join(name for name, _ in flags)}) ? {invalid} : static_cast<{self.core}>({bits})"
        else:
            choices = "".join(f"$ == {name} ? {core} : " for name, core in self.pairs("map"))
            code = choices + (kind["in"] or (invalid if choices else "$"))
        return self.parameter.expand(code, value)

    def from_core(self, value: str) -> str:
        kind, pairs = self.parameter.kind, self.pairs("map")
        if flags := self.pairs("flags"):
            code = " | ".join(f"(static_cast<int>($) & static_cast<int>({core}) ? {name} : 0)" for name, core in flags)
        else:
            otherwise = kind["out"] or (pairs.pop()[0] if pairs and not kind["in"] else "$")
            code = "".join(f"$ == {core} ? {name} : " for name, core in pairs) + otherwise
        return self.parameter.expand(code, value)

    def input(self) -> str:
        parameter, raw = self.parameter, f"{self.parameter.name}_"
        if parameter.length is not None:
            return (f'read_array<{self.core}>({raw}, {parameter.length}, "{parameter.name}", '
                    f"[&](const auto& item) -> {self.core} {{ return {self.to_core('item')}; }})")
        by_value = parameter.direction == "in" or parameter.is_pointer
        return self.to_core(raw if by_value else f'*binding::required({raw}, "{parameter.name}")')

    def guarded(self, statement: str) -> str:
        return f"if ({self.parameter.condition}) {{ {statement} }}" if self.parameter.condition else statement

    def variable(self, value: str) -> str:
        if self.parameter.condition:
            value = f"when({self.parameter.condition}, [&]() -> decltype(auto) {{ return {value}; }})"
        return f"auto&& {self.parameter.name} = {value};"

    def output(self) -> Conversion:
        parameter, name = self.parameter, self.parameter.name
        if parameter.length is None:
            declaration, check = f"{self.core} {name}{{}};", f'binding::required({name}_, "{name}");'
            store = f"*{name}_ = {self.from_core(name)};"
            if "takes_errors" in parameter.kind["traits"]:  # a constructor that fails leaves the null handle
                check += f" *{name}_ = HandleTraits<{parameter.kind['class']}>::null();"
        else:
            declaration = f"Results<{self.core}> {name}; const Count {name}_length = {parameter.length};"
            check = f'required_array({name}_, {name}_length, "{name}");'
            store = (f"write_array({name}_, {name}_length, {name}, "
                     f"[&](const auto& item) {{ return {self.from_core('item')}; }});")
        if parameter.direction == "inout":
            check = f"{name} = {self.input()};"
        if parameter.kind["store"]:
            store = parameter.expand(parameter.kind["store"], name) + ";"
        return Conversion(f"{declaration} {self.guarded(check)}", self.guarded(store))

    def conversion(self) -> Conversion:
        parameter, kind, name = self.parameter, self.parameter.kind, self.parameter.name
        if kind["view"] and not (parameter.direction == "in" and kind["in"]):
            return Conversion(self.variable(parameter.expand(kind["view"], f"{name}_")))
        if parameter.direction == "free":
            return Conversion(self.variable(f'owned_object<{kind["class"]}>({name}_, "{name}")'),
                              f"close_handle({name}, {name}_);")
        if parameter.direction == "in" or (parameter.direction == "inout" and kind.is_handle):
            return Conversion(self.variable(self.input()))
        return self.output()


def error_taker(procedure: Procedure) -> Parameter | None:
    takers = (each for each in procedure.parameters if "takes_errors" in each.kind["traits"])
    return next((each for each in takers if each.direction != "out"), None)


def statements(procedure: Procedure, constants: Container[str]) -> list[str]:
    """Checks the error's object first, then the others from left to right, each after those that it mentions."""
    conversions = {each.name: Converter(each, constants).conversion() for each in procedure.parameters}
    uses = {name: mentions(f"{each.before} {each.after}") - {name, f"{name}_"} for name, each in conversions.items()}
    used = mentions(procedure.expression).union(*uses.values())
    taker = error_taker(procedure)
    pending = [name for name in conversions if name in used or f"{name}_" not in used]
    pending.sort(key=lambda name: taker is None or name != taker.name)
    needs = {name: mentions(conversions[name].before) & set(pending) - {name} for name in pending}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise SystemExit(f"{procedure.name}: error: parameters need each other: {error.args[1]}") from None
    ordered: list[str] = []
    while len(ordered) < len(pending):
        ordered.append(next(name for name in pending if name not in ordered and needs[name] <= set(ordered)))
    after = [each.after for name, each in conversions.items() if name in pending and each.after]
    return [*(conversions[name].before for name in ordered), f"{procedure.expression};", *after]


def judgement(procedure: Procedure) -> str:
    taker = error_taker(procedure)
    if procedure.name.startswith("MPI_T_"):
        return f'judge_without_handler(error, "{procedure.name}")'
    if procedure.error_target:
        handle = next((each for each in mentions(procedure.error_target) if each.endswith("_")), "")
        find = f"[](std::uintptr_t {handle}) -> ErrorTarget* {{ return {procedure.error_target}; }}"
        return f'judge(error, "{procedure.name}", {find}, bits_of({handle or 0}))'
    if taker:
        return f'judge_on<{taker.kind["class"]}>(error, "{procedure.name}", {taker.name}_)'
    return f'judge(error, "{procedure.name}")'


def body(procedure: Procedure, constants: Container[str], language: str) -> str:
    lines = [f"constexpr bool large = {str(procedure.large).lower()};",
             f"constexpr Language language = Language::{language};"]
    if procedure.result:
        lines += [f"auto&& {each.name} = {each.name}_;" for each in procedure.parameters if each.name != "varargs"]
        lines.append(f"return {procedure.expression};")
    else:
        lines += ["Verdict verdict;", "try {", f'    const Call this_call("{procedure.name}");',
                  *(f"    {each}" for each in statements(procedure, constants)), "    return MPI_SUCCESS;",
                  f"}} catch (const std::exception& error) {{ verdict = {judgement(procedure)}; }}",
                  "return verdict.deliver();"]
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def definition(procedure: Procedure, constants: Container[str]) -> str:
    name = procedure.name
    code = f"{EXPORT} {procedure.prototype('P' + name, '_')} {body(procedure, constants, 'c')}"
    code += f'{EXPORT} [[gnu::weak, gnu::alias("P{name}")]] decltype(P{name}) {name};\n'
    if depends_on_language(procedure) and not procedure.c_only:
        code += f"{EXPORT} {procedure.prototype(FORTRAN_PREFIX + name, '_')} {body(procedure, constants, 'fortran')}"
    return code


def entry_points(chapter: Chapter, abi: str, constants: Container[str]) -> str:
    procedures = [each for each in chapter.procedures if abi in each.abis]
    of_kinds = [header for procedure in procedures for each in procedure.parameters if not procedure.result
                for header in each.kind["include"].split()]
    includes = dict.fromkeys(['"kinds/errors.hpp"', '"kinds/values.hpp"', *chapter.includes, *of_kinds])
    return "\n".join([
        f"// Generated from api/{chapter.name}.api.",
        *(f"#include {each}" for each in includes),
        '\n#pragma GCC diagnostic ignored "-Wunused-variable"\n#pragma GCC diagnostic ignored "-Wunused-parameter"',
        '#pragma GCC diagnostic ignored "-Wunused-but-set-variable"\n',
        'namespace tern::binding {\nextern "C" {\n',
        *(definition(each, constants) for each in procedures),
        "}\n}\n"])

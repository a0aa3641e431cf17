"""Writes the C++ that takes one parameter to the core and back."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from .model import Parameter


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

    @property
    def reads_array(self) -> bool:
        return self.parameter.length is not None and self.parameter.direction != "out" and not self.is_view

    @property
    def is_view(self) -> bool:
        kind = self.parameter.kind
        return bool(kind["view"]) and not (self.parameter.direction == "in" and kind["in"])

    @property
    def reader_name(self) -> str:
        return re.sub(r"\W", "_", f"read_{self.parameter.kind.name}_of_{self.parameter.c_type}")

    def reader(self) -> str:
        """The function that reads all arrays of this kind and C type. Chapters may be compiled together."""
        item = Converter(replace(self.parameter, name="@"), self.constants).to_core("item").replace('"@"', "name")
        return f"""\
#ifndef DEFINED_{self.reader_name}
#define DEFINED_{self.reader_name}
[[gnu::noinline, gnu::flatten]] inline std::vector<{self.core}> {self.reader_name}(
    const {self.parameter.c_type}* array, Count length, const char* name) {{
    return read_array<{self.core}>(array, length, name, [&](auto item) -> {self.core} {{ return {item}; }});
}}
#endif
"""

    def input(self) -> str:
        parameter, raw = self.parameter, f"{self.parameter.name}_"
        if parameter.length is not None:
            length = f"({parameter.condition}) ? {parameter.length} : 0" if parameter.condition else parameter.length
            return f'{self.reader_name}({raw}, {length}, "{parameter.name}")'
        by_value = parameter.direction == "in" or parameter.is_pointer
        return self.to_core(raw if by_value else f'*binding::required({raw}, "{parameter.name}")')

    def guarded(self, statement: str) -> str:
        return f"if ({self.parameter.condition}) {{ {statement} }}" if self.parameter.condition else statement

    def variable(self, value: str) -> str:
        kind, condition = self.parameter.kind, self.parameter.condition
        if condition and not self.reads_array:
            value = f"&{value}" if kind.is_handle and not kind.name.endswith("?") else value
            value = f"({condition}) ? ({value}) : std::remove_cvref_t<decltype({value})>{{}}"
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
        if self.is_view:
            return Conversion(self.variable(parameter.expand(kind["view"], f"{name}_")))
        if parameter.direction == "free":
            return Conversion(self.variable(f'owned_object<{kind["class"]}>({name}_, "{name}")'),
                              f"close_handle({name}, {name}_);")
        if parameter.direction == "in" or (parameter.direction == "inout" and kind.is_handle):
            return Conversion(self.variable(self.input()))
        return self.output()

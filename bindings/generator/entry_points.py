"""Writes the C entry points of a chapter."""

import re
import textwrap
from collections.abc import Container, Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from .conversions import Converter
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
        return "judge_without_handler(error, procedure)"
    if procedure.error_target:
        handle = next((each for each in mentions(procedure.error_target) if each.endswith("_")), "")
        find = f"[](std::uintptr_t {handle}) -> ErrorTarget* {{ return {procedure.error_target}; }}"
        return f"judge(error, procedure, {find}, bits_of({handle or 0}))"
    if taker:
        return f'judge_on<{taker.kind["class"]}>(error, procedure, {taker.name}_)'
    return "judge(error, procedure)"


def shard_choice(procedure: Procedure) -> str:
    """The last argument of the entry point's Call, if any."""
    if not procedure.sharded:
        return ""
    for each in procedure.parameters:
        if each.kind["shard"] and each.direction != "out":
            address = f"{'&' if each.by_value else ''}{each.name}_"
            unchecked = replace(each, length=each.length and f"{each.length}_")
            return ", " + unchecked.expand(each.kind["shard"].replace("&$", address), f"{each.name}_")
    return ", any_shard()"


def braces(lines: list[str]) -> str:
    return "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"


def origin(procedure: Procedure) -> list[str]:
    return [f'const char* const procedure = "{procedure.name}";', "void* const caller = __builtin_return_address(0);"]


def call_or_referee(procedure: Procedure) -> str:
    """The quick way into the lock is closed while there is a referee, so it need not ask for one."""
    arguments = ", ".join(f"{each.name}_" for each in procedure.parameters)
    return (f"bool was_slow;\nconst Call this_call(procedure, caller{shard_choice(procedure) or ', {}'}, was_slow);\n"
            "if (was_slow && tool::replay::has_referee) [[unlikely]]\n"
            f"    return refereed_{procedure.name}({arguments});")


def refereed_twin(procedure: Procedure, constants: Container[str]) -> Iterator[str]:
    if procedure.refereed:
        lines = [*statements(replace(procedure, expression=procedure.refereed), constants), "return MPI_SUCCESS;"]
        prototype = procedure.prototype(f"refereed_{procedure.name}", "_")
        yield f"[[gnu::noinline, gnu::flatten]] static {prototype} {braces(lines)}\n"


def body(procedure: Procedure, constants: Container[str], hot: bool = False, language: str = "c") -> list[str]:
    lines = [f"constexpr bool large = {str(procedure.large).lower()};",
             f"constexpr Language language = Language::{language};"]
    if procedure.result:
        lines += [f"auto&& {each.name} = {each.name}_;" for each in procedure.parameters if each.name != "varargs"]
        return [*lines, f"return {procedure.expression};"]
    call = f"const {'Call' if hot else 'OutOfLineCall'} this_call(procedure, caller{shard_choice(procedure)});"
    if procedure.refereed:
        call = call_or_referee(procedure)
    attempt = braces([call, *statements(procedure, constants), "return MPI_SUCCESS;"])
    return [*lines, "Verdict verdict;", f"try {attempt}",
            f"catch (const std::exception& error) {{ verdict = {judgement(procedure)}; }}", "return verdict.deliver();"]


def exported(procedure: Procedure, lines: list[str], hot: bool = False) -> str:
    name, attribute = procedure.name, "flatten" if hot else "cold"
    code = braces(origin(procedure) + lines)
    return (f"{EXPORT} [[gnu::{attribute}]] {procedure.prototype('P' + name, '_')} {code}\n"
            f'{EXPORT} [[{"" if hot else "gnu::cold, "}gnu::weak, gnu::alias("P{name}")]] decltype(P{name}) {name};\n')


def alone(procedure: Procedure, constants: Container[str], hot: bool) -> Iterator[str]:
    yield from refereed_twin(procedure, constants)
    yield exported(procedure, body(procedure, constants, hot), hot)
    if depends_on_language(procedure) and not procedure.c_only:
        lines = origin(procedure) + body(procedure, constants, language="fortran")
        yield f"{EXPORT} [[gnu::cold]] {procedure.prototype(FORTRAN_PREFIX + procedure.name, '_')} {braces(lines)}\n"


def together(procedures: list[Procedure], constants: Container[str]) -> Iterator[str]:
    """One body for an entry's forms. It takes the widest counts, and every parameter that its family appends."""
    widest = max(procedures, key=lambda each: each.large)
    own = widest.parameters[:widest.own_count]
    forms = list({each.expression: each for each in procedures}.values())
    cases = [replace(form, parameters=form.parameters[form.own_count:]) for form in forms]
    switch = " else ".join(f"if (form == {number}) {braces(statements(case, constants))}"
                           for number, case in enumerate(cases))
    parameters = {each.name: each for each in own + [each for case in cases for each in case.parameters]}
    declarations = ", ".join(each.declaration(f"{name}_") for name, each in parameters.items())
    shared = f"forms_of_{widest.name}"
    lines = body(replace(widest, parameters=own, expression=switch), constants)
    yield (f"[[gnu::cold, gnu::noinline]] static int {shared}({declarations}, const char* procedure, void* caller, "
           f"int form) {braces(lines)}\n")
    for procedure in procedures:
        has = [each.name for each in procedure.parameters]
        values = ", ".join(f"{name}_" if name in has else "{}" for name in parameters)
        number = [each.expression for each in forms].index(procedure.expression)
        yield exported(procedure, [f"return {shared}({values}, procedure, caller, {number});"])


def definitions(procedures: list[Procedure], constants: Container[str], hot: set[str]) -> Iterator[str]:
    groups: dict[tuple[str, ...], list[Procedure]] = {}
    for each in procedures:
        apart = each.name in hot or depends_on_language(each) or "large" in mentions(each.expression)
        pointees = [parameter.c_type for parameter in each.parameters[:each.own_count] if not parameter.by_value]
        groups.setdefault((each.name,) if apart else (each.entry, "", *pointees), []).append(each)
    for group in groups.values():
        yield from together(group, constants) if len(group) > 1 else alone(group[0], constants, group[0].name in hot)


def entry_points(chapter: Chapter, abi: str, constants: Container[str]) -> str:
    procedures = [each for each in chapter.procedures if abi in each.abis]
    of_kinds = [header for procedure in procedures for each in procedure.parameters if not procedure.result
                for header in each.kind["include"].split()]
    includes = dict.fromkeys(['"kinds/errors.hpp"', '"kinds/shards.hpp"', '"kinds/values.hpp"',
                              *chapter.includes, *of_kinds])
    converters = [Converter(each, constants) for procedure in procedures for each in procedure.parameters]
    readers = dict.fromkeys(each.reader() for each in converters if each.reads_array)
    return "\n".join([
        f"// Generated from api/{chapter.name}.api.",
        *(f"#include {each}" for each in includes),
        '\n#pragma GCC diagnostic ignored "-Wunused-variable"\n#pragma GCC diagnostic ignored "-Wunused-parameter"',
        '#pragma GCC diagnostic ignored "-Wunused-but-set-variable"\n',
        "namespace tern::binding {\n", *readers, 'extern "C" {\n',
        *definitions(procedures, constants, chapter.hot),
        "}\n}\n"])

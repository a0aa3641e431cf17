"""Writes what ties an ABI's predefined handles and error classes to the core's."""

from .constants import Constant
from .model import Kind, Table

CPP_KEYWORDS = {"char", "short", "int", "unsigned", "long", "float", "double", "assert"}

# Open MPI's programs reserve this many bytes for their copy of a predefined object.
OBJECT_SIZES = {"MPI_Comm": 512, "MPI_Datatype": 512, "MPI_Win": 512, "MPI_Session": 512, "MPI_Group": 256,
                "MPI_Info": 256, "MPI_Request": 256, "MPI_Message": 256, "MPI_Errhandler": 1024, "MPI_File": 1536,
                "MPI_Op": 2048}


def core_name(constant: Constant) -> str:
    """MPI_2INT is two_int, MPI_ERR_ASSERT is assert_ and MPI_T_ERR_MEMORY is t_memory."""
    name = constant.name.partition("_")[2].replace("ERR_", "").lower()
    name = f"two_{name[1:]}" if name.startswith("2") else name
    return f"{name}_" if name in CPP_KEYWORDS else name


def members(section: str, constants: dict[str, Constant]) -> list[Constant]:
    return [each for each in constants.values() if each.section == section and not each.is_alias]


def traits(number: int, kind: Kind, predefined: list[Constant]) -> str:
    core = kind["class"]
    return f"""\
template <>
struct HandleTraits<{core}> {{
    using Handle = {kind['c']};
    static constexpr char type_name[] = "{kind['c']}";
    static constexpr char null_name[] = "{predefined[0].name}";
    static constexpr unsigned number = {number};
    static constexpr ErrorClass error_class = ErrorClass::{kind['error']};
    static constexpr bool frees_predefined = {str('frees_predefined' in kind['traits']).lower()};
    static Handle null() {{ return {predefined[0].name}; }}
    static const PredefinedHandle<Handle> predefined[{len(predefined)}];
}};
"""


def traits_header(table: Table, constants: dict[str, Constant]) -> str:
    classes = "".join(f"{'struct' if 'slab' in kind['traits'] else 'class'} {kind['class']};\n"
                      for kind in table.handles)
    specialisations = "\n".join(traits(number, kind, members(kind["c"], constants))
                                for number, kind in enumerate(table.handles, 1))
    return (f"// Generated from the API table; part of kinds/handle.hpp.\n#pragma once\n\n"
            f"namespace tern {{\n{classes}}}\n\nnamespace tern::binding {{\n\n{specialisations}\n}}\n")


def predefined_handles(kind: Kind, predefined: list[Constant]) -> str:
    slots = {each.name: f"static_cast<Slot>({kind['slot']}::{core_name(each)})" if kind["slot"] and index else index
             for index, each in enumerate(predefined)}
    if predefined[0].is_object:  # a handle's place in the list is then its number in Fortran
        predefined = sorted(predefined, key=lambda each: each.number or 0)
        assert [each.number for each in predefined] == list(range(len(predefined)))
    rows = "".join(f"    {{{each.name}, {slots[each.name]}}},\n" for each in predefined)
    return f"const PredefinedHandle<{kind['c']}> HandleTraits<{kind['class']}>::predefined[] = {{\n{rows}}};\n"


def tables_source(table: Table, constants: dict[str, Constant]) -> str:
    headers = ["kinds/errors.hpp", "kinds/handle.hpp"]
    includes = [f'"{each}"' for each in headers] + [kind["include"].strip() for kind in table.handles if kind["slot"]]
    objects = [each for each in constants.values() if each.is_object]
    errors = members("error class", constants)
    return "\n".join([
        "// Generated from abi/constants.txt.",
        *(f"#include {each}" for each in includes),
        *(f"struct tern_predefined_{c_type} {{ alignas(8) char unused[{OBJECT_SIZES[c_type]}]; }};"
          for c_type in dict.fromkeys(each.section for each in objects)),
        *(f"tern_predefined_{each.section} {each.value};" for each in objects),
        "\nnamespace tern::binding {\n",
        *(predefined_handles(kind, members(kind["c"], constants)) for kind in table.handles),
        "const ErrorCodes error_codes = [] {\n    ErrorCodes codes{};",
        *(f"    codes[static_cast<int>(ErrorClass::{core_name(each)})] = {each.name};" for each in errors),
        "    return codes;\n}();\n\n}\n"])

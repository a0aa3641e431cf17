"""Writes the part of mpi.h that has the compiler warn of a buffer that is too short, or of the wrong type.

It defines no macro with a procedure's name, since programs and profilers define and redefine those.
"""

from collections.abc import Iterator
from itertools import count

from .constants import Constant
from .model import Parameter, Procedure

# C types that are stored alike have the same letter, as in Python's struct module.
C_TYPES = {"int": "i", "unsigned": "I", "long": "q", "unsigned long": "Q", "long long": "q", "float": "f",
           "double": "d"}

# Each of these adds a millisecond to clang's time for any file that includes mpi.h.
TYPED_PROCEDURES = """
    Send Ssend Isend Issend Recv Irecv Sendrecv Bcast Ibcast Gather Gatherv Scatter Scatterv Allgather Allgatherv
    Alltoall Alltoallv Reduce Ireduce Allreduce Iallreduce Scan Exscan Put Get Accumulate
    File_read File_read_at File_read_all File_read_at_all File_write File_write_at File_write_all File_write_at_all
""".split()

# The size and the letter of datatypes. Programs use those without a letter for buffers of any type.
DATATYPES = {
    (1, ""): "BYTE PACKED CHAR SIGNED_CHAR UNSIGNED_CHAR INT8_T UINT8_T C_BOOL",
    (2, "h"): "SHORT INT16_T",
    (2, "H"): "UNSIGNED_SHORT UINT16_T",
    (4, "i"): "INT INT32_T",
    (4, "I"): "UNSIGNED UINT32_T",
    (8, "q"): "LONG LONG_LONG INT64_T AINT OFFSET COUNT",
    (8, "Q"): "UNSIGNED_LONG UNSIGNED_LONG_LONG UINT64_T",
    (4, "f"): "FLOAT",
    (8, "d"): "DOUBLE",
    (16, "g"): "LONG_DOUBLE",
    (8, ""): "2INT FLOAT_INT C_FLOAT_COMPLEX CXX_FLOAT_COMPLEX",
    (16, ""): "C_DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX",
}

FRAME = """
/* Warnings of buffers that are too short or of the wrong type. Define TERN_NO_BUFFER_WARNINGS to do without. */
#if !defined(TERN_NO_BUFFER_WARNINGS) && defined(__GNUC__) && defined(__LP64__) && !defined(__CUDACC__) && \\
    !defined(__HIP__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER) && !defined(__EDG__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#endif
{tables}
#define TERN_QUOTE(name) #name
#define TERN_LINKED_AS(name) __asm__(TERN_QUOTE(name))
/* MPI_IN_PLACE may count as an object of no size. */
#define TERN_IS_SHORT(buffer, count, size) \\
    ((count) > 0 && __builtin_object_size(buffer, 0) > 0 && __builtin_object_size(buffer, 0) < (size_t)(count) * (size))

#if defined(__clang__)
#if __clang_major__ >= 10
#pragma clang diagnostic ignored "-Wgcc-compat"
#pragma clang diagnostic ignored "-Wlanguage-extension-token"
#pragma clang diagnostic ignored "-Wbad-function-cast"
/* This lets a condition cast a handle to an integer. */
#define TERN_FOLD(condition) (__builtin_constant_p(1) ? (condition) : 0)
#define TERN_KNOWN(condition) (__builtin_constant_p(condition) && (condition))
#define TERN_WARN_IF(condition, text) __attribute__((__diagnose_if__(TERN_FOLD(condition), text, "warning")))
{clang_sizes}

/* A call with a pointer of the wrong type prefers an overload, which links to the same procedure. */
#define TERN_INSTEAD_OF(name, letter, buffer, datatype, condition, text) TERN_LINKED_AS(name) \\
    __attribute__((__overloadable__, __diagnose_if__(1, text, "warning"), __enable_if__(TERN_FOLD( \\
        TERN_LETTER(datatype) % letter != 0 && !TERN_KNOWN(!buffer) && condition), "")))
#define TERN_WRONG(type) " points to " #type ", but its datatype is of another type"
#ifdef __cplusplus
#define TERN_OVERLOADS {overloads}
extern "C++" {{
#else
/* Without the last, a pointer that loses a qualifier would suit all of them equally. */
#define TERN_OVERLOADS {overloads} \\
    TERN_OVERLOAD(const volatile void, '~', " is const or volatile, which this call discards")
#endif
#pragma clang diagnostic ignored "-Wduplicate-decl-specifier"
{clang_types}
#ifdef __cplusplus
}}
#endif
#endif

#elif __GNUC__ >= 9 && defined(__OPTIMIZE__) && !defined(__NO_INLINE__)
#define TERN_INLINE extern __inline __attribute__((__always_inline__, __gnu_inline__, __artificial__))
{gcc_sizes}
#endif
#pragma GCC diagnostic pop
#endif
"""


def tables(constants: dict[str, Constant]) -> str:
    """Strings that a handle indexes, which compilers can fold. No letter divides another, and all divide zero."""
    handles = {each.name: int(each.value, 0) for each in constants.values()
               if each.section == "MPI_Datatype" and not each.is_alias}
    values = {0, *handles.values()}
    modulus = next(each for each in count(len(values)) if len({value % each for value in values}) == len(values))
    sizes, letters = ["\\0"] * modulus, ["\\0"] * modulus
    for (size, letter), names in DATATYPES.items():
        for name in names.split():
            index = handles[f"MPI_{name}"] % modulus
            sizes[index], letters[index] = f"\\{size:o}", letter or "\\0"
    index_of = f"[(unsigned)(size_t)(datatype) % {modulus}]"
    return (f'#define TERN_SIZE(datatype) (size_t)"{"".join(sizes)}"{index_of}\n'
            f'#define TERN_LETTER(datatype) "{"".join(letters)}"{index_of}')


def name_of(parameter: Parameter | str) -> str:
    """One that hides none of the program's."""
    return f"tern_{parameter if isinstance(parameter, str) else parameter.name}"


def parameter_list(procedure: Procedure, retyped: Parameter | None = None) -> str:
    declarations = (each.declaration(name_of(each)).replace("void", "type", each is retyped)
                    for each in procedure.parameters)
    return f"({', '.join(declarations)})"


def short_buffers(procedure: Procedure) -> Iterator[tuple[Parameter, str, str]]:
    """Each with its condition and its warning. A buffer that some ranks do not use may be a dummy."""
    numbers = {each.name for each in procedure.parameters if each.by_value}
    for each in procedure.parameters:
        if each.condition not in (None, "serves(root)", "root != proc_null"):
            continue
        if procedure.entry.startswith("Neighbor") or procedure.entry.startswith("Exscan") and each.direction == "out":
            continue
        if "count" in each.arguments and "datatype" in each.arguments:
            length, size = each.arguments["count"], f"TERN_SIZE({name_of(each.arguments['datatype'])})"
            words = f"{length} items of {each.arguments['datatype']}"
        elif each.length is not None and each.length in numbers and each.direction != "out":
            length, size, words = each.length, f"sizeof *{name_of(each)}", f"{each.length} items"
        else:
            continue
        used = "" if each.condition is None else f"{name_of('root')} >= 0 && "
        yield (each, f"{used}TERN_IS_SHORT({name_of(each)}, {name_of(length)}, {size})",
               f'"{procedure.name}: {each.name} is too short for {words}"')


def clang_sizes(procedure: Procedure) -> Iterator[str]:
    if warnings := [f"\n    TERN_WARN_IF({condition}, {text})" for _, condition, text in short_buffers(procedure)]:
        yield f"int {procedure.name}{parameter_list(procedure)}{''.join(warnings)};"


def gcc_sizes(procedure: Procedure) -> Iterator[str]:
    name, parameters = procedure.name, parameter_list(procedure)
    arguments = f"({', '.join(map(name_of, procedure.parameters))})"
    tests = []
    for buffer, condition, text in short_buffers(procedure):
        alias = f"tern_short_{buffer.name}_in_{name}"
        yield f"int {alias}{parameters} TERN_LINKED_AS({name}) __attribute__((__warning__({text})));"
        tests.append(f"    {{\n        const int tern_is_short = {condition};\n"
                     f"        if (__builtin_constant_p(tern_is_short) && tern_is_short) return {alias}{arguments};\n"
                     "    }\n")
    if tests:
        yield f"int tern_call_{name}{parameters} TERN_LINKED_AS({name});"
        yield f"TERN_INLINE int {name}{parameters} {{\n{''.join(tests)}    return tern_call_{name}{arguments};\n}}"


def clang_types(procedure: Procedure) -> Iterator[str]:
    """For a call's first buffer, or its second if the first is MPI_IN_PLACE: two wrong ones would be ambiguous."""
    if procedure.name.removeprefix("MPI_") not in TYPED_PROCEDURES:
        return
    buffers = [each for each in procedure.parameters if "datatype" in each.arguments]
    checked = [(buffers[0], "1")]
    if "in_place" in buffers[0].kind.name or "MPI_IN_PLACE" in (buffers[0].condition or ""):
        checked.append((buffers[1], f"TERN_KNOWN({name_of(buffers[0])} == MPI_IN_PLACE)"))
    for buffer, condition in checked:
        datatype = buffer.arguments["datatype"]
        yield (f"#define TERN_OVERLOAD(type, letter, fault) int {procedure.name}{parameter_list(procedure, buffer)} "
               f"\\\n    TERN_INSTEAD_OF({procedure.name}, letter, {name_of(buffer)}, {name_of(datatype)}, "
               f'{condition}, "{procedure.name}: {buffer.name}" fault);\n'
               "TERN_OVERLOADS\n#undef TERN_OVERLOAD")


def buffer_warnings(procedures: list[Procedure], constants: dict[str, Constant]) -> str:
    """Nothing for an ABI whose datatypes are addresses, which a compiler cannot look up."""
    if constants["MPI_INT"].is_object:
        return ""
    plain = [each for each in procedures if not each.result and not each.large]
    overloads = " ".join(f"\\\n    TERN_OVERLOAD({c_type}, '{letter}', TERN_WRONG({c_type}))"
                         for c_type, letter in C_TYPES.items())
    parts = {write.__name__: "\n".join(line for each in plain for line in write(each))
             for write in (clang_sizes, clang_types, gcc_sizes)}
    return FRAME.format(tables=tables(constants), overloads=overloads, **parts)

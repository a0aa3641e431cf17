"""The linker's names for what fortran/procedures.hpp defines, which the peers' modules spell in their own ways."""

from collections.abc import Callable, Iterator

HANDLES = ("comm", "datatype", "errhandler", "file", "group", "info", "message", "op", "request", "session", "win")
ATTRIBUTE_CALLBACKS = {"null_copy_fn": "copy_nothing", "dup_fn": "copy_address", "null_delete_fn": "delete_nothing"}
CALLBACKS = {
    **{f"mpi_{kind}_{role}": target for kind in ("comm", "type", "win")
       for role, target in ATTRIBUTE_CALLBACKS.items()},
    **{f"mpi_{role}": target.replace("address", "integer") for role, target in ATTRIBUTE_CALLBACKS.items()},
    "mpi_conversion_fn_null": "convert_nothing", "mpi_conversion_fn_null_c": "convert_nothing"}

# BLOCK DATA forbids EXTERNAL, so in its mpif.h the callbacks are integers in this common block.
CALLBACK_BLOCK = "mpi_fortran_callbacks"

# The size in bytes of each type that MPI_SIZEOF has a specific procedure for.
MPICH_SIZEOF = {"ch1": 1, "cx8": 8, "cx16": 16, "i1": 1, "i2": 2, "i4": 4, "i8": 8, "l4": 4, "r4": 4, "r8": 8}
NUMBER_SIZES = {"int8": 1, "int16": 2, "int32": 4, "int64": 8, "real32": 4, "real64": 8, "real128": 16,
                "complex32": 8, "complex64": 16}


def profiling_name(abi: str, name: str) -> str:
    return "p" + (name.replace("_", "r_", 1) if abi == "mpich" and "_f08" in name else name)


def usual_symbol(name: str) -> list[str]:
    return [f"{name.lower()}_"]


def other_symbols(name: str) -> list[str]:
    """With no underscore, in capitals, and with the second underscore that g77 gave to a name that has one."""
    return [name.lower(), name.upper()] + [f"{name.lower()}__"] * ("_" in name)


def all_symbols(name: str) -> list[str]:
    return usual_symbol(name) + other_symbols(name)


def with_twin(abi: str, name: str, symbols: Callable[[str], list[str]] = usual_symbol) -> list[str]:
    """The symbols of an external procedure."""
    return symbols(name) + symbols(profiling_name(abi, name))


def callbacks(abi: str) -> Iterator[tuple[str, str]]:
    for name, target in CALLBACKS.items():
        yield from ((symbol, target) for symbol in all_symbols(name))
        if abi != "standard":
            yield f"__mpi_f08_callbacks_MOD_{name}", target


def of_mpich() -> Iterator[tuple[str, str]]:
    for handle in HANDLES:
        for operator, target in (("eq", "same_handle"), ("neq", "other_handle")):
            yield f"__mpi_constants_MOD_{handle}{operator}", target
            for form in (operator, f"f08_{operator}_f", f"f_{operator}_f08"):
                yield f"__mpi_f08_types_MOD_mpi_{handle}_{form}", target
    for name, size in MPICH_SIZEOF.items():
        yield from ((f"__mpi_sizeofs_MOD_mpi_sizeof_{name}{rank}", f"size_is_{size}") for rank in ("", "v"))
    for name in ("character", "logical", "xcomplex128", *(f"x{each}" for each in NUMBER_SIZES)):
        yield f"__mpi_f08_types_MOD_mpi_sizeof_{name}", "size_of_element"


def of_openmpi() -> Iterator[tuple[str, str]]:
    for handle in HANDLES:
        for module in ("mpi_types", "mpi_f08_types"):  # in Open MPI 5 and 4
            yield f"__{module}_MOD_ompi_{handle}_op_eq", "same_handle"
            yield f"__{module}_MOD_ompi_{handle}_op_ne", "other_handle"
    for name, size in {**NUMBER_SIZES, "character": 1, "logical": 4}.items():
        for rank in ("scalar", *(f"r{each}" for each in range(1, 16))):
            yield f"mpi_sizeof_{name}_{rank}_", f"size_is_{size}"


def written_procedures(abi: str) -> Iterator[tuple[str, str]]:
    """Each symbol, and the function that it names."""
    yield from callbacks(abi)
    for name, target in (("mpi_f_sync_reg", "do_nothing"), ("mpi_sizeof", "size_of_element")):
        yield from ((symbol, target) for symbol in with_twin(abi, name, all_symbols))
    in_f08 = "mpi_f_sync_reg_f08" if abi == "openmpi" else "mpi_f_sync_reg_f08ts"
    yield from ((symbol, "do_nothing") for symbol in with_twin(abi, in_f08))
    if abi != "standard":
        yield from of_mpich() if abi == "mpich" else of_openmpi()

"""The variables whose addresses stand for MPI_IN_PLACE and its kin, and where each ABI keeps them."""

SENTINELS = {  # and their declarations
    "MPI_BOTTOM": "integer {}", "MPI_IN_PLACE": "integer {}", "MPI_BUFFER_AUTOMATIC": "integer {}",
    "MPI_STATUS_IGNORE": "integer {}(MPI_STATUS_SIZE)", "MPI_STATUSES_IGNORE": "integer {}(MPI_STATUS_SIZE,1)",
    "MPI_ERRCODES_IGNORE": "integer {}(1)", "MPI_UNWEIGHTED": "integer {}(1)", "MPI_WEIGHTS_EMPTY": "integer {}(1)",
    "MPI_ARGV_NULL": "character {}(1)", "MPI_ARGVS_NULL": "character {}(1,1)"}

MPICH_BLOCKS = {
    "mpipriv1": ["MPI_BOTTOM", "MPI_IN_PLACE", "MPI_STATUS_IGNORE"],
    "mpipriv2": ["MPI_STATUSES_IGNORE", "MPI_ERRCODES_IGNORE"], "mpiprivc": ["MPI_ARGVS_NULL", "MPI_ARGV_NULL"],
    "mpifcmb5": ["MPI_UNWEIGHTED"], "mpifcmb9": ["MPI_WEIGHTS_EMPTY"], "mpifcmba": ["MPI_BUFFER_AUTOMATIC"]}


def common_blocks(abi: str) -> dict[str, list[str]]:
    return MPICH_BLOCKS if abi == "mpich" else {f"mpi_fortran{name[3:].lower()}": [name] for name in SENTINELS}


def f08_symbol(abi: str, name: str) -> str | None:
    """Of mpi_f08's own variable, unless that module uses the common block."""
    if abi == "mpich":
        if name in ("MPI_BOTTOM", "MPI_IN_PLACE") or "STATUS" in name:
            return f"MPIR_F08_{name}{'_OBJ' if 'STATUS' in name else ''}"
        return f"__mpi_f08_link_constants_MOD_{name.lower()}"
    return f"mpi_f08{name[3:].lower()}_" if abi == "standard" and "STATUS" in name else None


def size_of(name: str, status_size: int) -> int:
    return 1 if "ARGV" in name else 4 * status_size if "STATUS" in name else 4


def block_sizes(abi: str, status_size: int) -> dict[str, int]:
    return {block: sum(size_of(name, status_size) for name in names) for block, names in common_blocks(abi).items()}


def sentinel_code(abi: str, status_size: int) -> tuple[str, str]:
    """A header that declares the variables and has a test for each sentinel, and the variables' definitions."""
    sizes: dict[str, int] = {}
    tests: dict[str, str] = {}
    for block, names in common_blocks(abi).items():
        for name in names:
            offset = sizes.get(f"{block}_", 0)
            sizes[f"{block}_"] = offset + size_of(name, status_size)
            tests[name] = f"address == {block}_ + {offset}"
            if symbol := f08_symbol(abi, name):
                sizes[symbol] = size_of(name, status_size)
                tests[name] += f" || address == {symbol}"
    header = ["// Generated; part of fortran/arguments.hpp.\n#pragma once\n",
              *(f'extern "C" [[gnu::visibility("default")]] char {symbol}[];' for symbol in sizes),
              "\nnamespace tern::fortran {",
              *(f"inline bool is{name[3:].lower()}(const void* address) {{ return {test}; }}"
                for name, test in tests.items()), "}\n"]
    return "\n".join(header), "".join(f"alignas(32) char {symbol}[{size}];\n" for symbol, size in sizes.items())

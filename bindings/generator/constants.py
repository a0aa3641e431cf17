"""Reads abi/constants.txt."""

from dataclasses import dataclass
from pathlib import Path

ABIS = ("standard", "mpich", "openmpi")


@dataclass(frozen=True)
class Constant:
    name: str
    section: str  # its C type, "error class" or "enum TYPE"
    value: str  # a number, a symbol or "variable"
    number: int | None  # of a handle in Fortran, and of an integer
    is_alias: bool = False

    @property
    def is_object(self) -> bool:
        return self.value.startswith("ompi_")

    @property
    def is_integer(self) -> bool:
        return self.section in ("int", "error class")


def to_number(text: str) -> int | None:
    """As a 32-bit int holds it."""
    if not text.lstrip("-")[:1].isdigit():
        return None
    number = int(text, 0)
    return number - (1 << 32) if number >= 1 << 31 else number


def read_constants(path: Path, abi: str) -> dict[str, Constant]:
    constants: dict[str, Constant] = {}
    section = ""
    for line in path.read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            name, *values = line.split()
            text = values[1 if values[0] == "=" else ABIS.index(abi)]
            if text in constants:
                constants[name] = Constant(name, section, text, constants[text].number, is_alias=True)
            elif text != "-":
                value, _, number = text.partition("=")
                constants[name] = Constant(name, section, value, to_number(number or value))
    return constants

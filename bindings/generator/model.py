"""What the API table says: kinds of parameter, and procedures."""

import re
from dataclasses import dataclass, field


class TableError(Exception):
    pass


def substitute(template: str, words: dict[str, str], value: str) -> str:
    """Replaces each `$word`, and any other `$` by the value."""
    names = "|".join(sorted(words, key=len, reverse=True))
    return re.sub(rf"\$({names})?", lambda match: words.get(match[1], value), template)


@dataclass(frozen=True)
class Kind:
    name: str
    arguments: dict[str, str]  # with their defaults
    fields: dict[str, str]

    def __getitem__(self, key: str) -> str:
        return self.fields.get(key, "")

    @property
    def is_handle(self) -> bool:
        return "class" in self.fields

    @property
    def c_types(self) -> list[str]:
        """The usual C type, and that of the `_c` form if it differs."""
        return [part.strip() for part in self.fields.get("c", "int").split("/")]


@dataclass(frozen=True)
class Parameter:
    name: str
    direction: str  # in, out, inout or free
    kind: Kind
    arguments: dict[str, str]
    length: str | None  # of an array
    condition: str | None
    large: bool = False

    @property
    def c_type(self) -> str:
        return substitute(self.kind.c_types[-1 if self.large else 0], self.arguments, "")

    @property
    def is_pointer(self) -> bool:
        """Whether the kind's own C type is a pointer, so that an output needs no other."""
        return self.c_type.endswith("*")

    @property
    def by_value(self) -> bool:
        return not re.search(r"[*[]", self.declaration(""))

    def expand(self, template: str, value: str) -> str:
        """Fills in one of the kind's fields."""
        words = {"name": f'"{self.name}"', "type": self.c_type, "length": self.length or "1", **self.arguments}
        return substitute(template, words, value)

    def declaration(self, name: str) -> str:
        if self.kind["declare"]:
            return self.expand(self.kind["declare"], name)
        reads = self.direction == "in"
        if self.is_pointer:
            constant = reads and "_function" not in self.c_type
            return f"{'const ' if constant else ''}{self.c_type} {name}"
        if self.length is not None:
            return f"{'const ' if reads else ''}{self.c_type} {name}[]"
        return f"{self.c_type}{'' if reads else '*'} {name}"


@dataclass(frozen=True)
class Procedure:
    name: str  # in full: MPI_Send_c
    parameters: list[Parameter]
    expression: str
    result: str | None  # the C type, unless it returns an error code
    abis: frozenset[str]
    c_only: bool
    error_target: str | None
    entry: str  # the name in the table
    own_count: int  # of the parameters that are the entry's, and not appended by its family
    sharded: bool = False  # it needs only the shard of its communicator, window or requests
    refereed: str | None = None  # its expression while a job is recorded or replayed, if that differs

    @property
    def large(self) -> bool:
        return self.name.endswith("_c")

    def prototype(self, name: str, suffix: str = "") -> str:
        parameters = ", ".join(each.declaration(each.name + suffix) for each in self.parameters)
        return f"{self.result or 'int'} {name}({parameters or 'void'})"


@dataclass
class Chapter:
    name: str
    includes: list[str] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)
    hot: set[str] = field(default_factory=set)  # the names of those to make fast; the others are made small
    sharding: list[str] = field(default_factory=list)  # the words of its `sharded` line
    refereed: list[str] = field(default_factory=list)  # the functions that kinds/refereed.hpp has too


@dataclass(frozen=True)
class Table:
    chapters: list[Chapter]
    handles: list[Kind]

    def procedures(self, abi: str) -> list[Procedure]:
        return [each for chapter in self.chapters for each in chapter.procedures if abi in each.abis]

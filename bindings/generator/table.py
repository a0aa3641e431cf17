"""Parses the files of api/."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template

from .constants import ABIS
from .model import Chapter, Kind, Parameter, Procedure, Table, TableError

KIND_FIELDS = {"c", "core", "in", "out", "map", "flags", "error", "view", "store", "declare", "include", "fortran",
               "shard"}
HANDLE_FIELDS = {"c", "class", "include", "error", "slot", "traits", "shard"}


@dataclass(frozen=True)
class Block:
    """A line that starts in the first column, with those that close its parentheses, and the indented ones below."""

    path: Path
    line: int
    head: str
    body: list[str]

    @property
    def keyword(self) -> str:
        return self.head.split()[0]

    @property
    def rest(self) -> str:
        return self.head.partition(" ")[2].strip()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except TableError as error:
            raise SystemExit(f"{self.path}:{self.line}: error: {error}") from None


def split_blocks(path: Path, text: str, first_line: int = 1) -> list[Block]:
    blocks: list[Block] = []
    for number, line in enumerate(text.splitlines(), first_line):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not line[0].isspace() or not blocks:
            blocks.append(Block(path, number, line.strip(), []))
        elif blocks[-1].head.count("(") > blocks[-1].head.count(")"):
            blocks[-1] = replace(blocks[-1], head=f"{blocks[-1].head} {line.strip()}")
        else:
            blocks[-1].body.append(line)
    return blocks


def depths(text: str) -> Iterator[tuple[int, int]]:
    """Each position, and how many brackets are open after it."""
    depth = 0
    for position, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        yield position, depth


def split_list(text: str) -> list[str]:
    commas = [position for position, depth in depths(text) if depth == 0 and text[position] == ","]
    parts = [text[start + 1:end].strip() for start, end in zip([-1, *commas], [*commas, len(text)])]
    return [part for part in parts if part]


def take_bracket(text: str, opening: str) -> tuple[str | None, str]:
    """What the bracket at the start holds, if there is one, and the rest."""
    if not text.startswith(opening):
        return None, text
    for position, depth in depths(text):
        if depth == 0:
            return text[1:position], text[position + 1:].strip()
    raise TableError(f"a bracket is not closed in '{text}'")


def split_call(text: str) -> tuple[str, list[str], str]:
    """'name(a, b) rest' as its three parts."""
    name = re.split(r"[(\[: ]", text)[0]
    inside, rest = take_bracket(text[len(name):].strip(), "(")
    return name, split_list(inside or ""), rest


class Parser:
    def __init__(self, blocks: list[Block]) -> None:
        self.definitions: dict[tuple[str, str], Block] = {}
        for block in blocks:
            if block.keyword in ("kind", "handle", "family", "template"):
                with block.blamed():
                    key = (block.keyword.replace("handle", "kind"), split_call(block.rest)[0])
                    if self.definitions.setdefault(key, block) is not block:
                        raise TableError(f"{self.definitions[key].path.name} also has the {key[0]} '{key[1]}'")

    def definition(self, keyword: str, name: str) -> Block:
        if (keyword, name) not in self.definitions:
            raise TableError(f"there is no {keyword} '{name}'")
        return self.definitions[keyword, name]

    def kind(self, name: str) -> Kind:
        block = self.definition("kind", name.removesuffix("?"))
        with block.blamed():
            _, arguments, rest = split_call(block.rest)
            base = self.kind(rest.lstrip(": ")) if rest else Kind("", {}, {})
            fields: dict[str, str] = {}
            for line in block.body:
                key, _, text = line.strip().partition(" ")
                if key not in (HANDLE_FIELDS if block.keyword == "handle" else KIND_FIELDS):
                    raise TableError(f"there is no field '{key}'")
                fields[key] = f"{fields.get(key, '')} {text.strip()}".strip()
        if block.keyword == "handle":
            core = fields["class"]
            fields = {"core": f"{core}*" if "slab" in fields.get("traits", "") else f"Ref<{core}>",
                      "in": f"object<{core}>($, $name)", "out": f"open_handle<{core}>($)", **fields}
        fields = {**base.fields, **fields, "include": f"{base['include']} {fields.get('include', '')}"}
        if name.endswith("?"):
            fields["in"] = f"optional_object<{fields['class']}>($, $name)"
        own_arguments = {each.partition("=")[0]: each.partition("=")[2] for each in arguments}
        return Kind(name, own_arguments or base.arguments, fields)

    def parameter(self, text: str) -> Parameter:
        name, _, rest = (part.strip() for part in text.partition(":"))
        direction, _, after = rest.partition(" ")
        direction, rest = (direction, after) if direction in ("out", "inout", "free") else ("in", rest)
        kind_name, values, rest = split_call(rest or name)
        length, rest = take_bracket(rest, "[")
        if rest and not rest.startswith("if "):
            raise TableError(f"'{rest}' is left over in the parameter '{name}'")
        kind = self.kind(kind_name)
        arguments = {**kind.arguments, **dict(zip(kind.arguments, values))}
        if len(values) > len(arguments) or not all(arguments.values()):
            raise TableError(f"the kind '{kind_name}' takes the arguments ({', '.join(arguments)})")
        return Parameter(name.removesuffix("?"), direction, kind, arguments, length, rest[3:] or None)

    def procedures(self, block: Block) -> Iterator[Procedure]:
        name, parameters, rest = split_call(block.head)
        ending = re.fullmatch(r"(?:-> *([^[]+?))? *(?:\[(.*?)(?:errors=(.*))?\])?", rest)
        if not ending:
            raise TableError(f"'{rest}' is left over")
        flags = set((ending[2] or "").split())
        expression = " ".join(line.strip() for line in block.body)
        families = [self.definition("family", each) for each in flags - {*ABIS, "c_only"}]
        for line in families[0].body if families else ["{Name}() $"]:
            pattern, appended, wrapper = split_call(line.strip())
            member = pattern.format(Name=name, name=name[0].lower() + name[1:])
            procedure = Procedure(
                name=member if member.startswith("MPIX_") else f"MPI_{member}",
                parameters=[self.parameter(each) for each in parameters + appended],
                expression=wrapper.replace("$", expression), result=ending[1],
                abis=frozenset(flags & set(ABIS) or ABIS), c_only="c_only" in flags or name.startswith("T_"),
                error_target=ending[3], entry=name, own_count=len(parameters))
            large = [replace(each, large=True) for each in procedure.parameters]
            yield replace(procedure, parameters=large) if procedure.large else procedure
            if not procedure.large and any(len(each.kind.c_types) > 1 for each in large):
                yield replace(procedure, name=f"{procedure.name}_c", parameters=large)

    def instantiate(self, block: Block) -> list[Block]:
        name, values, _ = split_call(block.rest)
        template = self.definition("template", name)
        words = dict(zip(split_call(template.rest)[1], values))
        text = Template(textwrap.dedent("\n".join(template.body))).safe_substitute(words)
        return split_blocks(template.path, text, template.line + 1)

    def add(self, chapter: Chapter, blocks: list[Block]) -> Chapter:
        for block in blocks:
            with block.blamed():
                if block.keyword == "include":
                    chapter.includes.append(block.rest)
                elif block.keyword == "hot":
                    chapter.hot |= {f"MPI_{name}" for name in " ".join([block.rest, *block.body]).split()}
                elif block.keyword == "sharded":
                    chapter.sharding = " ".join([block.rest, *block.body]).split()
                elif block.keyword == "refereed":
                    chapter.refereed = block.rest.split()
                    chapter.includes.append('"kinds/refereed.hpp"')
                elif block.keyword == "use":
                    self.add(chapter, self.instantiate(block))
                elif block.keyword[0].isupper():
                    chapter.procedures += self.procedures(block)
                elif block not in self.definitions.values():
                    raise TableError(f"'{block.keyword}' starts no entry")
        return chapter


def with_referee(procedure: Procedure, functions: list[str]) -> Procedure:
    expression = procedure.expression
    for name in functions:
        expression = re.sub(rf"\b(?={name}\()", "refereed::", expression)
    return procedure if expression == procedure.expression else replace(procedure, refereed=expression)


def read_table(folder: Path) -> Table:
    files = {path.stem: split_blocks(path, path.read_text()) for path in sorted(folder.glob("*.api"))}
    parser = Parser([block for blocks in files.values() for block in blocks])
    handles = [parser.kind(name) for (_, name), block in parser.definitions.items() if block.keyword == "handle"]
    chapters = [parser.add(Chapter(name), blocks) for name, blocks in files.items()]
    for chapter in chapters:
        if strays := chapter.hot - {each.name for each in chapter.procedures}:
            raise SystemExit(f"{folder / chapter.name}.api: error: {min(strays)} is hot, but has no entry here")
        named = set(chapter.sharding) - {"all", "but"}
        if strays := named - {each.entry for each in chapter.procedures}:
            raise SystemExit(f"{folder / chapter.name}.api: error: 'sharded' names {min(strays)}, which has no entry")
        chapter.procedures = [replace(each, sharded=(each.entry in named) != ("all" in chapter.sharding))
                              for each in chapter.procedures]
        chapter.procedures = [with_referee(each, chapter.refereed) for each in chapter.procedures]
        chapter.hot |= {each.name for each in chapter.procedures if each.refereed}
    return Table(chapters, handles)

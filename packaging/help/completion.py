"""Fills the tables of completion.bash.in."""

import re
from pathlib import Path
from shlex import quote

from help_text import Help


def table(rows: dict[str, list[str]]) -> str:
    return "".join(f"\n    [{quote(key)}]={quote(' '.join(words))}" for key, words in rows.items()) + "\n"


def completion_script(commands: list[Help], aliases: dict[str, str]) -> str:
    flags, operands = {}, {}
    values: dict[str, list[str]] = {}
    for command in commands:
        options = command.sections["Options"]
        flags[command.name] = [flag for entry in options for flag in entry.flags]
        operands[command.name] = command.terms("Subcommands") + command.terms("Benchmarks")
        for entry in options:
            if entry.value:
                kind = "DIRECTORY" if entry.value.startswith("DIR") else entry.value
                values |= {f"{command.name} {flag}": entry.choices or kind.split() for flag in entry.flags}
    tables = {"aliases": {alias: [name] for alias, name in aliases.items()}, "flags": flags, "operands": operands,
              "values": values}
    template = Path(__file__).with_name("completion.bash.in").read_text()
    return re.sub(r"@(\w+)@", lambda match: table(tables[match[1]]), template)

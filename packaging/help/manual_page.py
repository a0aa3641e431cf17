"""Writes a command's help in roff, with the macros of man(7)."""

from help_text import Help


def escaped(text: str) -> str:
    for letter, escape in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("|", r"|\:"):
        text = text.replace(letter, escape)
    return r"\&" + text if text.startswith(".") else text


def paragraphs(prose: list[str]) -> str:
    return "\n.PP\n".join(escaped(line if line.endswith(".") or ": " in line else line + ".") for line in prose)


def manual_page(command: Help, aliases: list[str], related: list[str], version: str) -> str:
    summary = command.description[0].partition(". ")[0].rstrip(".")
    lines = [f'.TH {command.name.upper()} 1 "" "Tern MPI {version}" "Tern MPI"', ".nh", ".ad l",
             ".SH NAME", rf"{escaped(', '.join([command.name, *aliases]))} \- {escaped(summary)}",
             ".SH SYNOPSIS", escaped(command.usage),
             ".SH DESCRIPTION", paragraphs(command.description)]
    for heading, entries in command.sections.items():
        lines.append(f".SH {heading.upper()}")
        for entry in entries:
            lines += [".TP", rf"\fB{escaped(entry.term)}\fR", escaped(entry.meaning)]
    if command.notes:
        lines += [".SH NOTES", paragraphs(command.notes)]
    lines += [".SH SEE ALSO", ",\n".join(f".BR {escaped(name)} (1)" for name in related), ".PP",
              "The manual is in share/doc/tern/docs, below the prefix that", r".B tern info", "shows."]
    return "\n".join(lines) + "\n"

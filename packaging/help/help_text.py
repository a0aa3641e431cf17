"""Reads what a command says to --help.

A line that starts with "usage:" is the synopsis. Other lines at the margin are prose, or a heading if they end in a
colon. An indented line is an entry: a term and, after two spaces or on lines indented by 8 or more, its meaning.
"""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Entry:
    term: str
    meaning: str

    @property
    def flags(self) -> list[str]:
        """Those that take their value after an equals sign keep it."""
        return re.findall(r"(?:^|,) ?(-[\w:-]+=?[a-z-]*)", self.term)

    @property
    def value(self) -> str:
        """The name of the word that follows the flag, if one does."""
        return "" if self.term.endswith(self.flags[-1]) else self.term.partition(self.flags[-1] + " ")[2]

    @property
    def choices(self) -> list[str]:
        """From a value such as "a|b", or a meaning that is only a list such as "a, b or c"."""
        if "|" in self.value:
            return self.value.split("|")
        return re.split(", | or ", self.meaning) if re.fullmatch(r"(\w+, )+\w+ or \w+", self.meaning) else []


@dataclass
class Help:
    words: list[str]  # the command, and any subcommand
    usage: str = ""
    description: list[str] = field(default_factory=list)  # the prose before the first entry
    sections: dict[str, list[Entry]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # the prose after it

    @property
    def name(self) -> str:
        return "-".join(self.words)

    def terms(self, heading: str) -> list[str]:
        return [entry.term for entry in self.sections.get(heading, [])]


def parse(words: list[str], text: str) -> Help:
    result = Help(words)
    heading = "Options"
    for line in filter(str.strip, text.splitlines()):
        if line.lower().startswith("usage:"):
            result.usage = line.partition(":")[2].strip()
        elif line.startswith(" " * 8):
            entry = result.sections[heading][-1]
            entry.meaning = f"{entry.meaning} {line.strip()}".strip()
        elif line.startswith(" "):
            term, _, meaning = line.strip().partition("  ")
            result.sections.setdefault(heading, []).append(Entry(term, meaning.strip()))
        elif line.endswith(":"):
            heading = line[:-1]
        else:
            (result.notes if result.sections else result.description).append(line)

    unexplained = [entry.term for entries in result.sections.values() for entry in entries if not entry.meaning]
    if unexplained or not result.usage or not result.description:
        raise SystemExit(f"{' '.join(words)} --help lacks a usage line, a description or the meaning of {unexplained}")
    return result


def ask(directory: Path, words: list[str]) -> list[Help]:
    """The help of a command, followed by that of its subcommands."""
    # A build inside a batch job must not make tern-bench look for a launcher.
    environment = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    text = subprocess.run([str(directory / words[0]), *words[1:], "--help"], env=environment, stdout=subprocess.PIPE,
                          text=True, check=True).stdout
    own = parse(words, text)
    return [own, *(each for name in own.terms("Subcommands") for each in ask(directory, [*words, name]))]

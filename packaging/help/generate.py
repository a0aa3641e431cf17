"""Makes the manual pages and bash completion in PREFIX/share from the --help of the commands in PREFIX/bin."""

import argparse
import shutil
from pathlib import Path

from completion import completion_script
from help_text import ask
from manual_page import manual_page


def emptied(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--version", required=True)
    parser.add_argument("--commands", nargs="+", required=True)
    parser.add_argument("--aliases", nargs="+", required=True, metavar="ALIAS=COMMAND")
    arguments = parser.parse_args()
    aliases = dict(pair.split("=") for pair in arguments.aliases)
    commands = [each for name in arguments.commands for each in ask(arguments.prefix / "bin", [name])]

    pages = emptied(arguments.prefix / "share/man/man1")
    for command in commands:
        own_aliases = [alias for alias, name in aliases.items() if name == command.name]
        related = sorted(other.name for other in commands if other is not command)
        (pages / f"{command.name}.1").write_text(manual_page(command, own_aliases, related, arguments.version))
        for alias in own_aliases:
            (pages / f"{alias}.1").symlink_to(f"{command.name}.1")

    completions = emptied(arguments.prefix / "share/bash-completion/completions")
    (completions / "tern").write_text(completion_script(commands, aliases))
    for name in {*arguments.commands, *aliases} - {"tern"}:
        (completions / name).symlink_to("tern")


if __name__ == "__main__":
    main()

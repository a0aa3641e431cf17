"""The manual pages, completion and the module file, each through the program that reads it."""

import re

from moved_install import PREFIX, Case


class Manual(Case):
    def test_every_command_has_a_page_with_all_of_its_help(self) -> None:
        commands = [[program.name] for program in (PREFIX / "bin").iterdir()]
        commands += [["tern", name] for name in ("ps", "info", "run", "report", "convert")]
        for words in commands:
            with self.subTest(words):
                page = self.shell('groff -man -ww -Tascii -P-cbou "$P/share/man/man1/$1.1" 2>&1', "-".join(words))
                self.assertNotIn("warning", page)
                said = self.shell('"$P/bin/$@" --help', *words)
                flags = re.findall(r"(?<![\w-])--?[a-z][\w:-]*", said)
                self.assertIn("--help", flags)
                self.assertEqual([flag for flag in flags if flag not in page], [])


class Completion(Case):
    def offers(self, line: str) -> list[str]:
        return sorted(self.shell('''. "$P/share/bash-completion/completions/$1"; set +e
            COMP_LINE=${!#} COMP_WORDS=("${@:1:$#-1}") COMP_CWORD=$(($# - 2)); COMP_POINT=${#COMP_LINE}
            "$(complete -p "$1" | awk '{ print $(NF - 1) }')" "$1"
            echo "${COMPREPLY[@]}"''', *re.findall("[:=]|[^ :=]+|(?<= )$", line), line).split())

    def test_lines(self) -> None:
        (self.scratch / "folder").mkdir()
        (self.scratch / "file").touch()
        for line, expected in {
            "tern r": "report run", "tern report --o": "--output", "tern run printe": "printenv",
            "mpirun --timeo": "--timeout", "mpiexec -n 2 --bind-to n": "none numa", "mpiexec -wdir f": "folder",
            "mpiexec -env A b -x C=d -host e:2 printe": "printenv", "mpiexec -n ": "",
            "mpiexec ./a --ti": "", "mpiexec ./a : -wd": "-wdir", "mpif90 -lin": "-link-info",
            "mpicc --showme:inc": "incdirs", "tern-bench --format j": "json", "tern-bench -m 8 start": "start-up",
        }.items():
            with self.subTest(line):
                self.assertEqual(self.offers(line), expected.split())


class Module(Case):
    def test_loading_through_a_link_and_unloading(self) -> None:
        shown = self.shell('''mkdir -p site/tern; ln -s "$P"/share/modulefiles/tern/* site/tern
            . /usr/share/modules/init/bash; module use "$PWD/site"; module load tern
            command -v mpicc; realpath "$(pkg-config --variable=prefix tern | tr -d '\\\\')"; echo "$MPI_HOME"
            echo "$MANPATH"; module unload tern; echo "$PATH|${MANPATH-}|${MPI_HOME-}"''')
        self.assertEqual(shown.splitlines(), [f"{PREFIX}/bin/mpicc", str(PREFIX), str(PREFIX), f"{PREFIX}/share/man:",
                                              "/usr/bin:/bin||"])

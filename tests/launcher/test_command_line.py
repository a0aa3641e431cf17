"""Flags, variables, directories and binding."""

import os
import resource
import unittest

from support import ACTOR, MPIEXEC, PREFIX, Case, introductions, mpiexec, run


class Flags(Case):
    def test_ranks_form_one_job(self) -> None:
        self.prints(mpiexec("-n", 3, ACTOR), introductions([0, 1, 2]))
        self.prints(run(PREFIX / "bin/mpirun", "--np=2", "--", ACTOR), introductions([0, 1]))
        self.prints(mpiexec(ACTOR), introductions([0]))
        self.prints(run(ACTOR), introductions([0]))

    def test_several_programs(self) -> None:
        self.prints(mpiexec("-usize", 9, "-n", 2, ACTOR, "attributes", ":", ACTOR, "attributes"),
                    ["rank 0 app 0 universe 9", "rank 1 app 0 universe 9", "rank 2 app 1 universe 9"])

    def test_programs_from_a_file(self) -> None:
        programs = self.write("programs", "# two of them\n-n 2 echo 'a  b'\n\n-n 1 \\\n echo c\n")
        self.prints(mpiexec("-configfile", programs), ["a  b", "a  b", "c"])

    def test_a_file_of_programs_has_quotes_but_no_expansion(self) -> None:
        programs = self.write("programs", r'''printf '<%s>\n' ${X?} * a\ b "c\"\d" '' e'f'"g"''')
        self.prints(mpiexec("-configfile", programs), ["<${X?}>", "<*>", "<a b>", r'<c"\d>', "<>", "<efg>"])
        self.fails(mpiexec("-configfile", self.write("programs", "echo 'a")), 1, "a quote is not closed")

    def test_a_file_of_programs_as_people_save_it(self) -> None:
        programs = self.write("programs", "\ufeff-n 2 \\\r\n\techo a#b # two\r\n\r\n  # one\r\n-n 1 \\ \r\n echo c")
        self.prints(mpiexec("--app", programs), ["a#b", "a#b", "c"])
        self.fails(mpiexec("--app", self.write("programs", "# none")), 1, "programs names no program")
        programs.write_text("-n 2 true", "utf-16")
        self.fails(mpiexec("--app", programs), 1, "programs is UTF-16")

    def test_scripts_that_cannot_run_name_the_cause(self) -> None:
        for text, message in {"#!/bin/sh\r\ntrue\r\n": "CRLF", "#!/usr/bin/env sh\r\n": "CRLF", "true\r\n": "CRLF",
                              "\ufeff#!/bin/sh\n": "byte order mark", "#! /no/sh -e\n": 'interpreter "/no/sh"'}.items():
            with self.subTest(text):
                self.fails(mpiexec("-n", 3, self.write("script", text)), 127, f"script: .*{message}")
        result = mpiexec("-n", 30, "echo", "started", ":", self.write("script", "true\r\n"))
        self.assertEqual((result.returncode, result.stdout), (127, ""))
        self.fails(mpiexec("true\r"), 127, "job script.*CRLF")
        self.fails(mpiexec("true", "input\r"), 0, "job script.*CRLF")

    def test_flags_of_other_launchers_are_accepted(self) -> None:
        flags = "--oversubscribe --allow-run-as-root --mca btl self -genvall --map-by core --bind-to none -ppn 2"
        self.prints(mpiexec(*flags.split(), "echo", "-n2"), ["-n2"] * 2)

    def test_bad_command_lines_name_their_fault(self) -> None:
        for line, message in {"": "no program", "-n 2 true :": "no program", "--frobnicate true": "--frobnicate",
                              "-n 0 true": "-n needs a number", "-n 99999999999 true": "99999999999",
                              "-np": "-np needs a value", "--timeout soon true": "soon", "-l=1 true": "no value",
                              "--bind-to chair true": "chair.*hwthread", "--stdin 1 true": "last rank is 0",
                              "--stdin all true": "one rank", "-outfile-pattern %x true": "only %r",
                              "--map-by slot:PE=9999 true": "9999 cores"}.items():
            with self.subTest(line):
                self.fails(mpiexec(*line.split()), 1, message)

    def test_help_and_version(self) -> None:
        self.assertIn("--timeout SECONDS", self.succeeds(mpiexec("--help")))
        self.assertRegex(self.succeeds(mpiexec("--version")), r"Tern MPI\) \d+\.\d+")


class Surroundings(Case):
    def test_variables(self) -> None:
        show = "sh", "-c", 'echo "$PMI_RANK|$A|$B|$C|$D"'
        self.prints(mpiexec("-x", "A=1 '2'", "-x", "D", "-genv", "B", "b", "-env", "C", "c", *show, ":", "-env", "B=e",
                            *show,
                            variables={"D": "d", "C": ""}), ["0|1 '2'|b|c|d", "1|1 '2'|e||d"])

    def test_each_program_keeps_its_own_exports(self) -> None:
        show = "sh", "-c", 'echo "$PMI_RANK|$A|$B"'
        self.prints(mpiexec("-x", "A=1", *show, ":", "-x", "A=8", "-x", "B=2", *show, ":", *show),
                    ["0|1|", "1|8|2", "2|1|"])

    def test_an_enclosing_job_does_not_show_through(self) -> None:
        self.prints(mpiexec("-n", 2, ACTOR, variables={"PMI_FD": "9", "PMI_RANK": "7", "PMIX_NAMESPACE": "outer"}),
                    introductions([0, 1]))
        self.prints(mpiexec(ACTOR, "system", f"'{MPIEXEC}' -n 2 '{ACTOR}'"), introductions([0, 1]))

    def test_a_rank_may_be_wrapped(self) -> None:
        python = "python3", "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
        self.prints(mpiexec(*python, ACTOR, ":", "sh", "-c", '"$0"; true', ACTOR, ":", "env", ACTOR),
                    introductions([0, 1, 2]))

    def test_programs_that_a_rank_starts_are_jobs_of_one(self) -> None:
        self.prints(mpiexec("-n", 2, ACTOR, "system", f"'{ACTOR}'"), introductions([0]) * 2)

    def test_directories_and_search(self) -> None:
        (self.scratch / "inner").mkdir()
        self.write("where", "pwd -P\n")
        inner = str(self.scratch / "inner")
        self.prints(mpiexec("where", ":", "-wdir", "inner", "./where", cwd=self.scratch), [str(self.scratch), inner])
        self.prints(mpiexec("-path", self.scratch, "-wdir", inner, "where"), [inner])
        self.fails(mpiexec("-wdir", "/no/such/place", "true"), 127, "/no/such/place")

    def test_file_limits(self) -> None:
        def limited(hard: int) -> None:
            resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard))

        self.prints(mpiexec("-n", 40, "sh", "-c", "ulimit -n", preexec_fn=lambda: limited(200)), ["32"] * 40)
        self.fails(mpiexec("-n", 40, "true", preexec_fn=lambda: limited(64)), 1, "40 ranks need.*ulimit")


class Binding(Case):
    def processors(self, *flags: str | int) -> list[set[int]]:
        show = "import os; print(os.environ['PMI_RANK'], *os.sched_getaffinity(0))"
        lines = sorted([*map(int, line.split())] for line in self.succeeds(mpiexec(*flags, "python3", "-c",
                                                                                   show)).splitlines())
        return [set(line[1:]) for line in lines]

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two processors")
    def test_ranks_divide_the_allowed_processors(self) -> None:
        allowed = os.sched_getaffinity(0)
        first, second = self.processors("-n", 2)
        self.assertEqual((first | second, first & second), (allowed, set()))
        self.assertEqual(self.processors("-n", 1), [allowed])
        self.assertEqual(self.processors("-n", 2, "--bind-to", "none"), [allowed] * 2)
        self.assertEqual([*map(len, self.processors("-n", 2, "--bind-to", "hwthread"))], [1, 1])

    def test_listed_processors_are_given(self) -> None:
        first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
        self.assertEqual(self.processors("-n", 3, "-bind-to", f"user:{last},{first}+{last}"),
                         [{last}, {first, last}, {last}])

    def test_an_outer_binding_is_kept(self) -> None:
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {max(allowed)})
        self.assertEqual(self.processors("-n", 2), [{max(allowed)}] * 2)
        self.assertEqual(self.processors("-n", 2, "--bind-to", "socket"), [{max(allowed)}] * 2)

    def test_bindings_are_reported(self) -> None:
        self.assertRegex(mpiexec("--report-bindings", "--bind-to", "core", "true").stderr,
                         r"rank 0 is bound to processors \d")

"""Mistakes in TERN_ variables. test_other_launchers.py has them under other launchers."""

from support import ACTOR, TERN, Case, introductions, mpiexec, pretend, run


class Mistakes(Case):
    def test_a_misspelt_name_is_said_once_and_the_job_runs(self) -> None:
        for name, advice in (("TERN_SUMARY", "TERN_SUMMARY"), ("tern_heap", "TERN_HEAP"), ("TERN_CX", "TERN_C"),
                             ("TERN_IFACE", "TERN_INTERFACE"), ("TERN_", "tern info"), ("TERN_ZZZZ", "tern info")):
            with self.subTest(name):
                result = mpiexec("-n", 2, ACTOR, ":", ACTOR, variables={name: "on"})
                self.fails(result, 0, f"{name} is no setting.*{advice}")
                self.assertEqual(sorted(result.stdout.splitlines()), introductions([0, 1, 2]))

    def test_wherever_it_is_set(self) -> None:
        for flag in "-genv", "-env", "-x":
            self.fails(mpiexec(*pretend("a,b"), flag, "TERN_CHEK=on", "true"), 0, "TERN_CHEK.*TERN_CHECK")
        self.fails(run(ACTOR, variables={"TERN_CHEK": "on"}), 0, "TERN_CHEK.*TERN_CHECK")
        self.assertRegex(self.succeeds(run(TERN, "info", variables={"TERN_CHEK": "on"})), "TERN_CHEK.*TERN_CHECK")

    def test_a_bad_value_starts_nothing(self) -> None:
        for value, advice in ("reprot", r"; did you mean report\?"), ("1", "$"), ("end\n", ".*"):
            for result in (mpiexec("-n", 3, "echo", "started", variables={"TERN_DEADLOCK": value}),
                           run(ACTOR, variables={"TERN_DEADLOCK": value})):
                self.fails(result, 1, rf"TERN_DEADLOCK is .* end\|report\|ignore{advice}")
                self.assertEqual(result.stdout, "")

    def test_what_is_no_mistake(self) -> None:
        fine = {"TERN_CC": "cc", "TERN_CXX": "c++", "TERN_FC": "f", "TERN_ROOT": "/", "TERN_HEAP": "", "TERNARY": "1",
                "TERN_CHECK": "bad, but replaced"}
        self.prints(mpiexec("-n", 2, "-x", "TERN_CHECK=off", ACTOR, "system", f"'{ACTOR}'", variables=fine),
                    introductions([0]) * 2)

    def test_letter_case_of_values(self) -> None:
        result = mpiexec("-n", 2, ACTOR, variables={"TERN_SUMMARY": "ON", "TERN_HEAP": "System"})
        self.assertIn("summary of 2 ranks", result.stderr)
        self.assertEqual(result.returncode, 0)

"""Jobs that Hydra or Open MPI's launcher start on this machine. scripts/test-cluster covers Slurm."""

import shutil
import unittest

from support import (ACTOR, PREFIX, SANITIZED, SESSIONS, TERN, Case, Result, Word, build_for_other_mpi, introductions,
                     run)


class Hydra(Case):
    command = ["mpiexec.hydra", "-iface", "lo", "-hosts", "127.0.0.1"]

    def launch(self, *arguments: Word) -> Result:
        if not shutil.which(self.command[0]):
            self.skipTest(f"{self.command[0]} is not installed")
        return run(*self.command, *arguments)

    def test_ranks_share_the_machine(self) -> None:
        self.prints(self.launch("-n", 3, ACTOR), introductions([0, 1, 2]))

    def test_several_programs(self) -> None:
        self.assertIn("rank 1 app 1",
                      self.succeeds(self.launch("-n", 1, ACTOR, "attributes", ":", "-n", 1, ACTOR, "attributes")))

    def test_programs_that_a_rank_starts_are_jobs_of_one(self) -> None:
        self.prints(self.launch("-n", 2, ACTOR, "system", f"'{ACTOR}'"), introductions([0]) * 2)

    @unittest.skipIf(SANITIZED or not (PREFIX / "lib/tern/openmpi").is_dir(), "needs a plain build of all ABIs")
    def test_prebuilt_programs_behind_the_prefix_command(self) -> None:
        for soname in "libmpi.so.12", "libmpi.so.40":
            self.prints(self.launch("-n", 2, TERN, "run", build_for_other_mpi(soname, self.scratch)),
                        introductions([0, 1]))

    def test_mistakes_in_settings_are_said_once(self) -> None:
        result = self.launch("-n", 3, "env", "TERN_HAEP=keep", ACTOR, "system", f"'{ACTOR}'")
        self.assertEqual((result.returncode, result.stderr.count("TERN_HAEP")), (0, 1))
        result = self.launch("-n", 3, "env", "TERN_HEAP=kep", ACTOR)
        self.assertEqual((result.returncode, result.stderr.count("did you mean keep?")), (1, 1))

    def test_a_wish_to_survive_losses_draws_a_warning(self) -> None:
        result = self.launch("-n", 3, "env", "OMPI_MCA_mpi_ft_enable=1", ACTOR)
        self.fails(result, 0, "will not survive.*--with-ft ulfm")

    def test_sessions_start_again(self) -> None:
        self.prints(self.launch("-n", 3, "env", "TERN_TRANSPORT=net", "FI_PROVIDER=tcp,ofi_rxm", SESSIONS, 3),
                    ["sum 3"] * 3)

    def test_abort(self) -> None:
        self.assertEqual(self.launch("-n", 2, ACTOR, "abort", 7).returncode, 7)

    def test_skipped_finalize(self) -> None:
        result = self.launch("-n", 2, ACTOR, "exit", 0)
        self.assertRegex(result.stderr, "rank 1 .*MPI_Finalize")
        self.assertNotEqual(result.returncode, 0)


@unittest.skipIf(SANITIZED, "the PMIx library leaks, and is not built for the sanitizers")
class OpenMpi(Hydra):
    command = ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]

    def test_an_objection_climbs_two_levels_of_the_tree(self) -> None:
        mocked = ("env", "TERN_TRANSPORT=net", "FI_PROVIDER=tcp,ofi_rxm",
                  f"LD_LIBRARY_PATH={PREFIX / 'tests/network/mock'}")
        result = self.launch("-n", 33, *mocked, "MOCK_FABRIC=verbs", ACTOR, ":",
                             "-n", 1, *mocked, "MOCK_FABRIC=verbs,broken", ACTOR)
        self.assertRegex(result.stderr, r"\Atern: using tcp.*does not open.*\n\Z")
        self.assertEqual(result.stdout.count("of 34"), 34)


class Unknown(Case):
    def test_ranks_never_run_as_separate_jobs(self) -> None:
        for variables, message in (({"SLURM_STEP_NUM_TASKS": "4"}, "--mpi=pmix"), ({"PMI_SIZE": "2"}, "PMI_SIZE=2"),
                                   ({"PMI_FD": "77", "PMI_RANK": "0", "PMI_SIZE": "2"}, "PMI_FD=77"),
                                   ({"PMI_TERN_SOCKET": "tern-mpiexec-gone", "PMI_RANK": "0"}, "cannot reach mpiexec")):
            with self.subTest(variables):
                result = run(ACTOR, variables=variables)
                self.assertIn(message, result.stderr)
                self.assertEqual((bool(result.returncode), result.stdout), (True, ""))

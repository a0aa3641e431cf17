"""Jobs on the hosts that `in-cluster` sets up. Classes run in the order of their names, so node4 is destroyed last."""

import collections
import contextlib
import os
import re
import shutil
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from support import (ACTOR_SOURCE, MPIEXEC, PREFIX, SESSIONS, TERN, Case, Job, Result, Word, build_for_other_mpi,
                     introductions, mpiexec, run, started)

CLUSTER = Path(os.environ["CLUSTER"])
ACTOR, HEAT, SURVIVOR = CLUSTER / "actor", CLUSTER / "heat", CLUSTER / "survivor"
TOLERANT = "--quiet", "--with-ft", "ulfm"
THREE_HOSTS = "-host", "node[1-3]:2"
IN_PAIRS = introductions([0, 1], [2, 3], [4, 5])
IN_TURN = introductions([0, 3], [1, 4], [2, 5])
PROMISED_SECONDS = 30
LOGGING_PMIX = "env", "PMIX_MCA_pmix_client_get_verbose=2"

del os.environ["TERN_INTERFACE"]


def setUpModule() -> None:
    for program, source in {ACTOR: ACTOR_SOURCE, HEAT: ACTOR_SOURCE.parents[2] / "examples/heat.c",
                            SURVIVOR: ACTOR_SOURCE.with_name("survivor.c")}.items():
        run(PREFIX / "bin/mpicc", "-O2", source, "-o", program, "-lm", check=True)


def running(*programs: Path) -> list[str]:
    """On any host."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink() in programs:
                found.append((process / "cmdline").read_text())
    return found


def first_child(job: Job) -> int:
    return int(Path(f"/proc/{job.process.pid}/task/{job.process.pid}/children").read_text().split()[0])


def srun(*arguments: Word) -> Result:
    return run("srun", "--quiet", "--time=1", "--nodelist=node[1-3]", "--ntasks=6", *arguments)


@contextlib.contextmanager
def allocated(hosts: str, *options: str) -> Iterator[dict[str, str]]:
    """Gives the variables of a shell in the allocation."""
    granted = run("salloc", "--no-shell", "--time=2", f"--nodelist={hosts}", *options, check=True).stderr
    number = re.findall(r"Granted job allocation (\d+)", granted)[0]
    try:
        yield {"SLURM_JOB_ID": number, "SLURM_JOB_NODELIST": hosts}
    finally:
        run("scancel", number)


class ClusterCase(Case):
    def tearDown(self) -> None:
        self.eventually(lambda: not running(ACTOR, HEAT, SURVIVOR, MPIEXEC))

    def solves(self, result: Result) -> None:
        self.assertRegex(self.succeeds(result), "[23] x [23] ranks")

    def reports(self, result: Result, message: str) -> None:
        self.assertRegex(result.stderr, message)
        self.assertNotEqual(result.returncode, 0)

    def finishes(self, job: Job, loss: str, *sizes: int) -> None:
        """For a job of SURVIVOR, which reports the size of each communicator that it ends up with."""
        self.assertEqual((job.status(), job.errors.read()), (0, f"mpiexec: lost host {loss}\n"))
        self.assertEqual(job.output.read().splitlines(), [f"{size} ranks, sum {sum(range(size))}" for size in sizes])

    def trusts_the_mapping(self, result: Result, lines: list[str]) -> None:
        """For ranks that run behind LOGGING_PMIX."""
        self.assertEqual(sorted(re.findall("^rank .*", result.stdout, re.MULTILINE)), sorted(lines))
        self.assertIn("tern.location", result.stderr)
        self.assertNotIn("tern.surveyed", result.stderr)


class GridEngine(ClusterCase):
    @classmethod
    def setUpClass(cls) -> None:
        result = run(Path(__file__).with_name("start-grid-engine"))
        assert result.returncode == 0, result.stdout + result.stderr

    def submit(self, environment: str, slots: int, script: str) -> str:
        """Gives the job's number. The script's output comes in `lines`."""
        self.output = self.write("output", "")
        return run("qsub", "-terse", "-pe", environment, slots, "-l", "h_rt=60", "-j", "y", "-o", self.output, "-v",
                   "MPIEXEC_TIMEOUT", stdin=f"PATH='{MPIEXEC.parent}':$PATH\n{script}\n", check=True).stdout.strip()

    def lines(self, count: int) -> list[str]:
        self.eventually(lambda: self.output.read_text().count("\n") >= count)
        return self.output.read_text().splitlines()

    def test_agents_are_tasks_that_qdel_kills(self) -> None:
        copy = self.copy_of_mpiexec("mpi exec")
        job = self.submit("tight", 5, f"""mpiexec {HEAT} | grep -c '[15] x [15] ranks'
            echo input | '{copy}' -host $(tail -n 1 $PE_HOSTFILE | cut -d ' ' -f 1) cat
            mpiexec sh -c 'echo $(hostname) $(ls -d $TMP) ${{SSH_CONNECTION:-task}}'
            mpiexec {ACTOR} linger""")
        lines = self.lines(12)
        self.assertEqual(lines[:2], ["1", "input"])
        places = collections.Counter(lines[2:7])
        self.assertEqual(set(places), {f"node{host} {CLUSTER}/tmp/{job}.1.main task" for host in (1, 2, 3)})
        self.assertEqual(sorted(places.values()), [1, 2, 2])
        self.assertEqual(run("qstat", "-g", "t").stdout.count(" SLAVE "), 4)
        self.assertEqual(len(running(ACTOR)), 5)
        run("qdel", job, check=True)

    def test_an_environment_that_takes_no_tasks(self) -> None:
        self.submit("loose", 3, "mpiexec -ppn 1 sh -c 'echo $PMI_RANK ${SSH_CONNECTION:+ssh}'")
        self.assertEqual(sorted(self.lines(2)), ["0", "1 ssh"])


class Slurm(ClusterCase):
    def test_srun(self) -> None:
        for mode in "--mpi=pmix", "--mpi=pmi2":
            with self.subTest(mode):
                self.solves(srun(mode, HEAT))
                self.prints(srun(mode, SESSIONS, 6), ["sum 15"] * 6)
                self.prints(srun(mode, "--distribution=cyclic", ACTOR), IN_TURN)
                self.reports(srun(mode, ACTOR, "abort", 7), "rank 5")
                self.reports(srun(mode, ACTOR, "exit", 0), "rank 5 on node3 exited without calling MPI_Finalize")

    def test_mappings(self) -> None:
        self.trusts_the_mapping(srun("--mpi=pmix", "--distribution=cyclic", *LOGGING_PMIX, ACTOR), IN_TURN)
        # Here pmi2's mapping has each rank on a node of its own, so two ranks put an objection under the same key.
        variables = {"SLURM_HOSTFILE": str(self.write("hosts", "node1\nnode2\nnode2\nnode3\nnode3\n"))}
        arbitrary = "srun", "--quiet", "--time=1", "--ntasks=5", "--distribution=arbitrary"
        machines = introductions([0], [1, 2], [3, 4])
        self.prints(run(*arbitrary, "--mpi=pmi2", ACTOR, variables=variables), machines)
        self.trusts_the_mapping(run(*arbitrary, "--mpi=pmix", *LOGGING_PMIX, ACTOR, variables=variables), machines)

    def test_prebuilt_programs_behind_the_prefix_command(self) -> None:
        for mode, soname in ("--mpi=pmix", "libmpi.so.12"), ("--mpi=pmi2", "libmpi.so.40"):
            with self.subTest(mode):
                self.prints(srun(mode, TERN, "run", build_for_other_mpi(soname, self.scratch)), IN_PAIRS)

    def test_srun_with_nothing_to_talk_to(self) -> None:
        result = srun("--mpi=none", ACTOR)
        self.reports(result, "--mpi=pmix")
        self.assertEqual(result.stdout, "")

    def test_mpiexec_in_an_allocation(self) -> None:
        allocation = "salloc", "--quiet", "--time=1", "--nodelist=node[1-3]", "--ntasks=6", MPIEXEC
        self.prints(run(*allocation, ACTOR), IN_PAIRS)
        text = "".join(map(chr, range(14, 128))) * 3000
        self.assertTrue(self.succeeds(run(*allocation, "sh", "-c", '[ "$SLURM_STEP_ID" ] && cat', stdin=text)) == text)
        self.fails(run(*allocation, ACTOR, "abort", 7), 7, "rank 5")

    def batch(self, script: str) -> list[str]:
        """It runs on node1."""
        output = self.scratch / "output"
        run("sbatch", "--wait", "--time=1", "--nodelist=node[1-3]", "--ntasks=6", f"--output={output}",
            stdin=f"#!/bin/sh\nPATH='{MPIEXEC.parent}':$PATH\n{script}\n")
        return output.read_text().splitlines()

    def test_mpiexec_in_a_batch_script(self) -> None:
        self.assertEqual(sorted(self.batch(f"mpiexec {ACTOR}")), IN_PAIRS)

    def test_all_ranks_are_in_one_step(self) -> None:
        # The prolog does what Slingshot's plug-in would. It also makes node1 a host whose name stands for 127.0.1.1.
        prolog = self.write("prolog", """#!/bin/sh
            echo export SLINGSHOT_SVC_IDS=$SLURM_STEP_ID-$SLURMD_NODENAME
            [ $SLURMD_NODENAME != node1 ] || echo export SLURM_LAUNCH_NODE_IPADDR=127.0.1.1""")
        show = "sh -c 'echo $(hostname) ${SLURM_STEP_ID:-none} $SLINGSHOT_SVC_IDS $SLINGSHOT_VNIS'"
        lines = self.batch(f"""export SLURM_TASK_PROLOG={prolog} SLINGSHOT_SVC_IDS=own SLINGSHOT_VNIS=own
            mpiexec -n 1 {show}
            mpiexec --fan-out 1 -host node2:2,node1:2,node3:2 {show}""")
        self.assertEqual(lines[0], "node1 none own own")
        self.assertEqual(sorted(lines[1:]), [f"node{host} 0 0-node{host}" for host in (1, 1, 2, 2, 3, 3)])

    def test_inherited_options(self) -> None:
        with allocated("node[1-2]") as variables:
            for name, value in {"SLURM_NTASKS_PER_GPU": "2", "SLURM_EXACT": "1", "SLURM_LABELIO": "1",
                                "SLURM_STDINMODE": "none", "SLURM_STDOUTMODE": "none"}.items():
                with self.subTest(name):
                    self.prints(mpiexec("printenv", name, variables=variables | {name: value}), [value] * 2)

    def test_ranks_get_all_gpus_of_their_host(self) -> None:
        show = "--nodelist=node[1-2]", MPIEXEC, "sh", "-c", "echo $(hostname) $CUDA_VISIBLE_DEVICES"
        for options, lines in {"--gpus-per-task=1 --ntasks=3": ["node1 0,1"] * 2 + ["node2 0"],
                               "--ntasks-per-gpu=1 --gpus=4": ["node1 0,1", "node2 0,1"] * 2}.items():
            with self.subTest(options):
                self.prints(run("salloc", "--quiet", "--time=1", *options.split(), *show), lines)

    def test_hosts_may_finish_at_different_times(self) -> None:
        with allocated("node[1-2]") as variables:
            self.prints(mpiexec("sh", "-c", "sleep $((PMI_RANK * 3)); hostname",
                                variables=variables | {"SLURM_WAIT": "1"}), ["node1", "node2"])

    def test_spawned_jobs(self) -> None:
        with allocated("node[1-3]") as variables:
            for hosts, steps in ({}, ["0"] * 2), ({"SPAWN_HOSTS": "node1,node3"}, ["2"] * 2):
                self.prints(mpiexec(ACTOR, "spawn", "sh", "-c", 'echo $SLURM_STEP_ID; exec "$0" return', ACTOR,
                                    variables=variables | hosts), steps)

    def test_a_step_that_cannot_start(self) -> None:
        with allocated("node[1-3]") as variables:
            self.reports(mpiexec("-host", "node1,node4", ACTOR, variables=variables),
                         "(?s)cannot start on hosts node1, node4\n.*srun: error: Unable to create step")
            self.reports(run(shutil.copy(MPIEXEC, CLUSTER / "patchy"), "true", variables=variables),
                         r"(?s)cannot start on host.*node3.*No such file")
            self.reports(run(CLUSTER / "patchy/mpiexec", *TOLERANT, "true", variables=variables),
                         r"(?s)cannot start on host node3.*not found")

    def test_a_lost_agent(self) -> None:
        with allocated("node[1-3]") as variables:
            script = "[ $PMI_RANK != 2 ] || kill -KILL $PPID; exec sleep 100"
            self.fails(mpiexec("--fan-out", 1, "sh", "-c", script, variables=variables), 1, "lost host node3")

    def test_a_tolerant_job_outlives_a_host_that_slurm_takes_down(self) -> None:
        with (allocated("node[1-3]", "--no-kill") as variables,
              started(*TOLERANT, SURVIVOR, 1, "node3", variables=variables) as job):
            job.numbers(3)
            self.addCleanup(self.eventually, lambda: run("sinfo", "-h", "-t", "idle", "-o", "%D").stdout == "4\n")
            self.addCleanup(run, "scontrol", "update", "nodename=node1", "state=resume", check=True)
            run("scontrol", "update", "nodename=node1", "state=down", "reason=test", check=True)
            self.finishes(job, "node1, and with it rank 0", 2, 3)

    def test_a_cancelled_step(self) -> None:
        with allocated("node[1-3]") as variables, started(ACTOR, "linger", variables=variables) as job:
            job.numbers(3)
            run("scancel", variables["SLURM_JOB_ID"] + ".0", check=True)
            self.assertEqual(job.status(), 1)
            self.assertRegex(job.errors.read(), "(?s)lost host node.*(CANCELLED|step aborted)")

    def test_a_stopped_agent_ends_with_a_job_that_fails(self) -> None:
        with allocated("node[1-2]") as variables:
            script = """[ $PMI_RANK = 0 ] && { read line <"$1"; kill -KILL $$; }
                kill -STOP $PPID; echo >"$1"; exec "$0" compute 100"""
            os.mkfifo(self.scratch / "stopped")
            self.fails(mpiexec("sh", "-c", script, ACTOR, self.scratch / "stopped", variables=variables), 137, "rank 0")
            self.eventually(lambda: not running(ACTOR, MPIEXEC))

    def test_mpiexec_is_killed(self) -> None:
        with allocated("node[1-3]") as variables:
            with started(ACTOR, "linger", variables=variables) as job:
                job.numbers(3)
                self.assertRegex(run("ssh", "node2", TERN, "ps").stdout, "3 ranks")
            self.eventually(lambda: not running(ACTOR, MPIEXEC, Path(shutil.which("srun"))))


class Ssh(ClusterCase):
    def test_jobs(self) -> None:
        self.solves(mpiexec(*THREE_HOSTS, HEAT))
        self.prints(mpiexec("--fan-out", 1, "-host", "head:2,node1:2,node2:2", ACTOR), IN_PAIRS)

    def test_other_launchers(self) -> None:
        if not (shutil.which("mpiexec.hydra") and shutil.which("mpiexec.openmpi")):
            self.skipTest("needs Hydra and Open MPI's launcher")
        hosts = "node1:2,node2:2,node3:2"
        self.prints(run("mpiexec.hydra", "-launcher", "ssh", "-hosts", hosts, "-n", 6, ACTOR), IN_PAIRS)
        open_mpi = "mpiexec.openmpi", "--allow-run-as-root", "--bind-to", "none", "-n", 6, "--host"
        for order, lines in ("slot", IN_PAIRS), ("node", IN_TURN):
            self.trusts_the_mapping(run(*open_mpi, hosts, "--map-by", order, *LOGGING_PMIX, ACTOR), lines)
        self.prints(run(*open_mpi, "node1:2,node2:3,node3:1", ACTOR), introductions([0, 1], [2, 3, 4], [5]))

    def test_words_and_input_arrive_intact(self) -> None:
        awkward = "a  'b' \"c\" $(d) \\ *;"
        self.prints(mpiexec("-host", "node2", "-x", f"X={awkward}", "sh", "-c",
                            'hostname; printf "%s\\n" "$0" "$X"; cat',
                            awkward, stdin="input"), ["node2", awkward, awkward, "input"])

    def test_a_rank_fails(self) -> None:
        self.fails(mpiexec(*THREE_HOSTS, ACTOR, "raise", signal.SIGSEGV.value), 139,
                   "rank 5 on node3 was killed by SIGSEGV")

    def test_mpiexec_is_killed(self) -> None:
        with started(*THREE_HOSTS, ACTOR, "linger") as job:
            job.numbers(6)

    def test_a_tolerant_job_outlives_an_ssh(self) -> None:
        with started(*TOLERANT, *THREE_HOSTS, SURVIVOR, 2) as job:
            job.numbers(6)
            os.kill(first_child(job), signal.SIGKILL)
            self.finishes(job, "node1, and with it ranks 0-1", 4)

    def test_unreachable_hosts(self) -> None:
        for host in "absent", "misspelt":
            self.reports(mpiexec("-host", f"node1,{host}", ACTOR), f"cannot start on host {host}")

    def test_missing_program(self) -> None:
        self.fails(mpiexec(*THREE_HOSTS, shutil.copy(ACTOR, CLUSTER / "patchy")), 127, "on host node3: .*No such file")

    def test_missing_library(self) -> None:
        library, program = CLUSTER / "patchy/libextra.so", self.scratch / "needy"
        run("cc", "-shared", "-o", library, "-xc", "-", check=True)
        run(PREFIX / "bin/mpicc", ACTOR_SOURCE, "-Wl,--no-as-needed", library, "-o", program, check=True)
        self.reports(mpiexec(*THREE_HOSTS, program), r"(?s)libextra\.so.*rank [45] on node3 exited with status 127")


class Wreckage(ClusterCase):
    def test_a_cut_link_ends_a_job_but_a_stopped_ssh_does_not(self) -> None:
        with started("-host", "node1,node2", "sh", "-c", 'echo 1; exec "$0" compute 22', ACTOR) as computing:
            computing.numbers(2)
            ssh = first_child(computing)
            os.kill(ssh, signal.SIGSTOP)
            with (started("-host", "node1,node3", ACTOR, "linger") as job, allocated("node1,node3") as variables,
                  started("sh", "-c", "echo 1; exec sleep 100", variables=variables) as in_step,
                  started(*TOLERANT, "-host", "node3,node1,node2", SURVIVOR, 1) as tolerant):
                tolerant.numbers(3)
                job.numbers(2)
                in_step.numbers(2)
                run("ip", "link", "set", "node3", "down", check=True)
                cut = time.monotonic()
                self.assertEqual(job.status(), 1)
                self.assertLess(time.monotonic() - cut, PROMISED_SECONDS)
                self.assertIn("lost host node3", job.errors.read())
                self.assertEqual([line for line in running(ACTOR) if "linger" in line], [])
                self.assertEqual(in_step.status(), 1)
                self.assertIn("lost host node3: no answer", in_step.errors.read())
                self.finishes(tolerant, "node3: no answer for 20 s, and with it rank 0", 2)
            time.sleep(3)
            os.kill(ssh, signal.SIGCONT)
            self.assertEqual(computing.status(), 0)

    def test_a_machine_dies(self) -> None:
        with (started("-host", "node1,node4", ACTOR, "linger") as job,
              started(*TOLERANT, "-host", "node4:2,node1:2,node2", SURVIVOR, 2, "node2,node1") as tolerant):
            tolerant.numbers(5)
            job.numbers(2)
            os.kill(int((CLUSTER / "node4.pid").read_text()), signal.SIGKILL)
            self.assertEqual(job.status(), 1)
            self.assertIn("lost host node4", job.errors.read())
            self.finishes(tolerant, "node4, and with it ranks 0-1", 3, 5)

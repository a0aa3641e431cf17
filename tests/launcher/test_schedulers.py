"""Jobs of PBS, LSF, Grid Engine and Flux. `pretend-scheduler` stands in for the tools of all but Grid Engine, which
scripts/test-cluster runs for real. The hosts are loopback addresses, as agents look up the one that starts them."""

import shutil
import socket
import sys
from pathlib import Path

from support import ACTOR, Case, Result, Word, introductions, mpiexec, run, started

HERE, B, C = "127.0.0.1", "127.0.0.2", "127.0.0.3"
SHOW = "sh", "-c", "echo $PMI_RANK ${TASK_HOST:-${LOGIN_HOST:-here}}"
SSH = """#!/bin/sh
shift 3
exec env -i PATH="$PATH" LOGIN_HOST="ssh:$1" sh -c "$2"
"""


class SchedulerCase(Case):
    def setUp(self) -> None:
        super().setUp()
        script = Path(__file__).with_name("pretend-scheduler").read_text().partition("\n")[2]
        for tool in "pbsdsh", "blaunch", "flux":
            self.write(tool, f"#!{sys.executable} -SI\n{script}")
        self.write("ssh", SSH)
        self.variables = {"PATH": f"{self.scratch}:/usr/bin:/bin", "PBS_CONF_FILE": "/dev/null"}

    def in_pbs(self, *hosts: str) -> None:
        self.variables |= {"PBS_NODEFILE": str(self.write("nodes", "\n".join(hosts))), "PBS_JOBCOOKIE": "0F" * 16,
                           "PRETENDED_HOSTS": " ".join(hosts)}

    def launch(self, *arguments: Word, stdin: str = "", **variables: str) -> Result:
        return mpiexec(*arguments, stdin=stdin, variables=self.variables | variables)

    def places(self, hosts: str, *arguments: Word, **variables: str) -> None:
        self.prints(self.launch(*arguments, *SHOW, **variables),
                    [f"{rank} {host}" for rank, host in enumerate(hosts.split())])


class Pbs(SchedulerCase):
    """The other schedulers' cases repeat these. Each job has two slots here, two on B and one on C."""

    def setUp(self) -> None:
        super().setUp()
        self.enter_job()

    def enter_job(self) -> None:
        self.in_pbs(HERE, HERE, B, B, C)

    def test_ranks_fill_the_slots_as_tasks(self) -> None:
        self.places(f"here here {B} {B} {C}")
        self.prints(self.launch("--fan-out", 1, ACTOR), introductions([0, 1], [2, 3], [4]))

    def test_input_and_a_path_with_awkward_letters(self) -> None:
        copy = self.copy_of_mpiexec("mpi 'exec' $x")
        self.prints(run(copy, "-host", C, "cat", stdin="input", variables=self.variables), ["input"])

    def test_a_task_spawns_on_another_host(self) -> None:
        self.prints(self.launch("-host", B, ACTOR, "spawn", "sh", "-c", 'echo $TMPDIR; exec "$0" return', ACTOR,
                                SPAWN_HOSTS=f"{B},{C}"), [f"/tmp/of-{B}", f"/tmp/of-{C}"])

    def test_the_scheduler_refuses(self) -> None:
        result = self.launch("echo", "started", DOWN=C)
        self.assertEqual((result.returncode, result.stdout, result.stderr),
                         (1, "", f"mpiexec: cannot start on host {C}\n    cannot reach {C}\n"))


class Lsf(Pbs):
    def enter_job(self) -> None:
        self.variables |= {"LSB_MCPU_HOSTS": f"{HERE} 2 {B} 2 {C} 1 ", "PRETENDED_HOSTS": f"{HERE} {B} {C}",
                           "LSF_BINDIR": str(self.scratch), "PATH": "/usr/bin:/bin"}


class Flux(Pbs):
    def enter_job(self) -> None:
        self.variables |= {"FLUX_URI": "local:///0", "PRETENDED_HOSTS": f"{HERE} down {B} {C}",
                           "PRETENDED_RESOURCES": "rank[0,2]/core[0,4],gpu[0-2] rank3/core7",
                           "SLURM_JOB_NODELIST": "enclosing"}

    def test_a_task_of_flux_does_not_take_the_instance(self) -> None:
        self.places("here", FLUX_JOB_ID="f1", SLURM_JOB_NODELIST="")

    def test_bad_answers(self) -> None:
        for resources, message in {"rank9/core0": "rank9 has no host", "": "no core", "4": 'resources "4"'}.items():
            self.fails(self.launch("true", PRETENDED_RESOURCES=resources), 1, f"FLUX_URI: .*{message}")
        (self.scratch / "flux").unlink()
        self.fails(self.launch("true"), 1, 'FLUX_URI: the command "flux getattr hostlist" fails')


class Tasks(SchedulerCase):
    def setUp(self) -> None:
        super().setUp()
        self.in_pbs(HERE, HERE, B, B, C)

    def test_options_place_the_ranks(self) -> None:
        self.places(f"here {B} {C} here {B}", "--map-by", "node")
        self.places(f"here {B} {C}", "-ppn", 1, "-launcher", "pbs")
        self.places(f"{C} {B}", "-host", f"{C},{B}")

    def test_names_with_and_without_a_domain(self) -> None:
        self.in_pbs(HERE, "b.example", "c")
        self.places("b.example c", "-host", "B,c.example")
        self.in_pbs(*[socket.gethostname().partition(".")[0] + ".example"] * 3)
        if "." not in socket.gethostname():
            self.places("here here here")

    def test_a_part_of_the_node_file(self) -> None:
        (self.scratch / "aux").mkdir()
        shutil.copy(self.variables["PBS_NODEFILE"], self.scratch / "aux/7.server")
        self.places(f"{C} {B}", PBS_NODEFILE=str(self.write("part", f"{C}\n{B}\n")), PBS_JOBID="7.server",
                    PBS_CONF_FILE=str(self.write("pbs.conf", f"PBS_SERVER=server\nPBS_HOME={self.scratch}\n")))

    def test_ssh_serves_where_the_scheduler_cannot_or_is_not_wanted(self) -> None:
        self.places(f"ssh:outside ssh:{B} ssh:{C}", "--fan-out", 1, "-host", f"outside,{B},{C}")
        self.places(f"here ssh:{B} ssh:{C}", "--launcher", "ssh", "-ppn", 1)
        self.places(f"here ssh:{B} ssh:{C}", "--launcher-exec", self.scratch / "ssh", "-ppn", 1)
        self.places(f"ssh:{B}", "-host", B, PBS_NODEFILE="absent")
        (self.scratch / "pbsdsh").unlink()
        self.places(f"here ssh:{B} ssh:{C}", "-ppn", 1)

    def test_each_host_keeps_what_the_scheduler_sets_there(self) -> None:
        show = "-host", f"{HERE},{C}", "sh", "-c", "echo $PBS_NODENUM $TMPDIR $PBS_O_WORKDIR $OURS"
        self.variables |= {"PBS_NODENUM": "0", "TMPDIR": "/tmp", "PBS_O_WORKDIR": "work", "OURS": "ours"}
        self.prints(self.launch(*show), ["0 /tmp work ours", f"4 /tmp/of-{C} work ours"])
        self.prints(self.launch("-x", "TMPDIR=/tmp", *show), ["0 /tmp work ours", "4 /tmp work ours"])

    def test_a_task_of_another_job_is_not_heard(self) -> None:
        self.fails(self.launch("-host", B, "true", OTHER_COOKIE="1E" * 16), 1, f"cannot start on host {B}")

    def test_no_agent_outlives_mpiexec(self) -> None:
        with started("-host", f"{B},{C}", "sh", "-c", "echo $PPID; exec sleep 100", variables=self.variables) as job:
            agents = job.numbers(2)
        self.all_reach("X", agents)

    def test_the_time_limit_holds_while_tasks_start(self) -> None:
        result = self.launch("--timeout", 0.3, "echo", "started", SLOW=C)
        self.assertEqual((result.returncode, result.stdout), (124, ""))


class Files(SchedulerCase):
    def places_by_ssh(self, hosts: str, *arguments: Word, **variables: str) -> None:
        self.places(" ".join(f"ssh:{host}" for host in hosts.split()), "--launcher", "ssh", *arguments, **variables)

    def test_forms_in_which_files_are_saved(self) -> None:
        for name, text in ("PBS_NODEFILE", "a\na\nb\n"), ("PE_HOSTFILE", "a 1 x@a UNDEFINED\na 1 y@a 0,0:0,1\nb 1 x@b"):
            for form in (text, "\ufeff# ours\r\n\r\n " + text.replace("\n", " \r\n").replace(" ", "\t "),
                         text.replace("\n", "\r").replace("\ra", "\rA")):
                with self.subTest(form):
                    path = str(self.write("hosts", form))
                    self.places_by_ssh("a a b", **{name: path})
                    self.places_by_ssh("a a b", "-hostfile", path)

    def test_bad_files(self) -> None:
        path = self.scratch / "hosts"
        for name, text, message in (("PBS_NODEFILE", b"\n", " names no host"),
                                    ("PBS_NODEFILE", b"a\rb;c", ', line 2: "b;c" is not a host name'),
                                    ("PBS_NODEFILE", "a\n".encode("utf-16"), " is UTF-16"),
                                    ("PE_HOSTFILE", b"a 1 x@a\nb two x@b", ', line 2: "two" is not a number of slots')):
            with self.subTest(text):
                path.write_bytes(text)
                self.fails(self.launch("true", **{name: str(path)}), 1, f"{name}: {path}{message}")
        self.fails(self.launch("true", PE_HOSTFILE="absent"), 1, "PE_HOSTFILE: cannot read absent: No such file")

    def test_bad_variables(self) -> None:
        for name, value, message in (("LSB_MCPU_HOSTS", "a 2 b", "each with its number of slots"),
                                     ("LSB_MCPU_HOSTS", "a b", '"b" is not a number of slots'),
                                     ("LSB_MCPU_HOSTS", "-a 1", "not a host name"),
                                     ("SLURM_JOB_NODELIST", "n[2-1]", "not a range")):
            with self.subTest(value):
                self.fails(self.launch("true", **{name: value}), 1, f"{name}: .*{message}")
        self.fails(self.launch("true", SLURM_JOB_NODELIST="a", SLURM_TASKS_PER_NODE="many"), 1,
                   'SLURM_TASKS_PER_NODE: "many"')

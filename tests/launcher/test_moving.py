"""Each row of docs/moving.md that names a peer, run under that peer and under Tern."""

import os
import re
import socket
from collections.abc import Callable
from pathlib import Path

from peers import HYDRA, OPEN_MPI, TERN, TWO_SOCKETS, Tern
from support import PREFIX, Case, Result, Word, run

PAGE = Path(__file__).parents[2] / "docs/moving.md"
RANK = "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}"
SPEAK = "sh", "-c", f"echo out {RANK}; echo err {RANK} >&2"
A, B = "127.0.0.2", "127.0.0.3"

Test = Callable[["Rows"], None]
tested_rows: list[str] = []


def row(purpose: str) -> Callable[[Test], Test]:
    tested_rows.append(purpose)
    return lambda test: test


def lines(result: Result) -> list[str]:
    assert result.returncode == 0, result
    return sorted(result.stdout.splitlines())


class Rows(Case):
    def same(self, peer: Tern, observe: Callable[[Tern], object], expected: object) -> None:
        for launcher in TERN, peer:
            with self.subTest(launcher.name, expected=expected):
                self.assertEqual(observe(launcher), expected)

    def same_lines(self, peer: Tern, arguments: tuple[Word, ...], *expected: str, stdin: str = "") -> None:
        self.same(peer, lambda each: lines(each.run(*arguments, stdin=stdin)), sorted(expected))

    def same_cores(self, peer: Tern, flags: str, cores: str, **variables: str) -> None:
        self.same(peer, lambda each: each.bindings(TWO_SOCKETS, *flags.split(), variables=variables), cores)

    def talker(self, launcher: Tern) -> Path:
        if launcher is TERN:
            return PREFIX / "tests/launcher_talker"
        program = self.scratch / launcher.name
        if not program.exists():
            run(launcher.command("mpicc"), Path(__file__).with_name("talker.c"), "-o", program, check=True,
                variables={"OMPI_CC": "cc", "MPICH_CC": "cc"})
        return program

    def same_carrier(self, peer: Tern, flags: str, carrier: str) -> None:
        """With no carrier, the job must fail."""
        def observe(each: Tern) -> str:
            words = "-n", 2, *flags.split(), self.talker(each)
            if each is HYDRA:  # over TCP, MPICH 4.0 now and then hangs after the message has come
                answer = each.run(*words, variables={"MPIEXEC_TIMEOUT": "15"}).stdout
                return "".join(re.findall(r"^(?:memory|[\d.]+)$", answer, re.MULTILINE))
            result = each.run(*words)
            return result.stdout.strip() if result.returncode == 0 else ""

        self.same(peer, observe, carrier)

    def test_no_row_is_left_out(self) -> None:
        tables = re.findall(r"^\| (?:To|) ?\| Open MPI.*\n\|-.*\n((?:\|.*\n)+)", PAGE.read_text(), re.MULTILINE)
        self.assertEqual(sorted(line.split("|")[1].strip() for table in tables for line in table.splitlines()),
                         sorted(tested_rows))

    @row("count ranks")
    def test_ranks(self) -> None:
        self.same_lines(OPEN_MPI, ("-np", 3, *SPEAK), "out 0", "out 1", "out 2")
        self.same_lines(HYDRA, ("-n", 3, *SPEAK), "out 0", "out 1", "out 2")

    @row("name hosts")
    def test_hosts(self) -> None:
        for peer, *flags in ((OPEN_MPI, "-H", f"{A}:2,{B}:1"), (HYDRA, "-hosts", f"{A}:2,{B}:1"),
                             (OPEN_MPI, "--hostfile", self.write("slots", f"{A} slots=2\n{B} slots=1\n")),
                             (HYDRA, "-f", self.write("colons", f"{A}:2\n{B}:1\n"))):
            self.same(peer, lambda each: each.hosts(*flags), [A, A, B])

    @row("count ranks for each host or socket")
    def test_ranks_for_each(self) -> None:
        self.same(OPEN_MPI, lambda each: each.hosts("-H", f"{A}:4,{B}:4", "-N", 2), [A, A, B, B])
        self.same(HYDRA, lambda each: each.hosts("-hosts", f"{A},{B}", "-ppn", 2, "-n", 3), [A, A, B])
        self.same_cores(OPEN_MPI, "-npersocket 2", "0-7 0-7 8-15 8-15")

    @row("read programs from a file")
    def test_file_of_programs(self) -> None:
        programs = self.write("programs", "# two\n-n 2 echo a\n\n-n 1 echo b\n")
        self.same_lines(OPEN_MPI, ("--app", programs), "a", "a", "b")
        self.same_lines(HYDRA, ("-configfile", programs), "a", "a", "b")

    @row("set variables")
    def test_variables(self) -> None:
        show = "-n", 1, "sh", "-c", f"echo {RANK} $A $B"
        self.same_lines(OPEN_MPI, ("-x", "A=1", *show, ":", "-x", "A=8", "-x", "B=2", *show), "0 1", "1 8 2")
        self.same_lines(HYDRA, ("-genv", "A", 1, "-env", "B", 2, *show, ":", *show), "0 1 2", "1 1")

    @row("map and bind")
    def test_binding(self) -> None:
        self.same_cores(OPEN_MPI, "--map-by ppr:2:socket --bind-to core", "0 1 8 9")
        self.same_cores(HYDRA, "-n 3 -map-by socket -bind-to core:2", "0-1 8-9 2-3")

    @row("number ranks")
    def test_ranking(self) -> None:
        self.same(OPEN_MPI, lambda each: each.hosts("-H", f"{A}:2,{B}:2", "--rank-by", "node"), [A, B, A, B])

    @row("name cores")
    def test_named_cores(self) -> None:
        ranks = self.write("ranks", "rank 0=localhost slot=1:0-2\nrank 1=localhost slot=3,5\n")
        self.same_cores(OPEN_MPI, f"--rankfile {ranks}", "8-10 3,5")
        self.same_cores(HYDRA, "-n 2 -bind-to user:2+3,8-11", "1 4-5")
        show = "-n", 1, "--cpu-set", 0, "grep", "Cpus_allowed_list", "/proc/self/status"
        self.assertEqual(lines(TERN.run(*show)), lines(OPEN_MPI.run(*show, variables={
            "PRTE_MCA_rmaps_default_mapping_policy": "core"})))

    @row("show the placement")
    def test_reports(self) -> None:
        def observe(each: Tern) -> object:
            result = each.run("-n", 1, "--bind-to", "core", "--display-map", "--report-bindings", "echo", "ran")
            return (bool(re.search(r"(?s)rank:? 0.*core.*ran$", result.stdout)),
                    bool(re.search(r"(?i)rank 0 (is )?bound to", result.stderr)))

        self.same(OPEN_MPI, observe, (True, True))

    @row("mark lines")
    def test_tags(self) -> None:
        self.same_lines(HYDRA, ("-l", "-n", 2, *SPEAK), "[0] out 0", "[1] out 1")
        for launcher in TERN, OPEN_MPI:
            old = launcher is OPEN_MPI and OPEN_MPI.version == "4"
            time, gap = r"\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}", "" if old else " "
            result = launcher.run("-n", 1, "--tag-output", "--timestamp-output", *SPEAK)
            stamp = time if old else rf"\[{time}\]"
            self.assertRegex(result.stdout, rf"\A{stamp}\[1,0\]<stdout>:{gap}out 0\n\Z")
            self.assertRegex(result.stderr, rf"\A{stamp}\[1,0\]<stderr>:{gap}err 0\n\Z")

    @row("write a file for each rank")
    def test_output_files(self) -> None:
        def observe(each: Tern, *flags: str) -> object:
            folder = self.scratch / f"{each.name} {flags[0]}"
            folder.mkdir()
            shown = lines(each.run("-n", 2, *flags, *SPEAK, cwd=folder))
            return shown, {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*")
                           if file.is_file()}

        self.same(HYDRA, lambda each: observe(each, "-outfile-pattern", "o.%g.%p.%r%%", "-errfile-pattern", "%h.%r"),
                  ([], {"o.0.0.0%": "out 0\n", "o.0.0.1%": "out 1\n", f"{socket.gethostname()}.0": "err 0\n",
                        f"{socket.gethostname()}.1": "err 1\n"}))
        if OPEN_MPI.version == "4":
            self.same(OPEN_MPI, lambda each: observe(each, "--output-filename", "logs"),
                      (["out 0", "out 1"], {f"logs/1/rank.{rank}/std{name}": f"{name} {rank}\n"
                                            for rank in (0, 1) for name in ("out", "err")}))

    @row("choose who reads the input")
    def test_input(self) -> None:
        echo = "sh", "-c", f"echo {RANK} $(cat)"
        self.same_lines(OPEN_MPI, ("-n", 3, "--stdin", 2, *echo), "0", "1", "2 text", stdin="text")
        self.same_lines(OPEN_MPI, ("-n", 1, "--stdin", "none", *echo), "0", stdin="text")

    @row("limit the time")
    def test_time_limit(self) -> None:
        def ends_early(result: Result) -> bool:
            return result.returncode != 0 and "late" not in result.stdout

        job = "-n", 1, "sh", "-c", "sleep 20; echo late"
        self.same(OPEN_MPI, lambda each: ends_early(each.run("--timeout", 1, *job, variables={
            "MPIEXEC_TIMEOUT": "1" if each is OPEN_MPI else "60"})), True)
        self.same(HYDRA, lambda each: ends_early(each.run(*job, variables={"MPIEXEC_TIMEOUT": "1"})), True)

    @row("run more ranks than slots, or as root")
    def test_permissions(self) -> None:
        self.same_lines(OPEN_MPI, ("--oversubscribe", "--allow-run-as-root", "-H", "localhost:1", "-n", 3, "echo"),
                        "", "", "")

    @row("pass on only some variables")
    def test_ignored_list(self) -> None:
        job = "-genvlist", "A", "-n", 1, "/bin/echo", "ran"
        self.assertEqual(lines(HYDRA.run(*job)), ["ran"])
        self.fails(TERN.run(*job), 0, "ignoring -genvlist")

    @row("choose the interface")
    def test_interface(self) -> None:
        self.same_carrier(OPEN_MPI, "--mca btl self,tcp --mca btl_tcp_if_include lo", "127.0.0.1")
        self.same_carrier(OPEN_MPI, "--mca btl self,tcp --mca btl_tcp_if_include tin0", "")
        over_tcp = "-genv MPIR_CVAR_NOLOCAL 1 -genv UCX_TLS tcp"
        self.same_carrier(HYDRA, f"{over_tcp} -genv UCX_NET_DEVICES tin0", "")
        self.same_carrier(HYDRA, f"{over_tcp} -genv UCX_NET_DEVICES lo -iface tin0", "")

    @row("use TCP, and no shared memory")
    def test_network(self) -> None:
        self.same_carrier(OPEN_MPI, "--mca btl self,vader,tcp --mca btl_tcp_if_include lo", "memory")
        self.same_carrier(HYDRA, "-genv UCX_NET_DEVICES lo", "memory")
        self.same_carrier(HYDRA, "-genv MPIR_CVAR_NOLOCAL 1 -genv UCX_TLS tcp -genv UCX_NET_DEVICES lo", "127.0.0.1")

    @row("bind through the environment")
    def test_binding_variables(self) -> None:
        self.same_cores(HYDRA, "-n 3", "0 8 1", HYDRA_BINDING="core", HYDRA_MAPPING="socket")
        prefix, level = {"4": ("OMPI", "base"), "5": ("PRTE", "default")}[OPEN_MPI.version]
        self.same_cores(OPEN_MPI, "", "0 8", **{f"{prefix}_MCA_hwloc_{level}_binding_policy": "core",
                                                f"{prefix}_MCA_rmaps_{level}_mapping_policy": "ppr:1:socket"})

    @row("choose the compiler")
    def test_compilers(self) -> None:
        for launcher, prefix in (TERN, "TERN"), (OPEN_MPI, "OMPI"), (HYDRA, "MPICH"):
            for wrapper, suffix, real in ("mpicc", "CC", "cc"), ("mpicxx", "CXX", "c++"), ("mpifort", "FC", "gfortran"):
                if launcher.command(wrapper).exists():
                    compiler = self.write("chosen", f'#!/bin/sh\nexec {real} "$@"\n')
                    shown = run(launcher.command(wrapper), "-show", variables={f"{prefix}_{suffix}": str(compiler)})
                    self.assertEqual(shown.stdout.split()[0], str(compiler))

    @row("describe the install")
    def test_descriptions(self) -> None:
        self.assertRegex(run(TERN.command("tern"), "info").stdout, r"Tern.* \d+\.\d+")
        self.assertRegex(run(OPEN_MPI.command("ompi_info"), "--version").stdout, r"Open MPI v\d+\.\d+")
        self.assertRegex(run(HYDRA.command("mpichversion")).stdout, r"MPICH Version:\s+\d+\.\d+")

    @row("Ranks without `-n` and hosts")
    def test_default_size(self) -> None:
        self.same_lines(HYDRA, SPEAK, "out 0")
        cores = {Path(f"/sys/devices/system/cpu/cpu{each}/topology/thread_siblings").read_text()
                 for each in os.sched_getaffinity(0)}
        self.assertGreaterEqual(len(lines(OPEN_MPI.run(*SPEAK))), len(cores))

    @row("`-host a,b -n 3`, with no slots")
    def test_hosts_without_slots(self) -> None:
        flags = "-host", f"{A},{B}", "-n", 3
        self.assertEqual((TERN.hosts(*flags), HYDRA.hosts(*flags)), ([A, A, B], [A, B, A]))
        self.assertIn("not enough slots", OPEN_MPI.map(TWO_SOCKETS, *flags).stderr)

    @row("`--map-by core` alone")
    def test_mapping_implies_binding(self) -> None:
        self.same_cores(OPEN_MPI, "-n 3 --map-by core", "0 1 2")
        self.assertEqual(lines(HYDRA.run("-n", 2, "-map-by", "core", "nproc")), [str(len(os.sched_getaffinity(0)))] * 2)

    @row("Binding without flags")
    def test_default_binding(self) -> None:
        self.assertEqual(TERN.bindings(TWO_SOCKETS, "-n", 4), "0-3 4-7 8-11 12-15")
        self.assertEqual(OPEN_MPI.bindings(TWO_SOCKETS, "-n", 2), "0 1")
        self.assertEqual(OPEN_MPI.bindings(TWO_SOCKETS, "-n", 3),
                         {"4": "0-7 8-15 0-7", "5": "0 1 2"}[OPEN_MPI.version])
        self.assertEqual(lines(HYDRA.run("-n", 2, "nproc")), [str(len(os.sched_getaffinity(0)))] * 2)

    @row("`--map-by socket --bind-to core`")
    def test_order_of_sockets(self) -> None:
        flags = "-n 3 --map-by socket --bind-to core"
        self.same_cores(HYDRA, flags, "0 8 1")
        self.assertEqual(OPEN_MPI.bindings(TWO_SOCKETS, *flags.split()), {"4": "0 8 1", "5": "0 1 8"}[OPEN_MPI.version])

    @row("`--bind-to core` alone")
    def test_order_of_cores(self) -> None:
        flags = "-n 3 --bind-to core"
        self.same_cores(HYDRA, flags, "0 1 2")
        self.assertEqual(OPEN_MPI.bindings(TWO_SOCKETS, *flags.split()), {"4": "0 8 1", "5": "0 1 2"}[OPEN_MPI.version])

    @row("`--map-by slot:PE=3`")
    def test_straddling(self) -> None:
        flags = "-n", 3, "--map-by", "slot:PE=3"
        self.assertEqual(TERN.bindings(TWO_SOCKETS, *flags), "0-2 3-5 8-10")
        self.assertEqual(OPEN_MPI.bindings(TWO_SOCKETS, *flags).split()[2], {"4": "6-8", "5": "8-10"}[OPEN_MPI.version])

    @row("`--map-by ppr:1:socket`")
    def test_few_ranks(self) -> None:
        self.assertEqual(TERN.bindings(TWO_SOCKETS, "--map-by", "ppr:1:socket"), "0-7 8-15")
        self.assertEqual(OPEN_MPI.bindings(TWO_SOCKETS, "--map-by", "ppr:1:socket"),
                         {"4": "0 8", "5": "0-7 8-15"}[OPEN_MPI.version])

    @row("`-x` before the first program")
    def test_first_export(self) -> None:
        job = "-x", "A=1", "-n", 1, "true", ":", "-n", 1, "sh", "-c", "echo $A"
        self.assertEqual(lines(TERN.run(*job)), ["1"])
        self.assertEqual(lines(OPEN_MPI.run(*job)), [{"4": "", "5": "1"}[OPEN_MPI.version]])

"""How a job chooses its provider and adapter, among those that the mock offers."""

import os
import shutil
import unittest
from pathlib import Path

from support import ACTOR, MPIEXEC, PREFIX, SANITIZED, TERN, Case, Result, Word, introductions, mpiexec, run

DENY = PREFIX / "tests/hardening_deny"
APART = {"TERN_TRANSPORT": "net", "LD_LIBRARY_PATH": str(PREFIX / "tests/network/mock")}
UNPRIVILEGED = "unshare", "--user", "--map-root-user"


def having(*offers: str) -> list[Word]:
    """A rank for each list of the mock's quirks."""
    words: list[Word] = []
    for quirks in offers:
        words += [":", "-n", 1, "env", f"MOCK_FABRIC={quirks}", *(f"{k}={v}" for k, v in APART.items()), ACTOR]
    return words[1:]


def info(quirks: str, *prefix: Word, **variables: str) -> str:
    return run(*prefix, TERN, "info", variables=APART | {"MOCK_FABRIC": quirks} | variables).stdout


class Agreement(Case):
    command: list[Word] = [MPIEXEC]

    def runs_with_remark(self, offers: list[str], remark: str) -> None:
        if not shutil.which(str(self.command[0])):
            self.skipTest(f"{self.command[0]} is not installed")
        result = run(*self.command, *having(*offers))
        self.assertRegex(result.stderr, rf"\Atern: using {remark}.*\n\Z" if remark else r"\A\Z")
        self.assertEqual(sorted(result.stdout.splitlines()), introductions(*([rank] for rank in range(len(offers)))))

    def test_equal_hosts_say_nothing(self) -> None:
        self.runs_with_remark(["verbs"] * 3, "")

    def test_all_leave_a_provider_that_one_cannot_open(self) -> None:
        self.runs_with_remark(["verbs,rxd", "verbs,rxd", "verbs,rxd,broken"],
                              "verbs;ofi_rxd on lo: on .*, verbs;ofi_rxm on lo does not open: .*No such device")

    def test_a_fall_to_tcp_is_said_once(self) -> None:
        self.runs_with_remark(["verbs,broken"] * 3, "(tcp|net).* on lo: .*verbs;ofi_rxm on lo does not open")

    def test_hosts_with_three_kinds_of_network(self) -> None:
        self.runs_with_remark(["cxi,verbs", "verbs", "", "cxi"], "(tcp|net).* on lo: some hosts have a better network")


class LargeAgreement(Case):
    def test_one_of_the_last_ranks_is_heard(self) -> None:
        result = mpiexec(*having(*["verbs"] * 33, "verbs,broken"), variables={"FI_PROVIDER": "tcp,ofi_rxm"})
        self.assertRegex(result.stderr, r"\Atern: using tcp.*does not open.*\n\Z")
        self.assertEqual(result.stdout.count("of 34"), 34)


class AgreementUnderHydra(Agreement):
    command = ["mpiexec.hydra", "-iface", "lo", "-hosts", "127.0.0.1"]


@unittest.skipIf(SANITIZED, "the PMIx library leaks, and is not built for the sanitizers")
class AgreementUnderPmix(Agreement):
    command = ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]


class Providers(Case):
    def test_info_shows_what_a_job_would_get(self) -> None:
        self.assertRegex(info("rxd,verbs"), r"(?s)provider verbs;ofi_rxm on lo\n.*read by RDMA.*injects up to \d+")
        self.assertRegex(info("psm3"), r"(?s)provider psm3 on lo\n.*tagged messages.*look every millisecond")
        self.assertRegex(info("verbs,broken"), r"because +verbs;ofi_rxm on lo does not open")

    def test_other_mpis_choose_interfaces_for_tcp_apart_from_adapters(self) -> None:
        for variable, value, chosen in (("OMPI_MCA_btl_tcp_if_include", "tin0", "verbs;ofi_rxm on mock"),
                                        ("OMPI_MCA_btl_openib_if_include", "mock2:1", "verbs;ofi_rxm on mock2"),
                                        ("UCX_NET_DEVICES", "lo", "(tcp|net).* on lo"),
                                        ("TERN_INTERFACE", "^mock0,mock1,mock2", "verbs;ofi_rxm on mock3")):
            self.assertRegex(info("verbs,four_adapters", **{"TERN_INTERFACE": ""} | {variable: value}),
                             f"provider {chosen}")

    def test_a_monitor_that_is_denied_is_not_forced(self) -> None:
        for provider in "cxi", "efa", "verbs":
            self.prints(run(DENY, MPIEXEC, *having(provider, provider)), introductions([0], [1]))

    def test_spawned_jobs_get_the_uuid_of_their_parent(self) -> None:
        self.prints(mpiexec("-n", 2, ACTOR, "spawn", ACTOR, variables=APART | {"MOCK_FABRIC": "psm3"}),
                    introductions([0], [1]))

    def test_different_uuids_are_named(self) -> None:
        uuid = "00000000-0000-0000-0000-000000000001"
        result = mpiexec("-n", 1, ACTOR, ":", "-n", 1, "env", f"FI_PSM3_UUID={uuid}", ACTOR,
                         variables=APART | {"MOCK_FABRIC": "psm3"})
        self.fails(result, 1, "give both the same FI_PSM3_UUID")

    def test_the_shm_provider_leaves_no_files(self) -> None:
        self.needs_namespaces()
        script = 'mount -t tmpfs shm /dev/shm && "$@" && ls -A /dev/shm'
        result = run(*UNPRIVILEGED, "--mount", "sh", "-c", script, "sh", MPIEXEC, "-n", 2, ACTOR,
                     variables={"TERN_TRANSPORT": "net", "TERN_INTERFACE": "", "FI_PROVIDER": "shm"})
        self.prints(result, introductions([0], [1]))

    def test_ulimit_is_named_only_when_it_is_the_cause(self) -> None:
        self.needs_namespaces()
        self.assertRegex(info("verbs", "prlimit", "--memlock=65536", *UNPRIVILEGED), "ulimit -l allows 64 KiB")
        self.assertNotIn("ulimit -l allows", info("verbs,broken", *UNPRIVILEGED))

    def test_what_passes_ulimit_is_copied(self) -> None:
        self.needs_namespaces()
        limited = "prlimit", f"--memlock={7 << 20}", *UNPRIVILEGED
        self.assertIn("leaves 341 KiB for RDMA", info("verbs", *limited))
        result = run(*limited, MPIEXEC, "-n", 2, PREFIX / "tests/network_rdma", "--gtest_filter=*Truncated*:*ReadOnly*",
                     variables=APART | {"MOCK_FABRIC": "verbs"})
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_each_rank_takes_a_near_adapter_and_equal_ones_are_shared_out(self) -> None:
        first, second = (sorted(os.sched_getaffinity(0)) + [None])[:2]
        if second is None:
            self.skipTest("needs two processors")
        files = {"devices/system/node/node0/distance": "10 32\n", f"devices/system/node/node0/cpu{first}": "",
                 "devices/system/node/node2/distance": "32 10\n", f"devices/system/node/node2/cpu{second}": "",
                 **{f"bus/pci/devices/0000:0{bus}:00.0/numa_node": f"{bus // 2 * 2}\n" for bus in range(4)}}
        for cores in [first, first, second, second], [first, second, first, second]:
            words: list[Word] = []
            for core in cores:
                words += [":", "-n", 1, "taskset", "-c", core, ACTOR]
            result = self.with_sysfs(files, "cxi,four_adapters", MPIEXEC, *words[1:])
            taken = [int(line[-1]) for line in sorted(self.succeeds(result).splitlines()) if "opens" in line]
            self.assertEqual(sorted(taken), [0, 1, 2, 3])
            self.assertEqual([adapter // 2 for adapter in taken], [int(core == second) for core in cores])

    @unittest.skipIf(SANITIZED, "it needs FI_PROVIDER, which counts as a choice")
    def test_an_adapter_that_libfabric_does_not_offer_is_named(self) -> None:
        for state, remark in ("4: ACTIVE\n", r"tern: using .*mlx5_0 is up, but .*\n"), ("1: DOWN\n", ""):
            result = self.with_sysfs({"class/infiniband/mlx5_0/ports/1/state": state}, "", MPIEXEC, "-n", 3, ACTOR)
            self.assertRegex(result.stderr, rf"\A{remark}\Z")
            self.assertEqual(result.returncode, 0)

    def needs_namespaces(self) -> None:
        if run(*UNPRIVILEGED, "--mount", "true").returncode != 0:
            self.skipTest("needs user namespaces")

    def with_sysfs(self, files: dict[str, str], quirks: str, *command: Word) -> Result:
        """The mock offers only loopback, whatever TERN_INTERFACE says."""
        self.needs_namespaces()
        script = "set -e"
        for name, text in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            self.write(name, text)
        for folder in "devices/system/node", "bus", "class":
            if Path(self.scratch, folder).is_dir():
                script += f'; mount --bind "$0/{folder}" /sys/{folder}'
        return run(*UNPRIVILEGED, "--mount", "sh", "-c", script + '; exec "$@"', self.scratch, *command,
                   variables=APART | {"TERN_INTERFACE": "", "MOCK_FABRIC": quirks})

"""MPI_Init under a launcher that may claim any number of ranks, and any mapping."""

import collections
import contextlib
import os
import re
import selectors
import socket
import subprocess
import time

from support import ACTOR, LIMIT_SECONDS, PREFIX, SANITIZED, Case, Word, introductions, run

INIT_ONLY = PREFIX / "tests/launcher_init_only"
MILLION = 1_000_000
ELSEWHERE = "unshare", "--user", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$0"'


class Launcher:
    """Speaks PMI-1, and plays the ranks that it does not start: they are in every barrier at once, and put nothing."""

    def __init__(self, size: int, mapping: str | None) -> None:
        self.size = size
        self.store = {} if mapping is None else {"PMI_process_mapping": mapping}
        self.unfenced: dict[str, str] = {}
        self.requests: dict[int, list[str]] = collections.defaultdict(list)

    def variables(self, rank: int, descriptor: int) -> dict[str, str]:
        return {"PMI_FD": str(descriptor), "PMI_RANK": str(rank), "PMI_SIZE": str(self.size)}

    def answer(self, fields: dict[str, str]) -> str:
        key = fields.get("key", "")
        if fields["cmd"] == "get":
            return f"get_result rc=0 value={self.store[key]}" if key in self.store else "get_result rc=-1 value=unknown"
        if fields["cmd"] == "put":
            if key in self.store or key in self.unfenced:
                return "put_result rc=-1 msg=duplicate_key"
            self.unfenced[key] = fields["value"]
            return "put_result rc=0"
        return {"init": "response_to_init rc=0", "get_my_kvsname": "my_kvsname kvsname=job",
                "get_appnum": "appnum appnum=0", "get_universe_size": "universe_size size=-1",
                "finalize": "finalize_ack"}[fields["cmd"]]

    def serve(self, links: dict[int, socket.socket]) -> None:
        deadline = time.monotonic() + LIMIT_SECONDS
        in_barrier = []
        with selectors.DefaultSelector() as selector:
            for rank, link in links.items():
                selector.register(link, selectors.EVENT_READ, rank)
            while selector.get_map():
                assert time.monotonic() < deadline
                for ready, _ in selector.select(1):
                    link = links[ready.data]
                    line = link.recv(4096).decode()  # a rank sends one request at a time
                    if not line:
                        selector.unregister(link)
                        continue
                    fields = dict(word.split("=", 1) for word in line.split())
                    self.requests[ready.data].append(f"{fields['cmd']} {fields.get('key', '')}")
                    if fields["cmd"] == "barrier_in":
                        in_barrier.append(link)
                    else:
                        link.sendall(f"cmd={self.answer(fields)}\n".encode())
                if len(in_barrier) == len(links):
                    self.store |= self.unfenced
                    while in_barrier:
                        in_barrier.pop().sendall(b"cmd=barrier_out\n")

    def run(self, commands: dict[int, tuple[Word, ...]]) -> list[str]:
        """Starts those ranks, and gives their output. What they put stays for the next call."""
        with contextlib.ExitStack() as stack:
            links, processes = {}, []
            for rank, command in commands.items():
                links[rank], theirs = map(stack.enter_context, socket.socketpair())
                variables = self.variables(rank, theirs.fileno())
                processes.append(stack.enter_context(subprocess.Popen(
                    list(map(str, command)), env=os.environ | variables, pass_fds=[theirs.fileno()],
                    stdout=subprocess.PIPE, text=True)))
                stack.callback(processes[-1].kill)
                theirs.close()
            self.serve(links)
            output = [process.communicate(timeout=LIMIT_SECONDS)[0].strip() for process in processes]
            assert not any(process.returncode for process in processes)
            return output

    def has_put(self, rank: int, name: str) -> bool:
        return any(re.match(rf"put (tern\.)?{name}-{rank}", request) for request in self.requests[rank])

    def surveyed(self) -> bool:
        return self.has_put(0, "surveyed")


class PmixLauncher(Launcher):
    """Speaks through pretended_pmix.cpp. The ranks that it plays object to nothing."""

    def __init__(self, size: int, job_values: dict[str, str]) -> None:
        super().__init__(size, None)
        self.store = {"pmix.job.size": f"n{size}"} | {key: f"s{text}" for key, text in job_values.items()}

    def variables(self, rank: int, descriptor: int) -> dict[str, str]:
        return {"LAUNCHER_FD": str(descriptor), "PMIX_RANK": str(rank), "PMIX_NAMESPACE": "job",
                "LD_LIBRARY_PATH": str(PREFIX / "tests/launcher/pretended")}

    def answer(self, fields: dict[str, str]) -> str:
        key = fields.get("key", "")
        if fields["cmd"] == "get" and key not in self.store and re.match(r"tern\.objector\d+_", key):
            return "get_result rc=0 value=b" + "ff" * 8  # rank -1
        return super().answer(fields)


def requests_of(launcher: Launcher) -> list[int]:
    return [len(requests) for _, requests in sorted(launcher.requests.items())]


class Scale(Case):
    def start(self, launcher: Launcher, *machines: list[int]) -> int:
        """Runs MPI_Init on the ranks of one machine after another. Gives the highest peak of KiB."""
        lines = [line for ranks in machines for line in launcher.run(dict.fromkeys(ranks, (INIT_ONLY,)))]
        self.assertFalse(launcher.surveyed())
        for rank in launcher.requests:
            self.assertTrue(launcher.has_put(rank, "contact0"), "the network is not open")
        kib, peak = (max(int(line.split()[column]) for line in lines) for column in (0, 1))
        print(f"{launcher.size} ranks: {kib} KiB, requests {requests_of(launcher)}")
        if not SANITIZED:
            self.assertLess(kib, 2048)
        return peak

    def test_a_million_ranks_cost_what_a_thousand_do(self) -> None:
        few, many = (Launcher(size, f"(vector,(0,{size // 2},2))") for size in (1_000, MILLION))
        few_peak, peak = (self.start(job, [0, 1], [job.size - 2, job.size - 1]) for job in (few, many))
        self.assertEqual(requests_of(many), requests_of(few))
        self.assertLessEqual(max(requests_of(many)), 23)
        self.assertLess(peak, few_peak + 1024)

    def test_the_short_forms_of_a_mapping(self) -> None:
        for mapping, machines in {"(vector,0,(1,499999,2),500000)": ([0], [1, 2], [MILLION - 1]),
                                  "(vector,[(0,500000,1)]x2)": ([0, 500_000], [499_999, MILLION - 1])}.items():
            with self.subTest(mapping):
                self.start(Launcher(MILLION, mapping), *machines)

    def test_a_million_ranks_under_pmix(self) -> None:
        half = MILLION // 2
        for job_values, machines in (({"pmix.anlmap": f"(vector,(0,1,3),(1,{half - 1},2))"}, ([0, 1, 2], [3, 4])),
                                     ({"pmix.lpeers": "0,1"}, ([0, 1], [MILLION - 2, MILLION - 1])),
                                     ({"pmix.lpeers": f"0,{half}"}, ([0, half], [half - 1, MILLION - 1]))):
            with self.subTest(job_values):
                launcher = PmixLauncher(MILLION, job_values)
                self.start(launcher, *machines)
                self.assertEqual(launcher.requests[0].count("barrier_in "), 12)
                self.assertLessEqual(max(requests_of(launcher)), 280)


class Mappings(Case):
    def test_ranks_on_one_machine_share_it_whatever_the_mapping(self) -> None:
        for mapping in (None, "(vector,(0,", "(vector,)", "(vector,[)", "(vector,0,[1]x2)", "(vector,(0,3,1))",
                        "(vector,(0,2,2))", "(vector,(0,9,3))"):
            with self.subTest(mapping):
                self.assertEqual(Launcher(3, mapping).run({rank: (ACTOR,) for rank in range(3)}),
                                 introductions([0, 1, 2]))


class Namespaces(Case):
    def setUp(self) -> None:
        if run(*ELSEWHERE, "true").returncode != 0:
            self.skipTest("needs user namespaces and ip")

    def test_only_a_mapping_that_fits_spares_the_survey(self) -> None:
        commands = {0: (INIT_ONLY,), 1: (INIT_ONLY,), 2: (*ELSEWHERE, INIT_ONLY)}
        for mapping, surveyed in {"(vector,(0,2,2))": False,
                                  "(vector,(0,1,1),(1,1,2))": True,  # two ranks object
                                  "(vector,(1,1,2),(0,1,1))": True,  # machines out of order
                                  "(vector,(0,1,2),(2,1,1))": True}.items():
            with self.subTest(mapping):
                launcher = Launcher(3, mapping)
                launcher.run(commands)
                self.assertEqual(launcher.surveyed(), surveyed)

    def test_a_rank_that_is_not_where_the_mapping_says(self) -> None:
        launcher = Launcher(3, "(vector,(0,2,2))")
        launcher.run({0: (INIT_ONLY,), 1: (*ELSEWHERE, INIT_ONLY), 2: (*ELSEWHERE, INIT_ONLY)})
        self.assertTrue(launcher.surveyed())

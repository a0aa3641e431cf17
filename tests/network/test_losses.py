"""Peers die in the midst of each kind of transfer. The scenes are explained in losses.c."""

import os
from concurrent.futures import ThreadPoolExecutor

from support import PREFIX, Case, Result, fast_clock, mpiexec

LOSSES = PREFIX / "tests/network_losses"
TOLERANT = "--with-ft", "ulfm"
MOCK = {"LD_LIBRARY_PATH": str(PREFIX / "tests/network/mock")}
LAYERED = {"FI_PROVIDER": "tcp,ofi_rxm"}
TCP = LAYERED if "address" in os.environ["SANITIZE"] else {"FI_PROVIDER": "tcp"}
RDMA = MOCK | {"MOCK_FABRIC": "verbs,again,shuffle"}
SEED = int(os.environ.get("SEED", "1"))

os.environ["TERN_TRANSPORT"] = "net"


def play(variables: dict[str, str], *scenes: str) -> Result:
    return mpiexec(*TOLERANT, "-n", len(scenes) + 2, LOSSES, SEED, *scenes, variables=variables)


class Losses(Case):
    def survived(self, result: Result) -> None:
        self.assertEqual((result.returncode, result.stdout), (0, "survived\n"), result.stderr)

    def test_tagged_transfers(self) -> None:
        self.survived(play(TCP, "send", "receive", "short send", "short receive", "early send"))

    def test_frames_of_the_layered_provider(self) -> None:
        self.survived(play(LAYERED, "send", "receive", "stranger send"))

    def test_rdma(self) -> None:
        self.survived(play(RDMA, "send", "receive", "put", "get", "short put"))

    def test_connections_that_fall_silent(self) -> None:
        plays = (TCP, "lingering send"), (TCP, "lingering caller send"), (RDMA, "lingering get")
        with ThreadPoolExecutor(len(plays)) as pool:
            for result in pool.map(lambda each: play(*each), plays):
                self.survived(result)

    def test_a_failed_link_to_a_live_rank_ends_the_job(self) -> None:
        result = play(MOCK | {"MOCK_FABRIC": "cut"} | fast_clock(), "send")
        self.fails(result, 1, "lost the connection to rank .* reset .* has reported no loss")

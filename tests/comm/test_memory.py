"""What the constructors of communicators keep and allocate, in a job and in one of twice its size."""

from support import PREFIX, Case, mpiexec, pretend

RANKS_A_HOST = 12
NOISE = 48  # a list of half the job would grow by 192 bytes


class Memory(Case):
    def measure(self, hosts: int) -> dict[str, tuple[int, int]]:
        names = ",".join(f"h{host}:{RANKS_A_HOST}" for host in range(hosts))
        output = self.succeeds(mpiexec(*pretend(names), "-n", hosts * RANKS_A_HOST, PREFIX / "tests/comm_memory"))
        return {name: (int(kept), int(allocated)) for name, kept, allocated in map(str.split, output.splitlines())}

    def test_only_irregular_groups_grow_with_the_job(self) -> None:
        small, large = self.measure(4), self.measure(8)
        self.assertEqual([name for name in small if large[name][0] > small[name][0] + NOISE], ["irregular"],
                         (small, large))
        for name in "same", "reversed", "rows", "columns", "blocks", "transposed", "shared", "cart", "cart_sub", "dup":
            with self.subTest(name):
                self.assertLess(large[name][1], small[name][1] + NOISE)

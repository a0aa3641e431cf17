"""Plays the scenes of this folder's programs. SEEDS sets how many jobs of random deaths a test runs."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from support import PREFIX, Case, Result, Word, mpiexec, pretend

Flags = tuple[Word, ...]

TOLERANT: Flags = "--with-ft", "ulfm"
NETWORK: Flags = "-genv", "TERN_TRANSPORT", "net"
LAYOUTS: list[Flags] = [(), NETWORK, pretend("a:2,b:2,c:3")]
SEEDS = int(os.environ.get("SEEDS", "1"))


class Scenes(Case):
    program: str

    def play(self, ranks: int, scene: str, seed: int = 0, flags: Flags = (), tolerance: Flags = TOLERANT) -> Result:
        return mpiexec(*tolerance, *flags, "-n", ranks, PREFIX / f"tests/losses_{self.program}", scene, seed,
                       cwd=self.scratch)

    def play_together(self, *jobs: tuple[int, str, int, Flags]) -> list[Result]:
        """For jobs that mostly sleep."""
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(lambda job: self.play(*job), jobs))

    def survive(self, result: Result, count: int) -> str:
        """Gives what was said beside mpiexec's lines on the losses."""
        self.assertEqual((result.returncode, result.stdout), (0, "survived\n" * count), (result.args, result.stderr))
        return "".join(line for line in result.stderr.splitlines(True) if not line.startswith("mpiexec: "))

    def survive_quietly(self, result: Result, count: int) -> None:
        self.assertEqual(self.survive(result, count), "", result.args)

    def random_jobs(self, scene: str) -> Iterator[Result]:
        for seed in range(SEEDS):
            for number, layout in enumerate(LAYOUTS):
                yield self.play(7, scene, len(LAYOUTS) * seed + number, layout)

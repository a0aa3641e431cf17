"""Windows that lose members."""

from jobs import NETWORK, SEEDS, TOLERANT, Scenes
from support import pretend


class Windows(Scenes):
    program = "windows"

    def test_deaths_at_random_moments(self) -> None:
        for result in self.random_jobs("random"):
            self.survive_quietly(result, 2)

    def test_deaths_at_random_moments_of_epochs(self) -> None:
        for result in self.random_jobs("epochs"):
            self.survive_quietly(result, 2)

    def test_check_finds_nothing_in_epochs_that_fail(self) -> None:
        for seed in range(SEEDS):
            self.survive_quietly(self.play(7, "epochs", 1000 + seed, ("--check",)), 2)

    def test_deaths_at_chosen_points(self) -> None:
        for scene in "holder", "latch", "awaited", "outsider":
            with self.subTest(scene):
                for result in self.play_together((3, scene, 0, ()), (3, scene, 1, ()), (3, scene, 1, NETWORK)):
                    self.survive_quietly(result, 2)

    def test_a_server_gives_up_the_latch_of_a_dead_neighbour(self) -> None:
        self.survive_quietly(self.play(3, "latch", 0, pretend("a:2,b:1")), 2)

    def test_free_waits_for_a_put_that_is_under_way(self) -> None:
        self.survive_quietly(self.play(3, "slow"), 2)

    def test_shared_memory_is_kept_until_all_survivors_have_freed_it(self) -> None:
        self.survive_quietly(self.play(3, "shared"), 2)

    def test_a_revocation_during_creation_leaves_nobody_waiting(self) -> None:
        for tolerance in TOLERANT, ():
            self.survive_quietly(self.play(5, "revoked", tolerance=tolerance), 5)

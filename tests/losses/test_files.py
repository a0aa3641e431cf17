"""Files that lose members."""

from jobs import NETWORK, TOLERANT, Scenes


class Files(Scenes):
    program = "files"

    def test_deaths_at_random_moments(self) -> None:
        for result in self.random_jobs("random"):
            self.survive_quietly(result, 2)

    def test_survivors_work_alone_and_then_close_and_delete(self) -> None:
        for flags in ("--check",), NETWORK:
            self.survive_quietly(self.play(3, "first", flags=flags), 2)

    def test_a_revocation_during_opening_leaves_nobody_waiting(self) -> None:
        for tolerance in TOLERANT, ():
            self.survive_quietly(self.play(5, "revoked", tolerance=tolerance), 5)

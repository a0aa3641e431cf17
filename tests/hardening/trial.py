"""What the trials share, on top of the launcher's tests."""

import os
import unittest

from support import PREFIX, Case, Result, Word, run

SUBJECT = PREFIX / "tests/hardening_subject"
# Messages, collectives, windows and threads, all with checked payloads, for about a second.
WORKLOAD = PREFIX / "tests/soak_ranks", 1, 0, "threads"
OVER_NETWORK = "-genv", "TERN_TRANSPORT", "net"

slow = unittest.skipUnless(os.environ.get("SLOW_TRIALS"), "runs with SLOW_TRIALS=1")


class Trial(Case):
    def works(self, result: Result) -> None:
        self.assertRegex(self.succeeds(result), r"done\n\Z")

    def unshare(self, *kinds: str) -> tuple[Word, ...]:
        """The start of a command in namespaces of its own."""
        command = "unshare", *(["--map-root-user"] if os.geteuid() else []), *kinds
        if run(*command, "true").returncode != 0:
            self.skipTest("cannot make namespaces")
        return command

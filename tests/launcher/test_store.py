"""Which look-ups the agents of mpiexec answer themselves. A script stands in for ssh, and records each link."""

import re
import sys

from support import ACTOR, Case, Result, Word, introductions, mpiexec

LOGIN = """#!/bin/sh
tee "${0%/*}/$1.down" | sh -c "$2" | tee "${0%/*}/$1.up"
"""

# What follows this speaks to its agent as the library would.
RANK = """
import os, socket
rank, size = int(os.environ["PMI_RANK"]), int(os.environ["PMI_SIZE"])
agent = socket.socket(socket.AF_UNIX)
agent.connect("\\0" + os.environ["PMI_TERN_SOCKET"])
stream = agent.makefile("rw")

def ask(request):
    print(request, file=stream, flush=True)
    return stream.readline().strip().partition("value=")[2]

def put(key, value, store="kvs"): ask(f"cmd=put kvsname={store} key={key} value={value}")
def get(key, store="kvs"): return ask(f"cmd=get kvsname={store} key={key}")
def fence(): ask("cmd=barrier_in")

ask(f"cmd=join rank={rank}")
"""


class Store(Case):
    def launch(self, *arguments: Word, **variables: str) -> Result:
        return mpiexec("--launcher", "ssh", "--launcher-exec", self.write("login", LOGIN), *arguments,
                       variables=variables)

    def play(self, script: str) -> None:
        """Two ranks on each of four hosts. The head's links go to a, which answers for b, and to c, for d."""
        self.succeeds(self.launch("--fan-out", 2, "-host", "a:2,b:2,c:2,d:2", sys.executable, "-S",
                                  self.write("rank.py", RANK + script)))

    def keys_in(self, record: str, pattern: bytes) -> list[str]:
        return sorted(key.decode() for key in re.findall(pattern, (self.scratch / record).read_bytes()))

    def test_the_head_answers_only_for_other_branches_and_only_once(self) -> None:
        self.play("""
put(f"of{rank}", rank)
fence()
assert [get(f"of{other}") for other in range(size)] == [str(other) for other in range(size)]
""")
        for host, ranks in {"a": "4567", "c": "0123", "b": "014567"}.items():
            self.assertEqual("".join(self.keys_in(f"{host}.down", rb"kvs/of(\d)")), ranks)

    def test_a_missing_value_is_asked_for_once_between_fences(self) -> None:
        self.play("""
assert get("late") == get("late") == ""
fence()
if rank == size - 1: put("late", "here")
fence()
assert get("late") == "here"
""")
        self.assertEqual([len(self.keys_in(f"{host}.down", b"kvs/late")) for host in "ac"], [2, 1])

    def test_service_names_are_never_stale(self) -> None:
        self.play("""
for putter, port in (2, "first"), (7, "second"), (7, ""):
    if rank == putter: put("service", port, "names")
    fence()
    assert get("service", "names") == port
    fence()
""")

    def test_the_values_of_a_spawned_job_stay_below_its_parent(self) -> None:
        self.prints(self.launch("-host", "a", ACTOR, "spawn", ACTOR, SPAWN_HOSTS="x,y"), introductions([0], [1]))
        self.assertIn("contact0-0", self.keys_in("x.up", rb"contact0-\d"))
        self.assertEqual(self.keys_in("a.up", rb"contact0-\d"), [])

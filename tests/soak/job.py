"""One job of the soak: its shape, what is done to it, and what must hold when it has ended."""

import os
import random
import re
import select
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import sandbox
from growth import Growth

# Well under the 15 s of silence after which an agent gives up.
LONGEST_STOP_SECONDS = 4
CRASH = re.compile(r"terminate called|SIGSEGV|SIGABRT|SIGBUS|Sanitizer|runtime error|deadlock")


class Fate(Enum):
    ALONE = "left alone"
    STOPS = "stopped and continued"
    RANK_KILLED = "a rank killed"
    LAUNCHER_KILLED = "a launcher killed"
    STOPPED_AND_KILLED = "a rank stopped for good, and a process killed"


@dataclass
class Shape:
    ranks: int
    transport: str
    options: list[str]
    threads: str

    @staticmethod
    def draw(chance: random.Random, sizes: list[int]) -> "Shape":
        ranks = chance.choice(sizes)
        transport = chance.choice(["shared memory", "shared memory", "network", "machines"])
        options = []
        if transport != "shared memory":
            ranks = min(max(ranks, 2), 8)
        if transport == "network":
            options = ["-genv", "TERN_TRANSPORT", "net"]
        if transport == "machines":
            cuts = [0, *sorted(chance.sample(range(1, ranks), min(ranks - 1, chance.randint(1, 3)))), ranks]
            hosts = ",".join(f"h{first}:{end - first}" for first, end in zip(cuts, cuts[1:]))
            options = ["--launcher", "fork", "--fan-out", str(chance.randint(1, 3)), "-host", hosts]
        return Shape(ranks, transport, options, chance.choice(["single", "threads"]))


class Job:
    def __init__(self, seed: int, seconds: float, long_lived: bool, patience: float, planted: str | None) -> None:
        self.chance = random.Random(seed)
        self.shape = Shape.draw(self.chance, [1, 2, 2, 2, 3, 3, 4, 5, 8, 20])
        self.fate = self.chance.choice([Fate.ALONE, Fate.STOPS] if long_lived else list(Fate))
        if planted:
            self.shape, self.fate = Shape(2, "shared memory", [], "single"), Fate.ALONE
        self.seconds, self.long_lived, self.patience, self.planted = seconds, long_lived, patience, planted
        self.command = [*self.command_for([], sandbox.PROGRAM, seed), planted or ""]
        self.findings: list[tuple[str, str]] = []
        self.growth = Growth()
        self.output = b""
        self.complaints: list[str] = []
        self.rounds = 0
        self.counts: Counter[str] = Counter()
        self.done = self.killed = False
        self.last_sign_of_life = time.monotonic()

    def command_for(self, options: list[str], program: Path, seed: int) -> list[str]:
        return [str(sandbox.MPIEXEC), "--timeout", str(int(self.seconds + 2 * self.patience + 60)), *options,
                "-n", str(self.shape.ranks), *self.shape.options,
                str(program), str(seed), f"{self.seconds:.1f}", self.shape.threads]

    def describe_fate(self) -> str:
        return self.fate.value

    def run(self) -> None:
        if self.planted == "orphan":
            self.command = ["sh", "-c", 'sleep 600 >&- 2>&- & exec "$@"', "sh", *self.command]
        with subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              start_new_session=True) as self.launcher:
            self.interfere()
            if self.listen(lambda: False):
                self.judge_ending(self.launcher.wait())
                self.look_for_orphans()
            for process in sandbox.processes():
                process.send(signal.SIGKILL)
        while sandbox.processes():
            time.sleep(0.01)
        sandbox.reap()
        self.findings += [("file", path) for path in sandbox.remove_files()]
        if self.long_lived:
            self.findings += [("growth", leak) for leak in self.growth.leaks()]

    def listen(self, until: Callable[[], bool]) -> bool:
        """Reads the job's output until the condition holds or the job ends. False once the job hangs."""
        assert self.launcher.stdout
        while not until():
            if any(kind == "hang" for kind, _ in self.findings):
                return False
            if select.select([self.launcher.stdout], [], [], 0.01)[0] and (
                    more := os.read(self.launcher.stdout.fileno(), 1 << 16)):
                *lines, self.output = (self.output + more).split(b"\n")
                for line in lines:
                    self.hear(line.decode(errors="replace"))
                continue
            if self.launcher.returncode is not None:
                break
            try:
                self.launcher.wait(0.002)
            except subprocess.TimeoutExpired:
                if time.monotonic() > self.last_sign_of_life + self.patience:
                    self.findings.append(("hang", f"after {self.rounds} rounds: {self.complaints}"))
        return True

    def hear(self, line: str) -> None:
        match line.split():
            case ["beat", rounds, heap_bytes]:
                self.rounds = int(rounds)
                if not self.killed:
                    self.last_sign_of_life = time.monotonic()
                self.growth.note("the ranks", {"heap bytes": int(heap_bytes)})
                for process in sandbox.processes() if self.long_lived and self.chance.random() < 0.1 else []:
                    self.growth.note(f"{process.program} ({process.id})", process.usage())
            case ["done"]:
                self.done = True
            case ["wrong", *_]:
                self.findings.append(("wrong", line))
            case _:
                self.complaints.append(line)

    def wait(self, seconds: float) -> bool:
        """Tells whether the job goes on."""
        end = time.monotonic() + seconds
        return self.listen(lambda: time.monotonic() > end) and self.launcher.returncode is None

    def send(self, number: signal.Signals, *programs: object) -> sandbox.Process | None:
        """To any one process of these programs."""
        candidates = [process for process in sandbox.processes() if process.program in map(str, programs)]
        if not candidates:
            return None
        victim = self.chance.choice(candidates)
        victim.send(number)
        self.counts["signals"] += 1
        return victim

    def interfere(self) -> None:
        anyone = sandbox.PROGRAM, sandbox.MPIEXEC
        while self.fate is Fate.STOPS and self.wait(self.chance.uniform(0, min(self.seconds, 8))):
            if victim := self.send(signal.SIGSTOP, *anyone):
                self.wait(min(LONGEST_STOP_SECONDS, self.seconds) * self.chance.random() ** 3)
                victim.send(signal.SIGCONT)
        # Start-up is short, so it gets more than its share of the kills.
        if self.fate in (Fate.ALONE, Fate.STOPS) or not self.wait(self.seconds * self.chance.random() ** 3):
            return
        if self.fate is Fate.STOPPED_AND_KILLED:
            self.send(signal.SIGSTOP, sandbox.PROGRAM)
            self.wait(self.chance.random())
        programs = {Fate.RANK_KILLED: anyone[:1], Fate.LAUNCHER_KILLED: anyone[1:]}.get(self.fate, anyone)
        gentle = self.fate is not Fate.STOPPED_AND_KILLED and self.chance.random() < 0.4
        self.killed = self.send(signal.SIGTERM if gentle else signal.SIGKILL, *programs) is not None

    def judge_ending(self, status: int) -> None:
        if status == 0:
            proper = self.done and (self.killed or not self.complaints)
        elif status < 0:
            proper = self.killed and -status in (signal.SIGKILL, signal.SIGTERM)
        else:
            proper = self.killed and bool(self.complaints)
        if not self.findings and (not proper or any(map(CRASH.search, self.complaints))):
            self.findings.append(("ending", f"status {status} after {self.rounds} rounds: {self.complaints}"))

    def look_for_orphans(self) -> None:
        """Where a launcher was killed, those below it take a moment to notice."""
        end = time.monotonic() + (self.patience if self.killed else 0)
        while (orphans := sandbox.processes()) and time.monotonic() < end:
            time.sleep(0.02)
        self.findings += [("orphan", process.program) for process in orphans]

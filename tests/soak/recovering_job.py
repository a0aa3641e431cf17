"""A job of the soak that loses ranks and hosts, one after another, and must go on to a proper end."""

import re
import signal
import time

import sandbox
from job import Job, Shape

KILLED_RANK = re.compile(r"mpiexec: lost .*, which was killed by SIGKILL.*")
LOST_HOST = re.compile(r"mpiexec: lost host .*")
STRANDED_RANK = re.compile(r"mpiexec: lost spawned .*, which exited with status [13] without calling MPI_Finalize")
UNBORN_RANK = re.compile(r"tern: spawned rank \d+: MPI_Init: .*, so the process ends")


class RecoveringJob(Job):
    def __init__(self, seed: int, seconds: float, patience: float, planted: str | None) -> None:
        super().__init__(seed, seconds, False, patience, None)
        self.shape = Shape.draw(self.chance, [2, 3, 5, 7, 9, 12, 16, 20, 24])
        self.command = self.command_for(["--with-ft", "ulfm"], sandbox.SURVIVORS, seed)
        self.deadly_signal = signal.SIGSEGV if planted else signal.SIGKILL
        self.witness = 0
        self.agents_killed = 0

    def describe_fate(self) -> str:
        return f"{self.counts['ranks killed']} ranks and {self.counts['hosts killed']} hosts killed"

    def hear(self, line: str) -> None:
        if line.startswith("witness "):
            self.witness = int(line.split()[1])
        elif line == "refused":  # which is right if the children's agent was killed as it started
            self.counts["spawns refused"] += 1
            if self.counts["spawns refused"] + self.counts["hosts killed"] > self.agents_killed:
                self.findings.append(("wrong", "a spawn was refused, and no death explains that"))
        elif KILLED_RANK.fullmatch(line):
            self.counts["ranks killed"] += 1
        elif LOST_HOST.fullmatch(line):
            self.counts["hosts killed"] += 1
        elif STRANDED_RANK.fullmatch(line):
            self.counts["spawned ranks stranded"] += 1
        elif not UNBORN_RANK.fullmatch(line):
            super().hear(line)

    def interfere(self) -> None:
        """Most kills wait for a round to succeed, so that a slow machine does more than recover."""
        goes_on = self.listen(lambda: self.witness != 0)
        end = time.monotonic() + self.seconds
        while goes_on and self.launcher.returncode is None and time.monotonic() < end:
            awaited = self.rounds + self.chance.choice([0, 1, 1, 2, 4])
            goes_on = self.listen(lambda: self.rounds >= awaited)
            time.sleep(0.01 * self.chance.random() ** 2)
            self.kill_something()

    def kill_something(self) -> None:
        """But for the witness and the launchers above it."""
        processes = sandbox.processes()
        lines = {process: process.ancestry() for process in processes}
        spared = next((line for process, line in lines.items() if process.id == self.witness), None)
        if spared is None:
            return
        mortal = [process for process in processes if process.id not in spared]
        agents = [process for process in mortal if process.program == str(sandbox.MPIEXEC)]
        victims = [process for process in mortal if process.program == str(sandbox.SURVIVORS)]
        if agents and self.chance.random() < 0.3:
            agent = self.chance.choice(agents)
            self.agents_killed += 1
            host = [process for process in mortal if agent.id in lines[process]]
            victims = self.chance.choice([[agent], host, host[::-1]])
        elif victims:
            victims = [self.chance.choice(victims)]
        for victim in victims:
            victim.send(self.deadly_signal)
            self.counts["signals"] += 1

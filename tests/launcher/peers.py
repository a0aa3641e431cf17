"""The launchers of Tern, Open MPI and MPICH behind one interface.

The peers are Debian's, or those in $PEER_MPIS/{mpich,openmpi}. They are asked about machines that hwloc pretends.
"""

import functools
import os
import re
import shutil
import unittest
from pathlib import Path
from typing import Any

from support import MPIEXEC, PREFIX, Result, Word, run

TWO_SOCKETS = "package:2 numa:1 l3:2 core:4 pu:2"
FOUR_NODES = "package:2 numa:2 core:4 pu:2"


def in_cores(processors: set[int]) -> str:
    """Such as "0-2,5" for whole cores of two threads, "t3" for threads, and "-" for none."""
    whole = all(each ^ 1 in processors for each in processors)
    numbers = {each // 2 for each in processors} if whole else processors
    firsts = sorted(each for each in numbers if each - 1 not in numbers)
    lasts = sorted(each for each in numbers if each + 1 not in numbers)
    runs = ",".join(f"{first}" if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts))
    return ("" if whole else "t") + runs or "-"


def expand(ranges: str) -> set[int]:
    return {each for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges)
            for each in range(int(first), int(last or first) + 1)}


def by_rank(pattern: str, result: Result) -> list[str]:
    """The second group of each match, in the order of the first."""
    found = sorted((int(rank), text) for rank, text in re.findall(pattern, result.stdout))
    assert found, result
    return [text for _, text in found]


class Tern:
    name = "Tern"

    def command(self, name: str) -> Path:
        return PREFIX / "bin" / name

    def run(self, *arguments: Word, **options: Any) -> Result:
        return run(MPIEXEC, *arguments, **options)

    def bindings(self, machine: str, *flags: Word, variables: dict[str, str] | None = None) -> str:
        result = self.run("--do-not-launch", *flags, "true",
                          variables={"HWLOC_SYNTHETIC": machine} | (variables or {}))
        return " ".join(in_cores(expand(text)) for text in by_rank(r"rank (\d+): .*(?:processors|bound)(.*)", result))

    def hosts(self, *flags: Word) -> list[str]:
        result = self.run("--do-not-launch", *flags, "true", variables={"HWLOC_SYNTHETIC": TWO_SOCKETS})
        return by_rank(r"rank (\d+): host (.*?),", result)


class Peer(Tern):
    folder = ""

    def command(self, name: str) -> Path:
        root = os.environ.get("PEER_MPIS")
        found = shutil.which(name, path=f"{root}/{self.folder}/bin") if root else (
            shutil.which(f"{name}.{self.folder}") or shutil.which(name))
        if not found or not (root or shutil.which(f"mpiexec.{self.folder}")):
            raise unittest.SkipTest(f"needs {name} of {self.name}")
        return Path(found)


class OpenMpi(Peer):
    name, folder = "Open MPI", "openmpi"

    @functools.cached_property
    def version(self) -> str:
        return re.findall(r"\d", run(self.command("mpiexec"), "--version").stdout)[0]  # type: ignore[no-any-return]

    def run(self, *arguments: Word, variables: dict[str, str] | None = None, **options: Any) -> Result:
        usual = {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_oob_tcp_if_include": "lo",
                 "OMPI_MCA_pml": "ob1", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
        if "--do-not-launch" in arguments:
            usual = {}
        return run(self.command("mpiexec"), "--allow-run-as-root", *arguments, variables=usual | (variables or {}),
                   **options)

    def map(self, machine: str, *flags: Word, variables: dict[str, str] | None = None) -> Result:
        dry = () if "--rankfile" in flags and self.version == "4" else ("--do-not-launch",)  # it cannot do both
        return self.run(*dry, "--display-map", *flags, "true",
                        variables={"HWLOC_SYNTHETIC": machine} | (variables or {}))

    def bindings(self, machine: str, *flags: Word, variables: dict[str, str] | None = None) -> str:
        def processors(text: str) -> set[int]:
            if self.version == "4":
                return {at for at, mark in enumerate(re.sub("[^B.]", "", text.rpartition(":")[2])) if mark == "B"}
            cores = expand(",".join(re.findall(r"core:L?([\d,-]+)", text)))
            return {2 * core + thread for core in cores for thread in (0, 1)} | expand(text.partition("hwt:")[2])

        slots = ("-H", "localhost:32") if self.version == "4" else ()  # it would count those of the real machine
        result = self.map(machine, *slots, *flags, variables=variables)
        return " ".join(in_cores(processors(text)) for text in by_rank(r"Process rank: (\d+) Bound: (.*)", result))

    def hosts(self, *flags: Word) -> list[str]:
        result = self.map(TWO_SOCKETS, *(("--do-not-resolve",) if self.version == "4" else ()), *flags)
        found = {int(rank): part.split()[0] for part in result.stdout.split("Data for node: ")[1:]
                 for rank in re.findall(r"Process rank: (\d+)", part)}
        assert found, result
        return [found[rank] for rank in sorted(found)]


class Hydra(Peer):
    name, folder = "MPICH", "mpich"

    def run(self, *arguments: Word, **options: Any) -> Result:
        return run(self.command("mpiexec"), "-launcher", "fork", "-localhost", "127.0.0.1", *arguments, **options)

    def bindings(self, machine: str, *flags: Word, variables: dict[str, str] | None = None) -> str:
        result = self.run(*flags, "true",
                          variables={"HWLOC_SYNTHETIC": machine, "HYDRA_TOPO_DEBUG": "1"} | (variables or {}))
        return " ".join(in_cores({at for at, bit in enumerate(bits) if bit == "1"})
                        for bits in by_rank(r"process (\d+) binding: ([01]+)", result))

    def hosts(self, *flags: Word) -> list[str]:
        return by_rank(r"(\d+) (.*)", self.run("-prepend-pattern", "%r %h", *flags, "echo"))


TERN, OPEN_MPI, HYDRA = Tern(), OpenMpi(), Hydra()

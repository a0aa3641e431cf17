"""Runs random jobs for a time, stops and kills their processes, and counts what goes wrong."""

import argparse
import random
import re
import shlex
import sys
import time
from collections import Counter
from pathlib import Path

import sandbox
from job import Job
from recovering_job import RecoveringJob

SHORT_SECONDS = 6
LONG_SECONDS = 240
RECOVERING_SECONDS = 1
SHORTEST_JUDGED_SECONDS = 60  # a shorter job is still filling its caches
DETECTORS = "wrong", "hang", "orphan", "file", "growth", "ending"


def duration(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+)([smh]?)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 30s, 10m or 1h")
    return int(match[1]) * {"": 1, "s": 1, "m": 60, "h": 3600}[match[2]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("duration", type=duration, help="such as 30s, 10m or 1h")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the first job; the rest count on")
    parser.add_argument("--patience", type=duration, default=120, help="a job that is silent for so long hangs")
    parser.add_argument("--recover", action="store_true", help="kill ranks and hosts of jobs that must go on")
    parser.add_argument("--plant", choices=DETECTORS, help="give every job this fault, to try its detector")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plant and arguments.recover != (arguments.plant == "ending"):
        parser.error("only ending can be planted with --recover, and only there")
    return arguments


def report(seed: int, job: Job) -> None:
    print(f"{time.strftime('%T')} seed {seed}: {job.shape.ranks} ranks, {job.shape.transport}, {job.shape.threads}, "
          f"{job.seconds:.0f} s, {job.describe_fate()}: {job.rounds} rounds")
    if job.long_lived:
        rises = sorted(job.growth.rises().items(), key=lambda item: item[1])
        print("  largest rises:", {resource: rise for (_, resource), rise in rises})
    for kind, text in job.findings:
        print(f"  FOUND {kind}: {text}")
    if job.findings:
        print("  in", shlex.join(job.command))
    sys.stdout.flush()


def main() -> int:
    arguments = parse_arguments()
    sandbox.enter(arguments.build)
    start = time.monotonic()
    seed = arguments.seed
    long_seconds = 0 if arguments.recover else min(LONG_SECONDS, arguments.duration / 4)
    short_seconds = min(SHORT_SECONDS, arguments.duration / 4)
    totals: Counter[str] = Counter()
    findings: Counter[str] = Counter()
    spent_on_long_jobs = 0.0
    while (elapsed := time.monotonic() - start) < arguments.duration or not totals:
        long_lived = (SHORTEST_JUDGED_SECONDS <= long_seconds <= arguments.duration - elapsed
                      and 2 * spent_on_long_jobs + long_seconds < elapsed)  # they get half of the time
        seconds = long_seconds if long_lived else short_seconds * random.Random(f"length {seed}").random()
        job = (RecoveringJob(seed, RECOVERING_SECONDS, arguments.patience, arguments.plant) if arguments.recover else
               Job(seed, seconds, long_lived or arguments.plant == "growth", arguments.patience, arguments.plant))
        job.run()
        report(seed, job)
        spent_on_long_jobs += seconds if long_lived else 0
        totals.update({"jobs": 1, "long jobs": int(long_lived), "rounds": job.rounds, **job.counts})
        findings.update(kind for kind, _ in job.findings)
        seed += 1
    print(", ".join(f"{count} {name}" for name, count in totals.items()))
    print("findings:", ", ".join(f"{count} {kind}" for kind, count in findings.items()) or "none")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())

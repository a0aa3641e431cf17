"""What mpiexec's tools and tern-bench do with GPU memory, on the stand-in driver."""

import json
import os
import re
import subprocess
import unittest

PREFIX = os.environ["PREFIX"]
BRIEFLY = "-i", "1", "-x", "0", "-s", "1", "-m", "1K:1K"


def launch(*words, **variables):
    command = [f"{PREFIX}/bin/mpiexec", "--timeout", "100", "-n", "2", *words]
    variables = os.environ | {"LD_LIBRARY_PATH": f"{PREFIX}/tests/gpu/driver"} | variables
    return subprocess.run(command, capture_output=True, text=True, env=variables)


class Commands(unittest.TestCase):
    def test_every_benchmark_runs_with_device_buffers(self):
        run = launch(f"{PREFIX}/bin/tern-bench", "all", "--device", "--format", "json", *BRIEFLY, FAKE_CUDA_COUNTS="1")
        self.assertEqual(run.returncode, 0, run.stderr)
        report = json.loads(run.stdout)
        self.assertEqual(report["tern_bench"], 1)
        self.assertTrue(report["label"].endswith(" on GPUs"))
        self.assertIn("cuMemHostAlloc", run.stderr)  # which only the library calls

    def test_the_benchmark_says_why_it_has_no_device(self):
        run = launch(f"{PREFIX}/bin/tern-bench", "latency", "-d", FAKE_CUDA_DEVICES="0")
        self.assertEqual(run.returncode, 2)
        self.assertIn("--device needs an NVIDIA GPU: cuInit failed with CUDA error 100", run.stderr)

    def test_the_summary_shows_what_the_driver_has_given(self):
        run = launch("--summary", f"{PREFIX}/bin/tern-bench", "type-vector", "allreduce", "-d", *BRIEFLY[:-1],
                     "128K:128K", FAKE_CUDA_COUNTS="1")
        for kind in "pinned", "device":
            held = sum(map(int, re.findall(rf"{kind}_bytes (\d+)", run.stderr)))
            self.assertGreater(held, 0)
            self.assertRegex(run.stderr, rf"\n +{kind} +{held / 2**20:.1f} MiB")

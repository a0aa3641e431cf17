"""Checks that each layer of the core includes only the layers before it, and that none includes an mpi.h."""

import re
import sys
from pathlib import Path

source = Path(sys.argv[1])
layers = re.search(r"set\(layers (.*)\)", (source / "CMakeLists.txt").read_text())[1].split()
files = sorted(source.glob("*/**/*.?pp"))
faults = []
for file in files:
    allowed = layers[:layers.index(file.relative_to(source).parts[0]) + 1]
    for quote, header in re.findall(r'^#include ([<"])(.*?)[>"]', file.read_text(), re.M):
        if header == "mpi.h" or quote == '"' and header.split("/")[0] not in allowed:
            faults.append(f"{file} includes {header}")
print("\n".join(faults) or f"{len(files)} files keep to their layers")
sys.exit(bool(faults) or not files)

"""Leaves a file alone unless it changes, so that the build recompiles no more than it must."""

from pathlib import Path


def write(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

"""Tells a leak from caches that fill and from the swings of random work."""

from collections import defaultdict

# By how much a figure may rise. Pools and rings keep what their busiest moment needed, and those come rarely.
ALLOWANCES = {"heap bytes": 1 << 20, "resident bytes": 16 << 20, "threads": 0, "descriptors": 2, "mappings": 8}


class Growth:
    def __init__(self) -> None:
        self.samples: dict[tuple[str, str], list[int]] = defaultdict(list)

    def note(self, owner: str, usage: dict[str, int]) -> None:
        for resource, amount in usage.items():
            self.samples[owner, resource].append(amount)

    def rises(self) -> dict[tuple[str, str], int]:
        """From the middle of the second quarter of a job's life, which is warm, to the least of its last quarter."""
        rises = {}
        for key, amounts in self.samples.items():
            if quarter := len(amounts) // 4:
                rises[key] = min(amounts[-quarter:]) - sorted(amounts[quarter:2 * quarter])[quarter // 2]
        return rises

    def leaks(self) -> list[str]:
        return [f"{owner}: {rise} more {resource}" for (owner, resource), rise in self.rises().items()
                if rise > ALLOWANCES[resource]]

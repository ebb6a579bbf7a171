"""From the members of a complex to pairs."""

from collections.abc import Sequence
from itertools import combinations

from edgewise.errors import InputError

MAX_MATRIX_PAIRS = 50_000_000
"""The most pairs that the complexes of one file may expand to."""


class Expansion:
    """Expands the complexes of one file."""

    def __init__(self, name: str, matrix: bool) -> None:
        self.name, self.matrix, self.pairs = name, matrix, 0

    def __call__(self, is_bait: Sequence[bool], hub: int = 0) -> list[tuple[int, int]]:
        """Pairs of positions among the members: each bait with all others, or all pairs. `hub` stands in for a bait."""
        size = len(is_bait)
        baits = [member for member in range(size) if is_bait[member]] or [hub]
        self.pairs += size * (size - 1) // 2 if self.matrix else len(baits) * size
        if self.pairs > MAX_MATRIX_PAIRS:
            raise InputError(
                f"The complexes of {self.name} expand to more than the limit of {MAX_MATRIX_PAIRS:,} pairs."
            )
        if self.matrix:
            return list(combinations(range(size), 2))
        return [
            (bait, other)
            for bait in baits
            for other in range(size)
            if other != bait and (other > bait or not is_bait[other])
        ]

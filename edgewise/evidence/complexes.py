"""From the members of a complex to pairs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from edgewise.errors import InputError
from edgewise.evidence.account import Fate
from edgewise.evidence.canonical import sorted_groups
from edgewise.evidence.records import PAIR, Interactor

SPOKE, BIPARTITE, MATRIX = 1, 2, 3
"""How a file has expanded a complex. A bipartite expansion pairs each member with the complex itself."""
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


def expand_again(
    pairs: np.ndarray,
    expansion: np.ndarray,
    group: np.ndarray,
    interactors: list[Interactor],
    fates: np.ndarray,
    expand: Expansion,
) -> np.ndarray:
    """Rebuild the complexes that the file expands in another way than the one asked for, and expand them anew.

    Each pair has its `expansion`, 0 if it can stay, and its complex in `group`. `fates` is updated for dropped rows.
    """
    is_complex = np.array(
        [one.molecule in ("MI:0314", "MI:0315", "MI:0317") or one.primary[0] == "complex" for one in interactors],
        dtype=bool,
    )
    whole = np.where(is_complex[pairs["a"]], pairs["a"], pairs["b"])
    bipartite = expansion == BIPARTITE
    group = np.where(bipartite, whole, group)
    several = np.bincount(np.where(bipartite, 0, group + 1))[np.where(bipartite, 0, group + 1)] > 1
    chosen = np.flatnonzero(bipartite | ((expansion > 0) & (group >= 0) & several))
    if not len(chosen):
        return pairs
    order, starts = sorted_groups([column[chosen] for column in (expansion, group, pairs["assay"], pairs["negative"])])
    rebuilt = [np.delete(pairs, chosen)]
    for positions in np.split(chosen[order], starts[1:]):
        rows = pairs[positions]
        ends = [{a, b} for a, b in zip(rows["a"].tolist(), rows["b"].tolist(), strict=True)]
        if expansion[positions[0]] == SPOKE and not (
            set.intersection(*ends) or rows["a_is_bait"].any() or rows["b_is_bait"].any()
        ):
            rebuilt.append(rows)  # one identifier, but no hub: not a complex
            continue
        members: dict[int, tuple[int, bool]] = {}
        for row, a, b, _, a_is_bait, b_is_bait, *_ in rows.tolist():
            for member, is_bait in ((a, a_is_bait), (b, b_is_bait)):
                if not (bipartite[positions[0]] and member == group[positions[0]]) and (
                    is_bait or member not in members
                ):
                    members[member] = row, is_bait
        nodes = sorted(members, key=lambda member: (interactors[member].symbol, interactors[member].primary))
        stated = {frozenset(pair): number for number, pair in enumerate(ends)}
        fates[rows["row"]] = Fate.NOT_SPOKE if expansion[positions[0]] == MATRIX else Fate.MERGED
        new = []
        for first, second in expand([members[node][1] for node in nodes]):
            a, b = nodes[first], nodes[second]
            if frozenset((a, b)) in stated:
                new.append(rows[stated[frozenset((a, b))]].item())
            else:
                row = members[a if members[b][1] else b][0]
                new.append((row, a, b, rows[0]["assay"], members[a][1], members[b][1], rows[0]["negative"], np.nan))
        rebuilt.append(np.array(new, dtype=PAIR) if len(nodes) > 1 or bipartite[positions[0]] else rows)
    return np.concatenate(rebuilt)

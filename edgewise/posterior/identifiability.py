"""Whether the experiments overlap enough for their error rates to be told from the density."""

import numpy as np
from scipy import sparse

from edgewise.evidence import Evidence
from edgewise.model.dependence import Lineage, overlaps
from edgewise.model.pairs import pair_keys

FEWEST_SHARED = 3


def check_overlap(evidence: Evidence, lineage: Lineage | None) -> str | None:
    """Say what is missing, unless some three experiments each share more pairs than chance would give.

    Two experiments give three counts for five unknowns. Given their `lineage`, one that contains another is no
    witness for it.
    """
    advice = "The results then rest largely on the priors. Add an overlapping experiment, or set the priors."
    too_little = "The experiments have too little overlap to identify their error rates"
    if len(evidence.experiments) == 2:
        return f"Two experiments are too few to identify their error rates, which takes three that overlap. {advice}"
    overlap, count = overlaps(evidence), len(evidence.nodes)
    size, (first, second) = overlap.diagonal(), overlap.coords
    chance = size[first] * size[second] / (count * (count - 1) / 2)
    linked = (first != second) & (overlap.data >= np.maximum(FEWEST_SHARED, chance + 2 * np.sqrt(chance)))
    if not linked.any():
        return f"{too_little}: they share almost no pairs. {advice}"
    if lineage is not None:
        later = np.repeat(np.arange(len(size)), [len(earlier) for earlier in lineage.contains])
        copies = pair_keys(later, np.concatenate(lineage.contains), len(size))
        linked &= ~np.isin(pair_keys(first, second, len(size)), copies)
    links = sparse.csr_array((np.ones(linked.sum()), (first[linked], second[linked])), overlap.shape)
    busiest = np.argsort(-links.sum(axis=1))[:200]
    if (links[busiest] @ links).multiply(links[busiest]).sum() == 0:
        return f"{too_little}: no three independent ones all share pairs with one another. {advice}"
    return None

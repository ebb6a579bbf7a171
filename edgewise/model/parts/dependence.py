"""Copies: an experiment that holds another's data, such as a later release, is no replication of it."""

import numpy as np
import pymc as pm

from edgewise.model.part import Part, Terms

INDEPENDENT_SHARE = 0.75  # of an experiment's pairs, up to which another may find them again with no hint of copying
DOUBT = 5  # pairs added to the smaller experiment's size, since a few pairs are easily all found again
LEAST_PRIOR = 1e-3


class Dependence(Part):
    """An experiment repeats each pair of a smaller one, edge or not, at a learned `echo_rate`.

    The mean of its Beta prior rises smoothly from nothing to nearly 1 with the share of those pairs that it holds.
    """

    def declare(self, terms: Terms) -> None:
        layout, names = terms.layout, terms.layout.evidence.experiments.index
        shared = (layout.reported.T @ layout.reported).tocsr()
        size, (source, target) = shared.diagonal(), shared.tocoo().coords
        rank = np.argsort(np.argsort(size, kind="stable"))

        def expected(source: np.ndarray, shared: np.ndarray) -> np.ndarray:
            excess = (shared / (size[source] + DOUBT) - INDEPENDENT_SHARE) / (1 - INDEPENDENT_SHARE)
            return excess.clip(0) ** 3

        likely = (expected(source, shared.data) > LEAST_PRIOR) & (rank[source] < rank[target])
        found: dict[str, list[str]] = {name: [] for name in names}
        for earlier, later in zip(names[source[likely]], names[target[likely]], strict=True):
            found[later].append(earlier)
        chosen = layout.plan.choose("copies", found, names)
        links = [(earlier, later) for later, sources in chosen.items() for earlier in sources if earlier != later]
        if not links:
            return
        source, target = (names.get_indexer(column) for column in zip(*links, strict=True))
        stated = [earlier not in found[later] for earlier, later in links]
        mean = np.where(stated, 1, expected(source, shared[source, target]))
        pm.modelcontext(None).add_coord("echo", [f"{later} of {earlier}" for earlier, later in links])
        rate = pm.Beta("echo_rate", 1, 1 / mean, dims="echo")

        reported, terms.novelty = layout.reported.tocsc(), np.ones(len(layout.hits.pair))
        for index, (earlier, later) in enumerate(zip(source, target, strict=True)):
            terms.add_echo(rate, index, earlier, later)
            own = np.flatnonzero(layout.hits.experiment == later)
            terms.novelty[own[np.isin(layout.hits.pair[own], reported[:, [earlier]].indices)]] *= 1 - mean[index]

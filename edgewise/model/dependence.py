"""Dependence: a trial may echo what an earlier experiment reported, whether or not the pair is an edge.

Experiments are ordered from the smallest to the largest. A trial's context is the first of these that holds: an
experiment contained in this one reported it; two or more earlier ones of the same assay family reported the pair; one
did. Each experiment has an echo rate for each context that occurs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from edgewise.evidence import Evidence
from edgewise.model.coverage import Coverage, rows_by_experiment
from edgewise.model.pairs import Adjacency
from edgewise.model.trials import Hits

CONTEXTS = ("none", "family", "family twice", "contained")
CONTAINED = 3
# Independent screens do not recover 99% of one another. A copy or a later release does, or nearly: some records get
# withdrawn, so the bar is lower where a shared assay family makes a release the likelier reading.
CONTAINED_SHARE, CONTAINED_SHARE_IN_FAMILY, CONTAINED_PAIRS = 0.99, 0.97, 10


class Echoes(NamedTuple):
    """Each echo rate's experiment, context and number of silent trials, and each hit's echo rate or -1."""

    experiment: np.ndarray
    context: np.ndarray
    silent: np.ndarray
    of_hit: np.ndarray


def overlaps(evidence: Evidence) -> sparse.coo_array:
    """The number of pairs that each two experiments both reported. The diagonal holds their sizes."""
    a, b, experiment = (evidence.reports[column].to_numpy() for column in ("a", "b", "experiment"))
    pair = np.cumsum((np.diff(a, prepend=-1) != 0) | (np.diff(b, prepend=-1) != 0)) - 1
    reported = sparse.csr_array((np.ones(len(pair)), (pair, experiment)), (len(pair), len(evidence.experiments)))
    return (reported.T @ reported).tocoo()


@dataclass(frozen=True)
class Lineage:
    """The order of the experiments, the family of each (-1 if unknown) and the earlier ones that each contains."""

    order: np.ndarray
    family: np.ndarray
    contains: list[np.ndarray]

    @classmethod
    def of(cls, evidence: Evidence) -> "Lineage":
        overlap = overlaps(evidence)
        size = overlap.diagonal()
        order = np.argsort(size, kind="stable")
        rank, (later, earlier) = np.argsort(order), overlap.coords
        names = evidence.experiments["family"]
        family = names.where(names != "").factorize(sort=True)[0]
        related = (family[later] == family[earlier]) & (family[later] >= 0)
        least = np.where(related, CONTAINED_SHARE_IN_FAMILY, CONTAINED_SHARE) * size[earlier]
        held = (overlap.data >= np.maximum(least, CONTAINED_PAIRS)) & (rank[earlier] < rank[later])
        contains = [np.sort(earlier[held][rows]) for rows in rows_by_experiment(later[held], len(size))]
        return cls(order, family, contains)

    def earlier_in_family(self, experiment: int) -> np.ndarray:
        earlier = self.order[: np.flatnonzero(self.order == experiment)[0]]
        return earlier[(self.family[earlier] == self.family[experiment]) & (self.family[earlier] >= 0)]


def contexts(
    lineage: Lineage, coverage: Coverage, pairs: Adjacency, hits: list[np.ndarray]
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each experiment that can echo, with its trials among `pairs`, their contexts, and those of its `hits`."""
    for family in np.unique(lineage.family):
        earlier = np.zeros(len(pairs.pair) // 2, np.int8)
        members = lineage.order[lineage.family[lineage.order] == family]
        for place, index in enumerate(members):
            space, fresh = coverage.spaces[index], hits[index]
            if (family >= 0 and place > 0) or len(lineage.contains[index]):
                copied = [np.empty(0, np.int64)]
                for source in lineage.contains[index]:
                    aligned = space.directed and coverage.spaces[source].directed
                    copied += [hits[source]] if aligned else [hits[source] & ~1, hits[source] | 1]
                tried = space.trials_among(pairs)
                of_trials, of_hits = (
                    np.where(np.isin(trials, np.concatenate(copied)), CONTAINED, earlier[trials >> 1])
                    for trials in (tried, hits[index])
                )
                fresh = fresh[of_hits != CONTAINED]
                yield index, tried, of_trials, of_hits
            if family >= 0:
                earlier[fresh >> 1] = np.minimum(earlier[fresh >> 1] + 1, 2)


def lay_out_echoes(evidence: Evidence, coverage: Coverage, hits: Hits, pair: np.ndarray, pairs: Adjacency) -> Echoes:
    """Find the context of every trial. `pair` is each hit's position among `pairs`."""
    rows = rows_by_experiment(hits.experiment, len(coverage.spaces))
    trial = hits.trials(pair)
    of_hit = np.full(len(pair), -1)
    found: list[tuple[int, int, int]] = []
    for index, _, of_trials, of_hits in contexts(Lineage.of(evidence), coverage, pairs, [trial[own] for own in rows]):
        tried = np.bincount(of_trials, minlength=len(CONTEXTS))
        for context in np.flatnonzero(tried[1:]) + 1:
            echoing = rows[index][(of_hits == context) & hits.inside[rows[index]]]
            of_hit[echoing] = len(found)
            found.append((index, int(context), tried[context] - len(echoing)))
    return Echoes._make([*np.array(found, np.int64).reshape(-1, 3).T, of_hit])

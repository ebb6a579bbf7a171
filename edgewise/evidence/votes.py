"""One vote for each experiment and pair."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from edgewise.evidence.account import Fate
from edgewise.evidence.canonical import merge_repeats, sorted_groups
from edgewise.evidence.export import STATED
from edgewise.evidence.records import Assay

_PLACE = ("experiment", "a", "b")


def vote(
    pairs: Mapping[str, np.ndarray], assays: Sequence[Assay]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None, np.ndarray]:
    """The reports, negatives and provenance of `Evidence`, and each pair's fate. A success overrules a failure."""
    stated = sorted({assay[:3] for assay in assays})
    numbers = {triple: number for number, triple in enumerate(stated)}
    statement = np.array([numbers[assay[:3]] for assay in assays], dtype=np.int32)[pairs["assay"]]
    order, starts = sorted_groups([pairs["a"], pairs["b"], pairs["experiment"]], then=[pairs["negative"], statement])
    negative, statement = pairs["negative"][order], statement[order]
    fates = np.full(len(order), Fate.MERGED, dtype=np.int8)
    leads = np.zeros(len(order), dtype=bool)
    leads[starts] = True
    if negative.any():
        overruled = negative & ~np.repeat(negative[starts], np.diff(starts, append=len(order)))
        fates[order[overruled]] = Fate.OVERRULED
        order, negative, statement, leads = (column[~overruled] for column in (order, negative, statement, leads))
        starts = np.flatnonzero(leads)
    votes, first = merge_repeats(pairs, order, starts)
    fates[first] = Fate.KEPT
    absent = negative[starts]
    negatives = votes.loc[absent, list(_PLACE)].reset_index(drop=True)
    reports = votes[~absent].reset_index(drop=True) if len(negatives) else votes
    if not any(map(any, stated)):
        return reports, negatives, None, fates

    distinct = leads.copy()
    distinct[1:] |= statement[1:] != statement[:-1]
    rows = np.concatenate([np.flatnonzero(distinct & ~negative), np.flatnonzero(distinct & negative)])
    own, statement = np.cumsum(leads, dtype=np.int32)[rows] - 1, statement[rows]
    columns = {name: votes[name].to_numpy()[own] for name in _PLACE} | {"negative": negative[rows]}
    for name, values in zip(STATED, zip(*stated, strict=True), strict=True):
        columns[name] = pd.Categorical(pd.array(values, dtype="str")).take(statement)
    return reports, negatives, pd.DataFrame(columns, copy=False), fates

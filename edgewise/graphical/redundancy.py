"""Constant, copied and collinear columns, which no network can place."""

import warnings
from collections import defaultdict

import numpy as np

from edgewise.errors import InputWarning
from edgewise.graphical.counts import Counts
from edgewise.graphical.dataset import Dataset
from edgewise.graphical.moments import COLLINEAR, Moments
from edgewise.graphical.scoring import Sample
from edgewise.tables import listing

MOST_NAMED = 8


def warn_of_redundancy(dataset: Dataset, sample: Sample | None = None) -> None:
    """Name the constant columns, and those that others determine if `sample` lets that be seen cheaply."""
    names = dataset.names
    if dataset.constant.any():
        flat = listing([names[variable] for variable in np.flatnonzero(dataset.constant)])
        warnings.warn(f"Constant, and so joined to nothing: {flat}.", InputWarning, stacklevel=4)
    if isinstance(sample, Moments):
        relations = _linear_relations(dataset, sample) if sample.slots[0] >= 0 else []
    else:
        relations = _copies(dataset, sample)
    if relations:
        more = f"; and {len(relations) - MOST_NAMED} more" if len(relations) > MOST_NAMED else ""
        warnings.warn(
            f"Some columns are determined by others: {'; '.join(relations[:MOST_NAMED])}{more}. "
            "The data cannot say which of them an edge belongs to, so consider dropping one of each set.",
            InputWarning,
            stacklevel=4,
        )


def _copies(dataset: Dataset, counts: Counts | None) -> list[str]:
    """With `counts`, also the copies whose levels have other names."""
    groups = defaultdict(list)
    for variable in np.flatnonzero(~dataset.constant):
        parts = (
            dataset.values[[variable]] if counts is None else counts.bits[slice(*counts.first[variable : variable + 2])]
        )
        groups[frozenset(part.tobytes() for part in parts)].append(dataset.names[variable])
    return [f"{copy!r} is a copy of {first!r}" for first, *copies in groups.values() for copy in copies]


def _linear_relations(dataset: Dataset, moments: Moments) -> list[str]:
    """Express each column by those before it. With too few rows that always succeeds, and only copies are named."""
    size = len(dataset.names)
    usable = np.flatnonzero(moments.products.diagonal()[:size] > 0)
    correlations = moments.products[np.ix_(usable, usable)] / dataset.rows
    copies = np.argwhere(np.triu(np.abs(correlations) > 1 - COLLINEAR, 1) & (dataset.rows > 3))
    originals = {copy: first for first, copy in reversed(copies)}
    names = [dataset.names[variable] for variable in usable]
    relations = [f"{names[copy]!r} is a copy of {names[first]!r}" for copy, first in sorted(originals.items())]
    kept = [column for column in range(len(usable)) if column not in originals]
    if dataset.rows <= len(kept) + 1:
        return relations
    jitter = 1e-12
    factor = np.linalg.cholesky(correlations[np.ix_(kept, kept)] + jitter * np.eye(len(kept)))
    determined = factor.diagonal() ** 2 < 1e3 * jitter
    for position in np.flatnonzero(determined)[:MOST_NAMED]:
        column, basis = kept[position], np.array(kept[:position])[~determined[:position]]
        weights = np.linalg.solve(correlations[np.ix_(basis, basis)], correlations[basis, column])
        involved = np.append(basis[np.abs(weights) > 1e-5], column)
        signed = np.append(weights[np.abs(weights) > 1e-5], -1) / np.std(dataset.values[usable[involved]], axis=1)
        left = signed.argmax() if np.count_nonzero(signed > 0) == 1 else signed.argmin()  # a total stands alone
        terms = [
            f"{'-' if weight < 0 else '+'} {abs(weight):.3g} ".replace(" 1 ", " ") + repr(names[other])
            for other, weight in zip(involved, -signed / signed[left], strict=True)
            if other != involved[left]
        ]
        right = " ".join(terms[:MOST_NAMED]).removeprefix("+ ") + " ..." * (len(terms) > MOST_NAMED)
        relations.append(f"{names[involved[left]]!r} = {right}")
    return relations

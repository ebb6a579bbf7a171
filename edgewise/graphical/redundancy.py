"""Constant, copied and collinear columns, which no network can place."""

import warnings

import numpy as np

from edgewise.errors import InputWarning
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
    copies = find_copies(dataset, sample)
    relations = [f"{names[copy]!r} is a copy of {names[first]!r}" for copy, first in copies.items()]
    if isinstance(sample, Moments) and sample.has_all_pairs:
        relations += _linear_relations(dataset, sample, copies)
    if relations:
        more = f"; and {len(relations) - MOST_NAMED} more" if len(relations) > MOST_NAMED else ""
        warnings.warn(
            f"Some columns are determined by others: {'; '.join(relations[:MOST_NAMED])}{more}. "
            "The data cannot say which of them an edge belongs to, so consider dropping one of each set.",
            InputWarning,
            stacklevel=4,
        )


def find_copies(dataset: Dataset, sample: Sample | None) -> dict[int, int]:
    """Each variable that repeats an earlier one, perhaps rescaled or with its levels renamed, and the first of them."""
    if isinstance(sample, Moments):
        if not sample.has_all_pairs or dataset.rows <= 3:
            return {}
        size = len(dataset.names)
        alike = np.tril(np.abs(sample.products[:size, :size]) > (1 - COLLINEAR) * dataset.rows, -1)
        return {copy: int(alike[copy].argmax()) for copy in np.flatnonzero(alike.any(axis=1)).tolist()}
    firsts: dict[frozenset[bytes], int] = {}
    copies = {}
    for v in np.flatnonzero(~dataset.constant).tolist():
        parts = dataset.values[[v]] if sample is None else sample.bits[sample.first[v] : sample.first[v + 1]]
        if (first := firsts.setdefault(frozenset(part.tobytes() for part in parts), v)) != v:
            copies[v] = first
    return copies


def _linear_relations(dataset: Dataset, moments: Moments, copies: dict[int, int]) -> list[str]:
    """Express each column by those before it. With too few rows that always succeeds, and says nothing."""
    names, relations = dataset.names, []
    kept = [v for v in np.flatnonzero(moments.products.diagonal()[: len(names)] > 0).tolist() if v not in copies]
    if dataset.rows <= len(kept) + 1:
        return []
    correlations = moments.products / dataset.rows
    jitter = 1e-12
    factor = np.linalg.cholesky(correlations[np.ix_(kept, kept)] + jitter * np.eye(len(kept)))
    determined = factor.diagonal() ** 2 < 1e3 * jitter
    for position in np.flatnonzero(determined)[:MOST_NAMED]:
        column, basis = kept[position], np.array(kept[:position])[~determined[:position]]
        weights = np.linalg.solve(correlations[np.ix_(basis, basis)], correlations[basis, column])
        involved = np.append(basis[np.abs(weights) > 1e-5], column)
        signed = np.append(weights[np.abs(weights) > 1e-5], -1) / np.std(dataset.values[involved], axis=1)
        left = signed.argmax() if np.count_nonzero(signed > 0) == 1 else signed.argmin()  # a total stands alone
        terms = [
            f"{'-' if weight < 0 else '+'} {abs(weight):.3g} ".replace(" 1 ", " ") + repr(names[other])
            for other, weight in zip(involved, -signed / signed[left], strict=True)
            if other != involved[left]
        ]
        right = " ".join(terms[:MOST_NAMED]).removeprefix("+ ") + " ..." * (len(terms) > MOST_NAMED)
        relations.append(f"{names[involved[left]]!r} = {right}")
    return relations

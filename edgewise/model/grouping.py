"""Merge like pairs into groups, as the paper's model does, so that a draw costs much less than the data's size.

Pairs are alike if, at a first estimate of the parameters, they have about the same probability of each kind and the
same reporters. A group takes the mean of its pairs' data, and a bounded term gives the groups' log likelihood the slope
of the pairs', so that both have the same mode. Only the shared parameters are sampled from the groups: each pair's own
probability comes from its own data.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.model.likelihood import Evaluation, Outcomes, Parameters, Rows, Table, evaluate
from edgewise.pairs import owners

CERTAIN = 0.02  # below this chance of being no edge, it hardly matters who reported a pair
FINE_HITS, COARSE_HITS = 30_000, 500_000  # with fewer, or with more, the width of a bin follows their number
UNREPORTED_FINENESS = 0.8
_TOKENS = np.random.default_rng(0).integers(2**63, size=2**16)


def group(table: Table, parameters: Parameters, result: Evaluation) -> tuple[Table, np.ndarray]:
    """The table of groups, and the group of each row. The fewer the reports, the finer the groups."""
    rows, outcomes = table.rows, table.outcomes
    fineness = (FINE_HITS / len(outcomes.signal)) ** (1 / 3)
    fineness = max(fineness, min(1, (COARSE_HITS / len(outcomes.signal)) ** (1 / 3)))
    row_of_hit = owners(rows.hits.indptr)
    reported = row_of_hit[-1] + 1

    echoes = outcomes.background.copy()
    echoes.data = _TOKENS[echoes.indices % len(_TOKENS)]
    source = echoes.sum(axis=1) + outcomes.papers * _TOKENS[-1]
    signal = np.log(outcomes.signal) + parameters.log_signal.max(axis=1)[outcomes.experiment]
    contrast = signal - np.log(result.background * outcomes.false_density / outcomes.true_density)
    saturation = 3 * np.log1p(2 * np.exp(signal)) + 3 * np.log1p(2 * result.background)
    outcome_of = _classes(
        [contrast.clip(max=5), saturation, *outcomes.covariates.T], fineness, source, outcomes.experiment
    )

    prior, posterior = result.prior[:reported], result.posterior[:reported]
    absent = (1 - posterior.sum(axis=1)).clip(1e-12)
    reporters = np.add.reduceat(source, rows.hits.indptr[:reported]) * (absent > CERTAIN)
    columns = [np.log((1 - absent + 1e-12) / absent).clip(-6, 5), 5 * np.sqrt(prior.sum(axis=1))]
    columns += list(5 * np.sqrt(posterior.T[1:]))
    columns += list(0.5 + rows.covariates[:reported].T * np.sqrt(1 - absent) / 2)
    of_reported = _classes(columns, fineness, reporters)

    prior, silence = result.prior[reported:], result.silence[reported:]
    columns = [*np.log(prior.T + 0.02 * prior.sum(axis=1) + 1e-300), *np.log(silence.T[:3:2] + 0.2)]
    columns += [*rows.features[reported:].T, *rows.covariates[reported:].T]
    group_of = np.append(of_reported, of_reported.max() + 1 + _classes(columns, UNREPORTED_FINENESS))

    mean, size = _averaging(group_of, rows.size)
    by_outcome = sparse.csr_array((rows.hits.data, outcome_of.astype(np.int32), rows.hits.indptr))
    exposure, hits = mean.astype(np.float32) @ rows.exposure, mean @ by_outcome
    merged = Rows(np.round(size), mean @ rows.offset, mean @ rows.features, mean @ rows.covariates, exposure, hits)
    groups = table._replace(rows=merged, outcomes=_merge_outcomes(outcomes, outcome_of, result.background))
    correction = Parameters(*map(np.subtract, result.gradient, evaluate(groups, parameters).gradient))
    return groups._replace(reference=parameters, correction=correction), group_of


def _merge_outcomes(outcomes: Outcomes, outcome_of: np.ndarray, background: np.ndarray) -> Outcomes:
    """Geometric means keep the mean of the log odds."""
    mean, _ = _averaging(outcome_of, np.ones(len(outcome_of)))
    first = mean.indices[mean.indptr[:-1]]

    def geometric(values: np.ndarray) -> np.ndarray:
        return np.exp(mean @ np.log(values))

    shares = sparse.csr_array((mean.data / background[mean.indices], mean.indices, mean.indptr)) @ outcomes.background
    rates = (sparse.diags_array(geometric(background)) @ shares).tocsr()
    signal, true, false = map(geometric, (outcomes.signal, outcomes.true_density, outcomes.false_density))
    covariates = mean @ outcomes.covariates
    return Outcomes(outcomes.experiment[first], outcomes.papers[first], signal, true, false, covariates, rates)


def _classes(columns: list[np.ndarray], fineness: float, *exact: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of `exact` values and of `columns` cut into bins of width 1 / `fineness`."""
    key = np.zeros(len(columns[0]), np.int64)
    for token, column in zip(
        _TOKENS[::-1][1:], [*exact, *(np.floor(fineness * column) for column in columns)], strict=False
    ):
        key += (token | 1) * column.astype(np.int64)
    return pd.factorize(key)[0]


def _averaging(group_of: np.ndarray, size: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix that takes each group's weighted mean, and the groups' sizes."""
    total = np.bincount(group_of, size)
    place = group_of.astype(np.int32), np.arange(len(group_of), dtype=np.int32)
    return sparse.csr_array((size / total[group_of], place)), total

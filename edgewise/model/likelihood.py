"""The likelihood of the structured model with each pair's kind summed out, and its gradient.

A trial of experiment e reports its pair if a Poisson count is above zero. The mean is x mu[e, kind] + w nu[e] + echoes,
where x and w are the trial's exposures to true and to false events. With x = w = 1 and one kind, this is the paper's
model: alpha_e is 1 - exp(-nu[e]), and beta_e is exp(-mu[e]).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from edgewise.compiled import kernel, summing_kernel

_MOST_LOG_ODDS = 300.0


class Rows(NamedTuple):
    """Pairs, or groups of like pairs, each standing for `size` pairs.

    A row's prior log odds of each kind are `offset` plus its `features` times their coefficients, and its
    `covariates` bear on detection. It has a sparse row of `hits` by outcome, and one of its other trials' `exposure` by
    experiment.
    """

    size: np.ndarray
    offset: np.ndarray
    features: np.ndarray
    covariates: np.ndarray
    exposure: sparse.csr_array
    hits: sparse.csr_array


class Outcomes(NamedTuple):
    """Hits, or classes of like hits: see `Hits` and `Weights`. `background` has a column for each false rate."""

    experiment: np.ndarray
    papers: np.ndarray
    signal: np.ndarray
    true_density: np.ndarray
    false_density: np.ndarray
    covariates: np.ndarray
    background: sparse.csr_array


class Table(NamedTuple):
    """All the data of the likelihood.

    Every row has `base_exposure` beside its own. `background_exposure` is the total over all silent trials for each
    rate of false events. A table of groups has a `correction` to the slope of its log likelihood at the `reference`
    parameters.
    """

    rows: Rows
    outcomes: Outcomes
    base_exposure: np.ndarray
    background_exposure: np.ndarray
    reference: "Parameters | None" = None
    correction: "Parameters | None" = None

    def of_rows(self, chosen: np.ndarray) -> "Table":
        """Some of the rows with their outcomes, which is enough for their own probabilities."""
        rows = Rows(*(column[chosen] for column in self.rows))
        used, position = np.unique(rows.hits.indices, return_inverse=True)
        hits = sparse.csr_array((rows.hits.data, position.astype(np.int32), rows.hits.indptr), (len(chosen), len(used)))
        outcomes = Outcomes(*(column[used] for column in self.outcomes))
        return self._replace(rows=rows._replace(hits=hits), outcomes=outcomes)


class Parameters(NamedTuple):
    """The logs of the rates of false events, and of true ones by experiment and kind; then the coefficients of the
    features by kind, and of the covariates."""

    log_background: np.ndarray
    log_signal: np.ndarray
    prior: np.ndarray
    detection: np.ndarray


class Evaluation(NamedTuple):
    """The log likelihood and its `gradient`, and what comes with them.

    For each row: its own share of the log likelihood (`pointwise`, for one pair), and by kind its `prior` and
    `posterior` probability and the `silence`, or expected true events. For each outcome: the `log_factor` of no edge
    and of each kind, and its `true` and `false` events. `background` is its rate of false events.
    """

    log_likelihood: float
    gradient: Parameters
    pointwise: np.ndarray
    prior: np.ndarray
    posterior: np.ndarray
    silence: np.ndarray
    log_factor: np.ndarray
    true: np.ndarray
    false: np.ndarray
    background: np.ndarray


def evaluate(table: Table, parameters: Parameters) -> Evaluation:
    """Sum each row's kind out of the likelihood."""
    rows, outcomes = table.rows, table.outcomes
    background, signal = np.exp(parameters.log_background), np.exp(parameters.log_signal)
    false_rate, exposure = outcomes.background @ background, outcomes.signal
    boost = np.ones(len(rows.size))
    if len(parameters.detection):
        exposure = exposure * np.exp(outcomes.covariates @ parameters.detection)
        boost = np.exp(rows.covariates @ parameters.detection)
    kinds = tuple(range(signal.shape[1]))  # a tuple's length is known to the compiler, which then unrolls the loops
    log_factor, true, false = _weigh_outcomes(*outcomes[:2], exposure, *outcomes[3:5], false_rate, signal, kinds)
    pointwise, prior, posterior, silence, occupancy, expected, prior_gradient = _sum_out_kinds(
        (rows.size, rows.offset, rows.features, boost),
        (rows.exposure.indptr, rows.exposure.indices, rows.exposure.data, table.base_exposure),
        (rows.hits.indptr, rows.hits.indices, rows.hits.data),
        (parameters.prior, signal, log_factor),
        kinds,
    )
    true_events, false_events, true_excess, false_excess, excess = _count_events(
        occupancy, true, false, outcomes.experiment, exposure, false_rate, signal
    )
    detection = parameters.detection
    if len(detection):
        detection = (
            true_excess @ outcomes.covariates - rows.size * np.einsum("ij,ij->i", posterior, silence) @ rows.covariates
        )
    sources = outcomes.background  # times a vector from the left, which SciPy would do by a slow transposition
    shares = sources.data * (false_excess / false_rate).repeat(sources.indptr[1:] - sources.indptr[:-1])
    false_gradient = np.bincount(sources.indices, shares, len(background)) - table.background_exposure
    gradient = Parameters(background * false_gradient, excess - signal * expected, prior_gradient, detection)
    total = rows.size @ pointwise - table.background_exposure @ background
    if table.reference and table.correction:
        bounded = [np.tanh(value - reference) for value, reference in zip(parameters, table.reference, strict=True)]
        total += sum(map(np.vdot, bounded, table.correction))
        gradient = Parameters(
            *(own + slope * (1 - at**2) for own, slope, at in zip(gradient, table.correction, bounded, strict=True))
        )
    return Evaluation(
        total, gradient, pointwise, prior, posterior, silence, log_factor, true_events, false_events, false_rate
    )


@kernel
def _weigh_outcomes(
    experiment: np.ndarray,
    papers: np.ndarray,
    exposure: np.ndarray,
    true_density: np.ndarray,
    false_density: np.ndarray,
    false_rate: np.ndarray,
    signal: np.ndarray,
    kinds: tuple[int, ...],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For no edge and each kind: the log of a hit's chance, and the true and false events behind it."""
    shape = (len(experiment), len(kinds) + 1)
    log_factor, true, false = np.empty(shape), np.empty(shape), np.empty(shape)
    for outcome in range(len(experiment)):
        for state in range(len(kinds) + 1):
            true_rate = exposure[outcome] * signal[experiment[outcome], state - 1] if state else 0.0
            rate, count = true_rate + false_rate[outcome], papers[outcome]
            as_true, as_false = true_rate * true_density[outcome], false_rate[outcome] * false_density[outcome]
            if count:  # the events were counted
                log_factor[outcome, state] = math.log(as_true + as_false) + (count - 1) * math.log(rate) - rate
                further = (count - 1) / rate
            else:
                chance = -math.expm1(-rate)
                log_factor[outcome, state] = math.log(chance * (as_true + as_false) / rate)
                further = 1 / chance - 1 / rate
            true[outcome, state] = as_true / (as_true + as_false) + further * true_rate
            false[outcome, state] = as_false / (as_true + as_false) + further * false_rate[outcome]
    return log_factor, true, false


@summing_kernel
def _sum_out_kinds(rows: tuple, exposures: tuple, hits: tuple, parameters: tuple, kinds: tuple[int, ...]) -> tuple:
    size, offset, features, boost = rows
    trial_start, experiments, exposure, base = exposures
    hit_start, outcomes, share = hits
    coefficients, signal, log_factor = parameters
    count = len(kinds)
    pointwise = np.empty(len(size))
    prior, posterior, silence = np.empty(offset.shape), np.empty(offset.shape), np.empty(offset.shape)
    occupancy, expected, gradient = np.zeros(log_factor.shape), np.zeros(signal.shape), np.zeros(coefficients.shape)
    common, edges, log_odds, weight = np.zeros(count), np.zeros(count), np.empty(count), np.empty(count)
    for experiment in range(len(base)):
        for kind in range(count):
            common[kind] += base[experiment] * signal[experiment, kind]

    for row in range(len(size)):
        for kind in range(count):
            log_odds[kind], weight[kind] = offset[row, kind], common[kind]
        for feature in range(features.shape[1]):
            for kind in range(count):
                log_odds[kind] += features[row, feature] * coefficients[feature, kind]
        for trial in range(np.uint64(trial_start[row]), np.uint64(trial_start[row + 1])):
            for kind in range(count):
                weight[kind] += exposure[trial] * signal[np.uint32(experiments[trial]), kind]
        prior_total, absent = 1.0, 0.0
        for kind in range(count):
            prior[row, kind] = math.exp(min(log_odds[kind], _MOST_LOG_ODDS))
            prior_total += prior[row, kind]
            silence[row, kind] = weight[kind] * boost[row]
            log_odds[kind] -= silence[row, kind]
        for hit in range(np.uint64(hit_start[row]), np.uint64(hit_start[row + 1])):
            outcome = np.uint32(outcomes[hit])
            absent += share[hit] * log_factor[outcome, 0]
            for kind in range(count):
                log_odds[kind] += share[hit] * (log_factor[outcome, kind + 1] - log_factor[outcome, 0])

        largest = 0.0
        for kind in range(count):
            largest = max(largest, log_odds[kind])
        none = math.exp(-largest) if largest else 1.0
        total = none
        for kind in range(count):
            posterior[row, kind] = math.exp(log_odds[kind] - largest)
            total += posterior[row, kind]
        pointwise[row] = absent + largest + math.log(total / prior_total)
        for kind in range(count):
            prior[row, kind] *= 1 / prior_total
            posterior[row, kind] *= 1 / total
            log_odds[kind] = size[row] * (posterior[row, kind] - prior[row, kind])
            weight[kind] = size[row] * posterior[row, kind] * boost[row]
            edges[kind] += weight[kind]

        for feature in range(features.shape[1]):
            for kind in range(count):
                gradient[feature, kind] += features[row, feature] * log_odds[kind]
        for trial in range(np.uint64(trial_start[row]), np.uint64(trial_start[row + 1])):
            for kind in range(count):
                expected[np.uint32(experiments[trial]), kind] += exposure[trial] * weight[kind]
        for hit in range(np.uint64(hit_start[row]), np.uint64(hit_start[row + 1])):
            outcome = np.uint32(outcomes[hit])
            occupancy[outcome, 0] += size[row] * share[hit] * none / total
            for kind in range(count):
                occupancy[outcome, kind + 1] += size[row] * share[hit] * posterior[row, kind]

    for experiment in range(len(base)):
        for kind in range(count):
            expected[experiment, kind] += base[experiment] * edges[kind]
    return pointwise, prior, posterior, silence, occupancy, expected, gradient


@kernel
def _count_events(
    occupancy: np.ndarray,
    true: np.ndarray,
    false: np.ndarray,
    experiment: np.ndarray,
    exposure: np.ndarray,
    false_rate: np.ndarray,
    signal: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Each outcome's true and false events, their excess over their rates, and the true excess by kind."""
    true_events, false_events, true_excess, false_excess = np.zeros((4, len(experiment)))
    by_kind = np.zeros(signal.shape)
    for outcome in range(len(experiment)):
        for state in range(true.shape[1]):
            hits = occupancy[outcome, state]
            false_events[outcome] += hits * false[outcome, state]
            false_excess[outcome] += hits * (false[outcome, state] - false_rate[outcome])
            if state:
                excess = hits * (true[outcome, state] - exposure[outcome] * signal[experiment[outcome], state - 1])
                true_events[outcome] += hits * true[outcome, state]
                true_excess[outcome] += excess
                by_kind[experiment[outcome], state - 1] += excess
    return true_events, false_events, true_excess, false_excess, by_kind

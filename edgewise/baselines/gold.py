"""The methods that judge each experiment by a gold standard: Lee et al. (2004) and Lycett (2007)."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from edgewise.baselines.estimate import Estimate, support_of
from edgewise.baselines.reference import Reference
from edgewise.errors import InputError
from edgewise.evidence import Evidence
from edgewise.pairs import starts_run

DEPENDENCE_FACTORS = (1.0, 1.5, 2.0, 3.0, 5.0, 10.0, np.inf)


class _Counts(NamedTuple):
    """Each experiment's reports among the pairs of which a gold standard speaks, and the totals of those pairs."""

    true_positives: np.ndarray
    false_positives: np.ndarray
    edges: int
    non_edges: int

    @property
    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        return self.false_positives / self.non_edges, 1 - self.true_positives / self.edges


def _count(evidence: Evidence, gold: Reference) -> _Counts:
    support, verdicts = support_of(evidence), gold.verdicts(evidence)
    if not (verdicts.edges and verdicts.non_edges):
        raise InputError("A gold standard needs both an edge and a non-edge among the nodes of the evidence.")
    true_positives = support.reports_of(verdicts.true)
    return _Counts(
        true_positives, support.reports_of(verdicts.judged) - true_positives, verdicts.edges, verdicts.non_edges
    )


def _likelihood_scores(evidence: Evidence, counts: _Counts) -> tuple[np.ndarray, np.ndarray]:
    """For each reported pair, its experiments' largest log-likelihood score (LLS) and the sum of the others."""
    support = support_of(evidence)
    ratio = counts.true_positives / np.maximum(counts.false_positives, 0.5) * counts.non_edges / counts.edges
    scores = np.log(np.maximum(ratio, 1))
    largest = np.maximum.reduceat(scores[support.experiment], support.first_report)
    return largest, support.total(scores) - largest


def lee(evidence: Evidence, gold: Reference, *, dependence: float = 1.0, threshold: float | None = None) -> Estimate:
    """Lee's weighted sum, in the form that Weile et al. tested.

    An experiment has LLS = ln[(TP / FP) / (gold edges / gold non-edges)], at least 0, with FP at least a half. A pair
    scores its largest LLS plus the sum of the others over D.

    Parameters
    ----------
    dependence
        D, from 1 for independent experiments to infinity for wholly dependent ones.
    threshold
        Turns the score into a probability: 1 above it and 0 otherwise.
    """
    if not dependence >= 1:
        raise InputError(f"dependence must be at least 1, not {dependence}.")
    counts = _count(evidence, gold)
    largest, others = _likelihood_scores(evidence, counts)
    score = largest + others / dependence
    if threshold is None:
        return Estimate(evidence, score, 0.0, False, *counts.rates)
    return Estimate(evidence, (score > threshold).astype(float), 0.0, True, *counts.rates)


def tune_lee(cases: Iterable[tuple[Evidence, Reference, Reference]]) -> dict[str, float]:
    """The `dependence` and `threshold` with which `lee` gets the fewest pairs wrong, over all the cases together.

    A case is the evidence, its gold standard and the truth. Knowing the truth is the favour that the paper does Lee.
    """
    columns = []
    for evidence, gold, truth in cases:
        verdicts = truth.verdicts(evidence)
        columns.append(
            np.array([*_likelihood_scores(evidence, _count(evidence, gold)), verdicts.true])[:, verdicts.judged]
        )
    largest, others, true = np.hstack(columns)
    candidates = []
    for dependence in DEPENDENCE_FACTORS:
        score = largest + others / dependence
        order = np.argsort(score)
        score = np.concatenate([[0], score[order], [score.max(initial=0) + 1]])
        # A cut after each score: it loses the true pairs below, and is rid of the false ones.
        errors = np.cumsum(np.append(0, 2 * true[order] - 1))
        best = int(np.argmin(np.where(starts_run(score)[1:], errors, np.inf)))
        candidates.append((errors[best], dependence, float(score[best] + score[best + 1]) / 2))
    return dict(zip(("dependence", "threshold"), min(candidates)[1:], strict=True))


def lycett(evidence: Evidence, gold: Reference | Sequence[Reference]) -> Estimate:
    """Equation 4 with the error rates and prior odds that a gold standard gives, averaged over the gold standards.

    A count of zero is taken as a half. An experiment that reports no pair of which a gold standard speaks, or does no
    better than chance against it, carries no weight there.
    """
    standards = [gold] if isinstance(gold, Reference) else gold
    if not standards:
        raise InputError("Lycett's method needs at least one gold standard.")
    support, estimates = support_of(evidence), []
    for standard in standards:
        counts = _count(evidence, standard)
        sensitivity = np.clip(counts.true_positives, 0.5, counts.edges - 0.5) / counts.edges
        alpha = np.clip(counts.false_positives, 0.5, counts.non_edges - 0.5) / counts.non_edges
        useful = sum(counts.rates) < 1
        silent = useful * np.log((1 - sensitivity) / (1 - alpha))
        silence = np.log(counts.edges / counts.non_edges) + silent.sum()
        log_odds = silence + support.total(useful * np.log(sensitivity / alpha) - silent)
        estimates.append((expit(log_odds), expit(silence), *counts.rates))
    score, unreported, alpha, beta = (np.mean(values, axis=0) for values in zip(*estimates, strict=True))
    return Estimate(evidence, score, float(unreported), True, alpha, beta)

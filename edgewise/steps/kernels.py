"""The three routines of Pseudocode 1 in Weile et al. (2012), over groups of exchangeable pairs.

The paper's symbols: alpha_i is `false_positive_rate`, beta_i is `false_negative_rate`, O(L) is the prior odds, and G is
`edges`, the number of true edges in each group.
"""

import math

import numpy as np
from numba import njit

from edgewise.model.design import Groups

kernel = njit(cache=True, error_model="numpy")
# For what runs inside hot loops and allocates nothing: counting references to its arrays would cost more than its work.
inner = njit(cache=True, error_model="numpy", _nrt=False)
inlined = njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)
# Rates stay this far inside (0, 1), where their logarithms are finite.
TINY, ALMOST_ONE = 1e-200, 1 - 1e-15


@kernel
def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


@kernel
def expit(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@kernel
def softplus(value: float) -> float:
    """ln(1 + e^value)."""
    return value if value > 36 else math.log1p(math.exp(value))


@inlined
def multiply(total: float, product: float, factor: float) -> tuple[float, float]:
    """Multiply e^total * product by `factor`, taking a logarithm only when the product nears the end of its range."""
    product *= factor
    return (total, product) if 1e-50 < product < 1e50 else (total + math.log(product), 1.0)


@kernel
def sample_rate(successes: float, failures: float, rng: np.random.Generator) -> float:
    """A Beta draw."""
    return min(max(rng.beta(successes, failures), TINY), ALMOST_ONE)


@kernel
def compute_posterior(
    groups: Groups, density: float, false_positive_rate: np.ndarray, false_negative_rate: np.ndarray
) -> np.ndarray:
    """`computePosterior`, lines 36 to 42: K_e, the log odds that a pair of each group is an edge.

    Every pair starts from silence in all experiments, the sum of ln Lambda(-). Each report then swaps its experiment's
    Lambda(-) for Lambda(+), so the cost follows the reports.
    """
    silence = 0.0
    report = np.empty(len(false_positive_rate))
    for i in range(len(report)):
        alpha, beta = false_positive_rate[i], false_negative_rate[i]
        log_negative = math.log(beta / (1 - alpha))
        report[i] = math.log((1 - beta) / alpha) - log_negative
        silence += log_negative
    prior_log_odds = logit(density)
    log_odds = np.empty(len(groups.size))
    for group in range(len(log_odds)):
        total = silence + (prior_log_odds if math.isnan(groups.prior[group]) else logit(groups.prior[group]))
        for entry in range(groups.report_start[group], groups.report_start[group + 1]):
            total += report[groups.report_experiment[entry]]
        log_odds[group] = total
    return log_odds


@kernel
def sample_graph(size: np.ndarray, log_odds: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> None:
    """`sampleG`, lines 14 to 20: draw into `edges` how many pairs of each group are edges."""
    for group in range(len(size)):
        pairs, distance, uniform, rare = size[group], abs(log_odds[group]), rng.random(), 0
        # In most groups every pair goes the likely way, which a polynomial below e^distance is enough to show.
        if uniform * (2 + distance * (1 + distance / 2 * (1 + distance / 3 * (1 + distance / 4)))) < pairs:
            odds = math.exp(-distance)
            if pairs * odds > 20:
                rare = rng.binomial(pairs, odds / (1 + odds))
            else:  # invert the binomial distribution
                mass = (1 + odds) ** -pairs if pairs < 100 else math.exp(-pairs * math.log1p(odds))
                while 1 - uniform > mass and rare < pairs and mass > 0:
                    uniform += mass
                    mass *= odds * (pairs - rare) / (rare + 1)
                    rare += 1
        edges[group] = rare if log_odds[group] < 0 else pairs - rare


@kernel
def count_errors(groups: Groups, edges: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """`sampleTheta`, lines 25 to 28: the Beta parameters of theta given the graph, as in equations 12 and 13.

    Theta is every alpha_i, then every beta_i, and last the density. `prior` has the two Beta parameters of each.
    """
    count = len(prior) // 2
    true_positives, false_positives = np.zeros(count), np.zeros(count)
    all_edges = all_non_edges = density_edges = density_non_edges = 0
    for group in range(len(edges)):
        present, absent = edges[group], groups.size[group] - edges[group]
        all_edges += present
        all_non_edges += absent
        if math.isnan(groups.prior[group]):
            density_edges += present
            density_non_edges += absent
        for entry in range(groups.report_start[group], groups.report_start[group + 1]):
            true_positives[groups.report_experiment[entry]] += present
            false_positives[groups.report_experiment[entry]] += absent
    parameters = prior.copy()
    for i in range(count):
        parameters[i, 0] += false_positives[i]
        parameters[i, 1] += all_non_edges - false_positives[i]  # the true negatives
        parameters[count + i, 0] += all_edges - true_positives[i]  # the false negatives
        parameters[count + i, 1] += true_positives[i]
    parameters[-1, 0] += density_edges
    parameters[-1, 1] += density_non_edges
    return parameters


@kernel
def sample_theta(parameters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`sampleTheta`, lines 29 to 32: draw theta from what `count_errors` gives."""
    theta = np.empty(len(parameters))
    for i in range(len(theta)):
        theta[i] = sample_rate(parameters[i, 0], parameters[i, 1], rng)
    return theta

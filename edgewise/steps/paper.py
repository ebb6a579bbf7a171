"""Pseudocode 1 of Weile et al. (2012), in its own symbols, over groups of exchangeable pairs.

X holds the groups and their reports, and G each group's number of edges. Theta is alpha and beta, each experiment's
false-positive and false-negative rate, with the density q. `prior` has their Beta parameters, a row for each.
"""

import math

import numpy as np

from edgewise.compiled import kernel
from edgewise.model.groups import Groups
from edgewise.steps.draws import logit, sample_beta, sample_binomial


@kernel
def cycle(X: Groups, theta: np.ndarray, prior: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """`main`, lines 5 to 8: a new graph given theta, and then a new theta given the graph."""
    n = len(theta) // 2
    K = compute_posterior(X, theta[:n], theta[n:-1], theta[-1])
    G = sample_binomial(X.size, K, rng)  # `sampleG`, lines 14 to 20
    posterior = prior + count_errors(X, G, n)
    return K, G, posterior, sample_beta(posterior, rng)  # `sampleTheta`, lines 29 to 32


@kernel
def compute_posterior(X: Groups, alpha: np.ndarray, beta: np.ndarray, q: float) -> np.ndarray:
    """`computePosterior`, lines 36 to 42: K, the log odds that a pair of each group is an edge."""
    silence, report = 0.0, np.empty(len(alpha))
    for i in range(len(alpha)):
        missed = math.log(beta[i] / (1 - alpha[i]))  # ln Lambda(-)
        silence += missed
        report[i] = math.log((1 - beta[i]) / alpha[i]) - missed  # a report puts ln Lambda(+) in its place
    K, shared = np.empty(len(X.size)), logit(q)
    for e in range(len(K)):
        K[e] = silence + (shared if math.isnan(X.prior[e]) else logit(X.prior[e]))
        for entry in range(X.report_start[e], X.report_start[e + 1]):
            K[e] += report[X.report_experiment[entry]]
    return K


@kernel
def count_errors(X: Groups, G: np.ndarray, n: int) -> np.ndarray:
    """`sampleTheta`, lines 25 to 28: rows of (FP, TN) for alpha, (FN, TP) for beta, and (edges, non-edges) for q."""
    counts, edges, non_edges = np.zeros((2 * n + 1, 2)), 0, 0
    for e in range(len(G)):
        edges, non_edges = edges + G[e], non_edges + X.size[e] - G[e]
        if math.isnan(X.prior[e]):
            counts[-1, 0], counts[-1, 1] = counts[-1, 0] + G[e], counts[-1, 1] + X.size[e] - G[e]
        for entry in range(X.report_start[e], X.report_start[e + 1]):
            counts[X.report_experiment[entry], 0] += X.size[e] - G[e]  # FP
            counts[n + X.report_experiment[entry], 1] += G[e]  # TP
    for i in range(n):
        counts[i, 1], counts[n + i, 0] = non_edges - counts[i, 0], edges - counts[n + i, 1]  # TN and FN
    return counts

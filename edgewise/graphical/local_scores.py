"""The score of one variable given its parents: natural logarithms, and higher is better.

Each takes `(sample, child, parents, size)`. Scoring the same family with another last parent reuses most of the work.
"""

import math

import numpy as np

from edgewise.graphical.compiled import inline_kernel, kernel
from edgewise.graphical.counts import MAX_GIVEN, Counts, level_count, stratify, tabulate
from edgewise.graphical.moments import COLLINEAR, RIDGE, Moments, choose, factorise


@inline_kernel
def _fits(counts: Counts, child: int, parents: np.ndarray, size: int) -> bool:
    cells = float(level_count(counts, child))
    for i in range(size):
        cells *= level_count(counts, parents[i])
    return size <= MAX_GIVEN and cells <= counts.most_cells


@inline_kernel
def _split(counts: Counts, parents: np.ndarray, size: int) -> tuple[int, int, float]:
    """Stratify by all parents but the last. Returns the depth, the last parent and the number of configurations q."""
    if size == 0:
        return 0, counts.first.size - 2, 1.0
    last = parents[size - 1]
    return size - 1, last, stratify(counts, parents, size - 1) * level_count(counts, last)


def discrete_bic(counts: Counts, child: int, parents: np.ndarray, size: int) -> float:
    if not _fits(counts, child, parents, size):
        return -math.inf
    child = counts.response[child]
    depth, last, configurations = _split(counts, parents, size)
    height, width = level_count(counts, last), level_count(counts, child)
    likelihood, rows = 0.0, 0
    for stratum in range(counts.strata[depth], counts.strata[depth + 1]):
        rows += tabulate(counts, stratum, last, child)
        for i in range(height):
            likelihood -= counts.x_log_x[counts.table[i, width]]
            for j in range(width):
                likelihood += counts.x_log_x[counts.table[i, j]]
    return likelihood - configurations * (width - 1) * math.log(max(rows, 1)) / 2


@inline_kernel
def _log_rising(start: float, steps: int, log_gamma_start: float) -> float:
    """log Gamma(start + steps) - log Gamma(start), with one logarithm: as a product, or by Stirling's series."""
    if steps < 10:
        product = 1.0
        for step in range(steps):
            product *= start + step
        return math.log(product)
    x = start + steps
    inverse = 1 / x
    series = inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))
    return (x - 0.5) * math.log(x) - x + math.log(2 * math.pi) / 2 + series - log_gamma_start


def bdeu(counts: Counts, child: int, parents: np.ndarray, size: int) -> float:
    """The marginal likelihood under a Dirichlet prior that spreads `imaginary_rows` evenly over the family's cells."""
    if not _fits(counts, child, parents, size):
        return -math.inf
    child = counts.response[child]
    depth, last, configurations = _split(counts, parents, size)
    table, height, width = counts.table, level_count(counts, last), level_count(counts, child)
    margin_prior = counts.imaginary_rows / configurations
    cell_prior = margin_prior / width
    empty_margin, empty_cell = math.lgamma(margin_prior), math.lgamma(cell_prior)
    total = 0.0
    for stratum in range(counts.strata[depth], counts.strata[depth + 1]):
        tabulate(counts, stratum, last, child)
        for i in range(height):
            if table[i, width] > 0:
                total -= _log_rising(margin_prior, table[i, width], empty_margin)
                for j in range(width):
                    total += _log_rising(cell_prior, table[i, j], empty_cell) if table[i, j] > 0 else 0.0
    return total


@kernel
def _regress(moments: Moments, child: int, parents: np.ndarray, size: int) -> tuple[int, int, int]:
    """Factorise a family. Returns where the child's columns start and end, and the rows: 0 if it does not fit."""
    start = 0
    for i in range(size):
        start = choose(moments, parents[i], start)
    stop = choose(moments, moments.response[child], start)
    return start, stop, factorise(moments, stop) if stop <= moments.chosen.size else 0


def gaussian_bic(moments: Moments, child: int, parents: np.ndarray, size: int) -> float:
    """BIC of the standardised child, with the unbiased residual variance in the likelihood."""
    start, stop, rows = _regress(moments, child, parents, size)
    if rows <= stop + 1:
        return -math.inf if size else 0.0
    total = 0.0
    for column in range(start, stop):
        residual = rows - 1 - column
        squares = max(moments.factor[column, column] ** 2, COLLINEAR * rows)
        total -= rows * math.log(2 * math.pi * squares / residual) + residual + (column + 2) * math.log(rows)
    return total / 2


def bge(moments: Moments, child: int, parents: np.ndarray, size: int) -> float:
    """The normal-Wishart marginal likelihood (Kuipers, Moffa and Heckerman 2014), with alpha_mu = 1, alpha_w = p + 2.

    The prior mean is the sample's, and the prior scale matrix T is the diagonal of RIDGE.
    """
    start, stop, rows = _regress(moments, child, parents, size)
    if rows == 0:
        return -math.inf if size else 0.0
    total = log_prior = log_posterior = 0.0  # the determinants of T and R over the columns so far
    for column in range(stop):
        prior = math.log(moments.summary[moments.chosen[column], RIDGE])
        posterior = math.log(max(moments.factor[column, column] ** 2, COLLINEAR * rows))
        if column >= start:
            degrees = column + 3
            total += math.lgamma((rows + degrees) / 2) - math.lgamma(degrees / 2)
            total += (log_prior + degrees * prior - log_posterior - (rows + degrees) * posterior) / 2
            total -= (math.log(rows + 1) + rows * math.log(math.pi)) / 2
        log_prior += prior
        log_posterior += posterior
    return total

"""Tests of conditional independence in the linear Gaussian model.

Each takes `(moments, x, y, given, size)`, leaves its statistic, degrees of freedom and rows in `moments.outcome`, and
returns the logarithm of its p-value, UNINFORMATIVE or UNTESTABLE. The columns are factorised in the order `given`, y,
x, so a scan over x refactorises one row.
"""

import math

import numpy as np

from edgewise.graphical.compiled import UNINFORMATIVE, UNTESTABLE, kernel, uniform
from edgewise.graphical.moments import COLLINEAR, WEIGHT, Moments, cholesky, choose, dot, factorise, gather, rank
from edgewise.graphical.tails import log_beta_head, log_chi_square_tail, log_normal_tails

ENOUGH_EXCEEDANCES = 20  # a permutation test stops here, as Besag and Clifford (1991) allow


def correlation(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> float:
    """Student's t test of the partial correlation r. With indicator columns it is Rao's F for Wilks' lambda."""
    unexplained, x_rank, y_rank, residual = _relate(moments, x, y, given, size)
    if unexplained > 1:
        return _refuse(moments, unexplained)
    degrees = x_rank * y_rank
    root = math.sqrt((degrees**2 - 4) / (x_rank**2 + y_rank**2 - 5)) if min(x_rank, y_rank) > 1 else 1.0
    denominator = (residual - (x_rank + y_rank + 1) / 2) * root - degrees / 2 + 1
    moments.outcome[1] = denominator
    return log_beta_head(unexplained ** (1 / root) if root > 1 else unexplained, denominator / 2, degrees / 2)


def fisher_z(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> float:
    unexplained, _, _, residual = _relate(moments, x, y, given, size)
    if unexplained > 1 or residual < 3:
        return _refuse(moments, UNTESTABLE if unexplained <= 1 else unexplained)
    moments.outcome[0] = math.atanh(max(-1.0, min(moments.outcome[0], 1.0)) * (1 - 1e-15)) * math.sqrt(residual - 2)
    moments.outcome[1] = residual - 2
    return log_normal_tails(moments.outcome[0])


def mutual_information(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> float:
    unexplained, x_rank, y_rank, _ = _relate(moments, x, y, given, size)
    if unexplained > 1:
        return _refuse(moments, unexplained)
    moments.outcome[0], moments.outcome[1] = -moments.outcome[2] * math.log(unexplained), x_rank * y_rank
    return log_chi_square_tail(moments.outcome[0], moments.outcome[1])


def shrunk_mutual_information(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> float:
    """G with the covariances, in the data's own units, shrunk toward zero by Schäfer and Strimmer's intensity."""
    unexplained = _relate(moments, x, y, given, size)[0]
    if unexplained > 1:
        return _refuse(moments, unexplained)
    columns = _choose_all(moments, x, y, given, size)[2]
    rows, data, matrix = gather(moments, columns), moments.gathered, moments.spare
    variance = squares = 0.0
    for i in range(columns):
        for j in range(i + 1):
            matrix[i, j] = dot(data[i], 0.0, data[j], 0.0, rows)
            weights = moments.summary[moments.chosen[i], WEIGHT] * moments.summary[moments.chosen[j], WEIGHT]
            if i > j and weights > 0:
                centre = matrix[i, j] / (rows if size else rows - 1)  # bnlearn's convention for a marginal test
                for row in range(rows):
                    variance += ((data[i, row] * data[j, row] - centre) / weights) ** 2
                squares += (matrix[i, j] / weights) ** 2
    intensity = min(1.0, variance * rows / (rows - 1) / squares) if squares > 0 else 1.0
    for i in range(columns):
        for j in range(i):
            matrix[i, j] *= 1 - intensity
    cholesky(matrix, 0, columns, 0.0)
    last = columns - 1
    moments.outcome[0] = rows * math.log1p((matrix[last, last - 1] / matrix[last, last]) ** 2)
    moments.outcome[1] = 1.0
    # Shrinkage also weakens the adjustment for `given`, which alone can make x and y look dependent.
    return log_chi_square_tail(min(moments.outcome[0], -rows * math.log(unexplained)), 1.0)


def permuted_correlation(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> float:
    """Freedman and Lane's test: permute the residuals of one variable, and take the partial correlation again."""
    x, y = min(x, y), max(x, y)
    unexplained, _, _, residual = _relate(moments, x, y, given, size)
    if unexplained > 1:
        return _refuse(moments, unexplained)
    columns = _choose_all(moments, x, y, given, size)[2]
    rows, data, factor = gather(moments, columns), moments.gathered, moments.factor
    for i in range(columns):  # an orthonormal basis of the given columns, then the residuals of y and x
        for j in range(min(i, columns - 2)):
            for row in range(rows):
                data[i, row] -= factor[i, j] * data[j, row]
        length = math.sqrt(dot(data[i], 0.0, data[i], 0.0, rows))
        for row in range(rows):
            data[i, row] = data[i, row] / length if factor[i, i] > 0 or i == columns - 1 else 0.0
    fixed, shuffled = data[columns - 2], data[columns - 1]
    moments.state[1] = moments.state[0] + np.uint64(x * moments.spans.shape[0] + y)
    moments.outcome[1] = residual - 1
    as_large = 0
    for permutation in range(1, moments.permutations + 1):
        for row in range(rows - 1, 0, -1):
            other = int(uniform(moments.state[1:]) * (row + 1))
            shuffled[row], shuffled[other] = shuffled[other], shuffled[row]
        left = 1.0
        for j in range(columns - 2):
            left -= dot(shuffled, 0.0, data[j], 0.0, rows) ** 2
        as_large += dot(shuffled, 0.0, fixed, 0.0, rows) ** 2 >= (1 - unexplained) * left - 1e-12
        if as_large == ENOUGH_EXCEEDANCES:
            return math.log(as_large / permutation)
    return math.log((as_large + 1) / (moments.permutations + 1))


@kernel
def _refuse(moments: Moments, verdict: float) -> float:
    moments.outcome[0] = moments.outcome[1] = 0.0 if verdict == UNINFORMATIVE else math.nan
    return verdict


@kernel
def _choose_all(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> tuple[int, int, int]:
    """Choose the test's columns, and return where y's start, where x's start and where they end."""
    y_start = 0
    for i in range(size):
        y_start = choose(moments, given[i], y_start)
    x_start = choose(moments, y, y_start)
    return y_start, x_start, choose(moments, x, x_start)


@kernel
def _relate(moments: Moments, x: int, y: int, given: np.ndarray, size: int) -> tuple[float, int, int, int]:
    """Wilks' lambda (1 - r² for two columns), the ranks of x and y, and the degrees of freedom left by `given`.

    Leaves r in `outcome`. Where there is no test, lambda is UNINFORMATIVE or UNTESTABLE.
    """
    y_start, x_start, stop = _choose_all(moments, x, y, given, size)
    moments.outcome[2] = 0
    if stop > moments.chosen.size:
        return UNTESTABLE, 0, 0, 0
    factor, spare = moments.factor, moments.spare
    rows = moments.outcome[2] = factorise(moments, stop)
    residual = rows - 1 - rank(factor, 0, y_start)
    if residual < stop - y_start:
        return UNTESTABLE, 0, 0, 0
    width = stop - x_start
    for i in range(width):  # x's sums of products given `given` alone
        for j in range(i + 1):
            total = 0.0
            for k in range(y_start, x_start + j + 1):
                total += factor[x_start + i, k] * factor[x_start + j, k]
            spare[i, j] = total
    cholesky(spare, 0, width, COLLINEAR * rows)
    x_rank, y_rank = rank(spare, 0, width), rank(factor, y_start, x_start)
    if x_rank == 0 or y_rank == 0:
        return UNINFORMATIVE, 0, 0, 0
    unexplained = 1.0
    for i in range(width):
        if spare[i, i] > 0:
            unexplained *= max((factor[x_start + i, x_start + i] / spare[i, i]) ** 2, COLLINEAR)
    unexplained = min(unexplained, 1.0)
    moments.outcome[0] = factor[x_start, y_start] / spare[0, 0] if stop - y_start == 2 else math.sqrt(1 - unexplained)
    return unexplained, x_rank, y_rank, residual

"""Tests of conditional independence for discrete and ordered variables.

Each takes `(counts, x, y, given, size)`, leaves its statistic, degrees of freedom and rows in `counts.outcome`, and
returns the logarithm of its p-value, UNINFORMATIVE or UNTESTABLE.
"""

import math

import numpy as np

from edgewise.graphical.compiled import UNINFORMATIVE, UNTESTABLE, inline_kernel, kernel, uniform
from edgewise.graphical.counts import MAX_GIVEN, Counts, level_count, stratify, tabulate
from edgewise.graphical.tails import log_chi_square_tail, log_normal_tails

ROWS_PER_DEGREE = 5  # fewer, for each degree of freedom of the occupied strata, and a chi-square test has no power
MIN_ROWS = 4  # beyond one for each stratum, for the tests that condition on the margins
TOLERATED_BIAS = 0.2  # of a chi-square statistic's null mean, in standard deviations


def mutual_information(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _chi_square(counts, x, y, given, size, False, False)


def adjusted_mutual_information(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _chi_square(counts, x, y, given, size, False, True)


def permuted_mutual_information(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _permuted(counts, x, y, given, size, False)


def pearson(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _chi_square(counts, x, y, given, size, True, False)


def adjusted_pearson(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _chi_square(counts, x, y, given, size, True, True)


def permuted_pearson(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _permuted(counts, x, y, given, size, True)


def shrunk_mutual_information(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _shrunk(counts, x, y, given, size, False)


def shrunk_pearson(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    return _shrunk(counts, x, y, given, size, True)


@kernel
def _shrunk(counts: Counts, x: int, y: int, given: np.ndarray, size: int, is_pearson: bool) -> float:
    """The statistic of cell probabilities shrunk toward the uniform table, by Hausser and Strimmer's intensity."""
    verdict = _chi_square(counts, x, y, given, size, is_pearson, False)
    if size > MAX_GIVEN or counts.outcome[1] == 0:
        return verdict
    table, height, width = counts.table, level_count(counts, x), level_count(counts, y)
    cells = stratify(counts, given, size) * height * width
    rows, squares = counts.outcome[2], 0.0
    for stratum in range(counts.strata[size], counts.strata[size + 1]):
        tabulate(counts, stratum, x, y)
        for i in range(height):
            for j in range(width):
                squares += (table[i, j] / rows) ** 2
    intensity = min(1.0, (1 - squares) / max((rows - 1) * (squares - 1 / cells), 1e-300))
    floor, weight = intensity / cells, (1 - intensity) / rows
    information = 0.0
    for stratum in range(counts.strata[size], counts.strata[size + 1]):
        total = floor * height * width + weight * tabulate(counts, stratum, x, y)
        for i in range(height):
            for j in range(width):
                cell = floor + weight * table[i, j]
                margins = (floor * width + weight * table[i, width]) * (floor * height + weight * table[height, j])
                if cell > 0:
                    ratio = cell * total / margins
                    information += cell * (ratio - 1 if is_pearson else 2 * math.log(ratio))
    counts.outcome[0] = max(0.0, rows * information)
    return max(verdict, log_chi_square_tail(counts.outcome[0], counts.outcome[1]))  # shrinkage may not add evidence


def jonckheere_terpstra(counts: Counts, x: int, y: int, given: np.ndarray, size: int) -> float:
    """The two-sided test for trend: centred statistics and variances with ties, each summed over the strata."""
    if size > MAX_GIVEN:
        return _record(counts, math.nan, math.nan, 0, UNTESTABLE)
    stratify(counts, given, size)
    table, height, width = counts.table, level_count(counts, x), level_count(counts, y)
    centred, variance, rows, occupied = 0.0, 0.0, 0, 0
    for stratum in range(counts.strata[size], counts.strata[size + 1]):
        n = float(tabulate(counts, stratum, x, y))
        rows += int(n)
        occupied += n > 0
        x_pairs = x_triples = y_pairs = y_triples = 0.0
        for j in range(width):
            b = float(table[height, j])
            y_pairs += b * (b - 1)
            y_triples += b * (b - 1) * (b - 2)
            table[height, j] = 0  # from here on, the rows with a lower x
        lower = 0
        for i in range(height):
            a = float(table[i, width])
            x_pairs += a * (a - 1)
            x_triples += a * (a - 1) * (a - 2)
            below = 0
            for j in range(width):
                centred += table[i, j] * (below + (table[height, j] - lower) / 2)
                below += table[height, j]
                table[height, j] += table[i, j]
            lower += table[i, width]
        # Lehmann's variance, factorised so that a constant x or y gives exactly zero.
        pairs, triples = n * (n - 1), n * (n - 1) * (n - 2)
        variance += (pairs - x_pairs) * (pairs - y_pairs) / (8 * pairs) if n > 1 else 0.0
        variance += (triples - x_triples) * (triples - y_triples) / (36 * triples) if n > 2 else 0.0
    z = centred / math.sqrt(variance) if variance > 0 else 0.0
    if rows - occupied < MIN_ROWS:
        return _record(counts, z, math.nan, rows, UNTESTABLE)
    if variance <= 0:
        return _record(counts, 0.0, 0.0, rows, UNINFORMATIVE)
    return _record(counts, z, math.nan, rows, log_normal_tails(z))


@inline_kernel
def _record(counts: Counts, statistic: float, degrees: float, rows: int, verdict: float) -> float:
    counts.outcome[0], counts.outcome[1], counts.outcome[2] = statistic, degrees, rows
    return verdict


@inline_kernel
def _statistic(counts: Counts, height: int, width: int, rows: int, is_pearson: bool) -> tuple[float, int]:
    """X² or G of the stratum in `counts.table`, and the degrees of freedom of its occupied rows and columns."""
    table, x_log_x = counts.table, counts.x_log_x
    occupied_x = occupied_y = 0
    total = 0.0 if is_pearson else x_log_x[rows]
    for j in range(width):
        occupied_y += table[height, j] > 0
        total -= 0.0 if is_pearson else x_log_x[table[height, j]]
    for i in range(height):
        occupied_x += table[i, width] > 0
        total -= 0.0 if is_pearson else x_log_x[table[i, width]]
        for j in range(width):
            if not is_pearson:
                total += x_log_x[table[i, j]]
            elif table[i, j] > 0:
                total += table[i, j] ** 2 / (table[i, width] * table[height, j])
    if occupied_x < 2 or occupied_y < 2:
        return 0.0, 0
    return max(0.0, rows * (total - 1) if is_pearson else 2 * total), (occupied_x - 1) * (occupied_y - 1)


@kernel
def _chi_square(
    counts: Counts, x: int, y: int, given: np.ndarray, size: int, is_pearson: bool, adjusted: bool
) -> float:
    if size > MAX_GIVEN:
        return _record(counts, math.nan, math.nan, 0, UNTESTABLE)
    height, width = level_count(counts, x), level_count(counts, y)
    each = (height - 1) * (width - 1)
    classical = stratify(counts, given, size) * each
    strata = counts.strata[size + 1] - counts.strata[size]
    if size and counts.level < 0 and ROWS_PER_DEGREE * strata * each >= counts.x_log_x.size:
        return _record(counts, math.nan, math.nan, 0, UNTESTABLE)  # a search can do without the statistic
    statistic, degrees, rows, occupied = 0.0, 0, 0, 0
    for stratum in range(counts.strata[size], counts.strata[size + 1]):
        n = tabulate(counts, stratum, x, y)
        part, part_degrees = _statistic(counts, height, width, n, is_pearson)
        statistic += part
        degrees += part_degrees
        rows += n
        occupied += n > 0
    if degrees == 0:
        return _record(counts, 0.0, 0.0, rows, UNTESTABLE if rows - occupied < MIN_ROWS else UNINFORMATIVE)
    reported = float(degrees) if adjusted else classical
    if rows < ROWS_PER_DEGREE * (occupied * each if adjusted else classical):
        return _record(counts, statistic, reported, rows, UNTESTABLE)

    # Small cells raise the null mean by a little each, which many strata add up to a false rejection.
    verdict = log_chi_square_tail(statistic, reported)
    if verdict <= counts.level and degrees > 2 and statistic < 4 * degrees + 30:
        mean = 0.0
        for stratum in range(counts.strata[size], counts.strata[size + 1]):
            mean += _null_mean(counts, height, width, tabulate(counts, stratum, x, y), is_pearson)
        if mean - reported > TOLERATED_BIAS * math.sqrt(2 * reported):
            verdict = log_chi_square_tail(statistic, mean)
    return _record(counts, statistic, reported, rows, verdict)


@kernel
def _null_mean(counts: Counts, height: int, width: int, rows: int, is_pearson: bool) -> float:
    """The mean of one stratum's statistic over all tables with its margins."""
    table = counts.table
    degrees = _statistic(counts, height, width, rows, is_pearson)[1]
    if degrees == 0 or is_pearson:
        return degrees * rows / (rows - 1) if degrees else 0.0
    mean = 0.0
    for i in range(height):
        for j in range(width):
            a, b = table[i, width], table[height, j]
            expected = a * b / rows
            if expected > 10:  # E[N log(N / E N)], expanded in the moments of N
                u, v = a / rows, b / rows
                variance = expected * (1 - u) * (1 - v) * rows / (rows - 1)
                third = variance * (1 - 2 * u) * (1 - 2 * v)
                mean += variance / expected + (variance**2 / (2 * expected) - third / 3) / expected**2
            elif expected > 0:
                chance, total, weighted = 1.0, 0.0, 0.0
                for cell in range(max(0, a + b - rows), min(a, b) + 1):
                    total += chance
                    weighted += chance * counts.x_log_x[cell]
                    chance *= _step_up(cell, a, b, rows)
                    if chance < 1e-6 * total:
                        break
                mean += 2 * (weighted / total - expected * math.log(expected))
    return mean


@kernel
def _step_up(cell: int, a: int, b: int, rows: int) -> float:
    """P(cell + 1) / P(cell) for a hypergeometric cell with margins a and b."""
    return (a - cell) * (b - cell) / ((cell + 1) * (rows - a - b + cell + 1))


@kernel
def _hypergeometric(a: int, b: int, rows: int, state: np.ndarray) -> int:
    """A cell with margins a and b, by inversion outward from the mode."""
    least, most = max(0, a + b - rows), min(a, b)
    if least == most:
        return least
    low = high = (a + 1) * (b + 1) // (rows + 2)
    log_margins = math.lgamma(a + 1) + math.lgamma(rows - a + 1) + math.lgamma(b + 1) + math.lgamma(rows - b + 1)
    log_cells = math.lgamma(low + 1) + math.lgamma(a - low + 1) + math.lgamma(b - low + 1)
    up = down = math.exp(log_margins - log_cells - math.lgamma(rows - a - b + low + 1) - math.lgamma(rows + 1))
    left, cell = uniform(state) - up, low
    while left > 0 and (low > least or high < most):
        if high < most and (up >= down or low == least):
            up *= _step_up(high, a, b, rows)
            cell = high = high + 1
            left -= up
        else:
            cell = low = low - 1
            down /= _step_up(low, a, b, rows)
            left -= down
    return cell


@kernel
def _permuted(counts: Counts, x: int, y: int, given: np.ndarray, size: int, is_pearson: bool) -> float:
    """Compare the statistic with those of random tables that keep every stratum's margins."""
    if size > MAX_GIVEN:
        return _record(counts, math.nan, math.nan, 0, UNTESTABLE)
    x, y = min(x, y), max(x, y)
    stratify(counts, given, size)
    table, height, width, null = counts.table, level_count(counts, x), level_count(counts, y), counts.null
    counts.state[1] = counts.state[0] + np.uint64(x * counts.first.size + y)
    state = counts.state[1:]
    for permutation in range(null.size):
        null[permutation] = 0.0
    statistic, degrees, rows, occupied = 0.0, 0, 0, 0
    for stratum in range(counts.strata[size], counts.strata[size + 1]):
        n = tabulate(counts, stratum, x, y)
        part, part_degrees = _statistic(counts, height, width, n, is_pearson)
        statistic += part
        degrees += part_degrees
        rows += n
        occupied += n > 0
        for permutation in range(null.size if part_degrees else 0):
            for j in range(width):
                table[height + 1, j] = table[height, j]  # what each column has left
            left = n
            for i in range(height):
                wanted, pool = table[i, width], left
                for j in range(width):
                    table[i, j] = _hypergeometric(wanted, table[height + 1, j], pool, state)
                    wanted -= table[i, j]
                    pool -= table[height + 1, j]
                    table[height + 1, j] -= table[i, j]
                left -= table[i, width]
            null[permutation] += _statistic(counts, height, width, n, is_pearson)[0]
    if rows - occupied < MIN_ROWS:
        return _record(counts, statistic, float(degrees), rows, UNTESTABLE)
    if degrees == 0:
        return _record(counts, 0.0, 0.0, rows, UNINFORMATIVE)
    as_large = 1
    for permutation in range(null.size):
        as_large += null[permutation] >= statistic * (1 - 1e-9) - 1e-9
    return _record(counts, statistic, float(degrees), rows, math.log(as_large / (null.size + 1)))

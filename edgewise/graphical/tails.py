"""Logarithms of tail probabilities, which still rank associations where the p-values themselves round to zero."""

import math

from edgewise.graphical.compiled import kernel

PRECISION = 1e-12


@kernel
def log_normal_tails(z: float) -> float:
    """log P(|Z| > |z|) for a standard normal Z."""
    x = abs(z) / math.sqrt(2.0)
    if x < 25:
        return math.log(math.erfc(x))
    return -x * x + math.log((1 - 0.5 / (x * x)) / (x * math.sqrt(math.pi)))


@kernel
def log_chi_square_tail(statistic: float, degrees: float) -> float:
    """log P(X > statistic) for a chi-square X: by a series below the mean and a continued fraction above it."""
    if statistic <= 0:
        return 0.0
    if degrees == 1:
        return log_normal_tails(math.sqrt(statistic))
    a, x = degrees / 2, statistic / 2
    front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        while term > total * PRECISION:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(front))
    b = x + 1 - a
    c, d = math.inf, 1 / b
    fraction = d
    for step in range(1, 100_000):
        numerator = step * (a - step)
        b += 2
        c, d = b + numerator / c, 1 / (b + numerator * d)
        fraction *= c * d
        if abs(c * d - 1) < PRECISION:
            break
    return front + math.log(fraction)


@kernel
def log_beta_head(x: float, a: float, b: float) -> float:
    """log P(B < x) for B ~ Beta(a, b). With x = 1 - r², a = df / 2 and b = 1 / 2, this is the two-sided t test."""
    if x >= 1:
        return 0.0
    if b == 0.5 and a >= 100:  # Hill's (1970) normalising transformation of Student's t
        y = -(2 * a - 0.5) * math.log(x)
        scale = 48 * (2 * a - 0.5) ** 2
        correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + scale)
        return log_normal_tails(((correction + y + 3) / scale + 1) * math.sqrt(y))
    front = a * math.log(x) + b * math.log1p(-x) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    mirrored = x > (a + 1) / (a + b + 2)
    if mirrored:
        x, a, b = 1 - x, b, a
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction = d
    for step in range(2, 100_000):
        half = step // 2
        top = half * (b - half) if step % 2 == 0 else -(a + half) * (a + b + half)
        numerator = top * x / ((a + step - 1) * (a + step))
        c, d = 1 + numerator / c, 1 / (1 + numerator * d)
        fraction *= c * d
        if step % 2 == 1 and abs(c * d - 1) < PRECISION:
            break
    head = front + math.log(fraction / a)
    return math.log1p(-math.exp(head)) if mirrored else head

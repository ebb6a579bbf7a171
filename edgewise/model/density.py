"""The posterior density of the shared parameters, in coordinates where it is close to normal."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr, ndtri

from edgewise.model.likelihood import Evaluation, Table, evaluate
from edgewise.model.part import Values
from edgewise.model.predictors import RATES, Predictors

_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


class Prior(NamedTuple):
    """Beta(a, b), stretched from `lower` to `upper`; or, without bounds, normal with mean a and deviation b."""

    a: np.ndarray | float
    b: np.ndarray | float
    lower: np.ndarray | float = -np.inf
    upper: np.ndarray | float = np.inf

    @property
    def mean(self) -> np.ndarray:
        if np.isinf(self.upper).all():
            return np.asarray(self.a, float)
        return np.asarray(self.lower + (self.upper - self.lower) * self.a / (self.a + self.b))


class Density:
    """The log posterior of the variables that have `priors`, with the kinds summed out. The others keep their `values`.

    A bounded variable's coordinate is the probit of its place between the bounds. The data fix how much an experiment
    reports far better than how much of that is true, so its two rates become the log of the former and the probit of
    the latter, where `seen` is its exposure summed over all pairs and over the edges.
    """

    def __init__(
        self, table: Table, predictors: Predictors, priors: Mapping[str, Prior], values: Values, seen: np.ndarray
    ) -> None:
        self.table, self.predictors, self.vector = table, predictors, predictors.pack(values).astype(float)
        self.paired = seen.shape[1] if priors.keys() >= set(RATES) else 0
        self._scale = seen[:, : self.paired]
        names = [name for name in predictors.shapes if name in priors]
        self.free = np.concatenate(
            [np.arange(predictors.size)[predictors.places[name]] for name in names] or [np.empty(0, int)]
        )
        self.set_priors(priors)

    def set_priors(self, priors: Mapping[str, Prior]) -> None:
        blank = dict.fromkeys(self.predictors.shapes, Prior(0, 1))
        columns = zip(*(blank | dict(priors)).values(), strict=True)
        a, b, lower, upper = (
            self.predictors.pack(dict(zip(blank, column, strict=True)))[self.free] for column in columns
        )
        rates = 2 * self.paired
        self._bounded = rates + np.flatnonzero(np.isfinite(upper[rates:]))
        self._normal = rates + np.flatnonzero(np.isinf(upper[rates:]))
        self._beta = a[self._bounded], b[self._bounded], lower[self._bounded], (upper - lower)[self._bounded]
        self._gaussian = a[self._normal], b[self._normal]
        # With exp(-intensity) as the chance of no event, the powers of that chance and of its complement.
        a, b = a[:rates].reshape(2, -1), b[:rates].reshape(2, -1)
        self._powers = np.array([b[0], a[1]]), np.array([a[0], b[1]]) - 1

    def coordinates(self, values: Values) -> np.ndarray:
        """The position of these values."""
        position = self.predictors.pack(values)[self.free].astype(float)
        _, _, lower, width = self._beta
        position[self._bounded] = ndtri(((position[self._bounded] - lower) / width).clip(1e-300, 1 - 1e-15))
        alpha, beta = position[: 2 * self.paired].reshape(2, -1)
        false, true = np.array([-np.log1p(-alpha), -np.log(beta)]).clip(1e-300, 600) * self._scale
        probit = np.where(true < false, ndtri(true / (true + false)), -ndtri(false / (true + false)))
        position[: 2 * self.paired] = np.r_[np.log(true + false), probit]
        return position

    def values(self, position: np.ndarray) -> dict[str, np.ndarray]:
        """All variables at a position."""
        return self.predictors.unpack(self._prior(position)[0])

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray, Evaluation]:
        """The log density, its gradient, and the likelihood's evaluation."""
        with np.errstate(all="ignore"):  # far from the mode, a rate may round to 0 or 1: the density is then NaN
            vector, log_prior, gradient, slope, turn = self._prior(position)
            result = evaluate(self.table, self.predictors.parameters(vector))
            gradient += slope * self.predictors.pull_back(vector, result.gradient)[self.free]
            rates = gradient[: 2 * self.paired].reshape(2, -1)
            rates[:] = rates.sum(axis=0), (turn * (rates - 1)).sum(axis=0) - position[self.paired : 2 * self.paired]
        return log_prior + result.log_likelihood, gradient, result

    def _prior(self, position: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray]:
        """The variables, the log prior and its gradient, and the variables' slopes.

        For the rates, both are with respect to the log intensities, whose slopes in the probit come last.
        """
        value, gradient, slope = position.copy(), np.empty(len(position)), np.ones(len(position))
        mean, deviation = self._gaussian
        score = (position[self._normal] - mean) / deviation
        gradient[self._normal] = -score / deviation

        (a, b, lower, width), probit = self._beta, position[self._bounded]
        below, above, height = log_ndtr(probit), log_ndtr(-probit), -(probit**2) / 2 - _LOG_ROOT_TWO_PI
        value[self._bounded], slope[self._bounded] = lower + width * ndtr(probit), width * np.exp(height)
        gradient[self._bounded] = (a - 1) * np.exp(height - below) - (b - 1) * np.exp(height - above) - probit
        total = (a - 1) @ below + (b - 1) @ above + height.sum() - score @ score / 2

        rates = slice(2 * self.paired)
        (log_total, probit), (silent, heard) = position[rates].reshape(2, -1), self._powers
        log_share, height = log_ndtr([-probit, probit]), -(probit**2) / 2 - _LOG_ROOT_TWO_PI
        intensity = np.exp(log_total + log_share) / self._scale
        none, some = np.exp(-intensity), -np.expm1(-intensity)
        value[rates], slope[rates] = np.concatenate([some[0], none[1]]), (intensity * none * [[1], [-1]]).ravel()
        gradient[rates] = (1 + intensity * (heard * none / some - silent)).ravel()
        total += (heard * np.log(some) - silent * intensity).sum() + (2 * log_total + height).sum()

        vector = self.vector.copy()
        vector[self.free] = value
        return vector, total, gradient, slope, np.exp(height - log_share) * [[-1], [1]]

    def mode(self, start: np.ndarray, tolerance: float = 0.05) -> np.ndarray:
        """Climb from `start` until no coordinate is further from its best than about `tolerance` deviations."""
        if not len(start):
            return start
        scale = 1 / np.sqrt(self.curvature(start).clip(1))

        def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
            height, gradient, _ = self(start + scale * step)
            if not np.isfinite(height + gradient.sum()):
                return 1e300, np.zeros(len(step))
            return -height, -scale * gradient

        options = {"maxiter": 200, "maxcor": 20, "ftol": 1e-13, "gtol": tolerance}
        bounds = np.column_stack([-3 / scale, 3 / scale])
        return (
            start
            + scale * minimize(objective, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        )

    def curvature(self, position: np.ndarray) -> np.ndarray:
        """Roughly, the diagonal of the negative Hessian. A long vector's elements barely interact, and move at once."""
        gradient, curvature = self(position)[1], np.empty(len(position))
        vectors = [
            np.flatnonzero((self.free >= at.start) & (self.free < at.stop)) for at in self.predictors.places.values()
        ]
        for block in (own for whole in vectors for own in (whole[:, None] if len(whole) < 4 else [whole])):
            moved = position.copy()
            moved[block] += 1e-4
            curvature[block] = (gradient - self(moved)[1])[block] / 1e-4
        return np.abs(np.nan_to_num(curvature))

"""One chain of the marker sampler.

Every prior is a case of g_i = 0 with probability 1 - rate, and otherwise N(0, slab * mixing_i), where the mixing
variables average 1. Plain Gibbs draws move the variances and the rate slowly, since thousands of effects pin them
down. Three exact moves free them:

- `_rescale` stretches the effects and their variance together (interweaving, Yu and Meng 2011).
- `_jump` proposes a new rate along with a whole sweep of new effects.
- `_draw_outer` sums out the relatives' share of the errors, and ridge effects too where the design allows.
"""

import math

import numpy as np
from scipy.linalg import lapack

from edgewise.genomics import kernels
from edgewise.genomics.model import SLAB_DEGREES, Design

type Values = dict[str, np.ndarray]

_SHARE_OF_JUMPS = 0.8
_ACCEPTANCE = 0.65
_LONGEST_STRIDE = 1.5
_SWAP_REACH = 12
_LEAST_RATE = 1e-30


class MarkerChain:
    """The state of a chain, and its moves.

    `family` is that of an effect that is not zero: "normal", "laplace" or "student". `trait` is in the design's basis.
    `priors` holds the two parameters of each variable's prior, and `values` a point of the model.
    """

    def __init__(
        self, rng: np.random.Generator, design: Design, family: str, trait: np.ndarray, priors: Values, values: Values
    ) -> None:
        self.rng, self.design, self.family, self.trait, self.priors = rng, design, family, trait, priors
        markers = design.markers
        self._genotypes, self._total_variance = (
            (markers.codes, markers.centers, markers.squares),
            markers.total_variance,
        )
        self._gram = design.fixed.T @ design.fixed
        self.spiked = "inclusion_rate" in values
        self.coefficients = values["coefficients"]
        self.noise, self.variance = float(values["residual_variance"]), float(values["marker_variance"])
        self.correlated = float(values.get(design.correlated_variance, 0))
        self.rate = float(values.get("inclusion_rate", 1))
        self.effects = values["included"] * values["slab"] if self.spiked else np.array(values.get("effects", []))
        self.mixing = np.ones(len(self.effects))
        self.stride, self.tuning = 0.5, False

    def disperse(self) -> None:
        """Start from a random share of the trait's variance, so that chains begin far apart."""
        fixed = self.design.fixed
        self.coefficients = np.linalg.lstsq(fixed, self.trait)[0]
        spread, share = np.square(self.trait - fixed @ self.coefficients).mean(), self.rng.uniform(0.1, 0.9)
        self.noise, self.variance = (1 - share) * spread, share * spread
        if self.design.eigenvalues is not None:
            self.correlated = self.variance if self.design.summed_out else self.rng.uniform(0.1, 0.9) * spread
        if self.spiked:
            self.rate = 0.9 * 50 ** -self.rng.random()
        included = self.rng.random(len(self.effects)) < self.rate
        self.effects = included * self.rng.normal(0, math.sqrt(self._slab(self.rate)), len(included))

    def advance(self, rounds: int) -> tuple[Values, float]:
        """Move on, and return the new point and its heritability: the genetic share of the individuals' variance."""
        if self.design.summed_out:
            genetic = self._draw_outer(np.zeros(len(self.trait)))
            self.variance = self.correlated
        else:
            # Summing afresh for each draw keeps rounding errors from building up.
            marked = self.design.rotate(kernels.genetic_values(*self._genotypes[:2], self.effects)).astype(float)
            genetic = self._draw_relatives(marked)
            for _ in range(rounds):
                errors = self.design.restore(self._unexplained() - genetic).astype(np.float32)
                marked = marked + self.design.rotate(errors - self._draw_effects(errors.copy()))
                marked = self._rescale(marked)
                genetic = self._draw_outer(marked)
        ones = self.design.fixed[:, 0]
        spread = (genetic @ genetic - (genetic @ ones) ** 2 / len(ones)) / (len(ones) - 1)
        return self._point(), spread / (spread + self.noise)

    def _point(self) -> Values:
        values = {
            "coefficients": self.coefficients,
            "residual_variance": np.array(self.noise),
            "marker_variance": np.array(self.variance),
        }
        if self.design.eigenvalues is not None:
            values[self.design.correlated_variance] = np.array(self.correlated)
        if self.spiked:
            included = self.effects != 0
            unused = np.sqrt(self._slab(self.rate) * self.mixing) * self.rng.standard_normal(len(included))
            values |= {"inclusion_rate": np.array(self.rate), "included": included.astype(np.int64)}
            values["slab"] = np.where(included, self.effects, unused)
        elif not self.design.summed_out:
            values["effects"] = self.effects.copy()
        return values

    def _slab(self, rate: float) -> float:
        return self.variance / (rate * self._total_variance)

    def _unexplained(self) -> np.ndarray:
        return self.trait - self.design.fixed @ self.coefficients

    def _weights(self) -> np.ndarray | float:
        """The precisions of the errors in the basis."""
        eigenvalues = self.design.eigenvalues
        return 1 / (self.noise if eigenvalues is None else self.noise + self.correlated * eigenvalues)

    def _log_variance_prior(self, variance: float) -> float:
        """The prior density of the logarithm of `marker_variance`."""
        shape, scale = self.priors["marker_variance"]
        return -shape * math.log(variance) - scale / variance

    def _accepts(self, log_ratio: float) -> bool:
        return log_ratio > -self.rng.standard_exponential()

    def _draw_effects(self, errors: np.ndarray) -> np.ndarray:
        """Update the effects and their prior, and return the new `errors`."""
        self._draw_mixing()
        if self.spiked and self.rng.random() < _SHARE_OF_JUMPS:
            errors = self._jump(errors)
        else:
            prior = self.rate, self._slab(self.rate)
            kernels.sweep(self.rng, *self._genotypes, self.mixing, self.noise, prior, prior, self.effects, errors)
        if self.spiked or self.family != "normal":
            distance = 1 + int(_SWAP_REACH * self.rng.random())
            kernels.swap(self.rng, *self._genotypes, self.mixing, self.noise, distance, self.effects, errors)
        count = np.count_nonzero(self.effects)
        shape, scale = self.priors["marker_variance"]
        scale += self.rate * self._total_variance * (self.effects @ (self.effects / self.mixing)) / 2
        self.variance = scale / self.rng.standard_gamma(shape + count / 2)
        if self.spiked:  # conjugate with the slab held, but for the prior of the variance that the two imply
            rate = self.rng.beta(*(self.priors["inclusion_rate"] + [count, len(self.effects) - count]))
            variance = self.variance * rate / self.rate
            if 0 < rate < 1 and self._accepts(
                self._log_variance_prior(variance) - self._log_variance_prior(self.variance)
            ):
                self.rate, self.variance = rate, variance
        return errors

    def _draw_mixing(self) -> None:
        if self.family == "laplace":  # Park and Casella (2008)
            self.mixing = 1 / self.rng.wald(math.sqrt(2 * self._slab(1)) / np.abs(self.effects), 2)
        elif self.family == "student":
            scale = (SLAB_DEGREES - 2 + self.effects**2 / self._slab(self.rate)) / 2
            self.mixing = scale / self.rng.standard_gamma((SLAB_DEGREES + (self.effects != 0)) / 2)

    def _jump(self, errors: np.ndarray) -> np.ndarray:
        """Trade many small effects for fewer and larger ones, or back, with `marker_variance` held.

        The logarithm of the rate keeps its heading until a proposal fails (Gustafson 1998), and bounces off 0.
        """
        log_rate = math.log(self.rate) + self.stride * self.rng.uniform(0.5, 1.5)
        rate = math.exp(-abs(log_rate))
        effects, moved, accepted = self.effects.copy(), errors.copy(), False
        if _LEAST_RATE < rate < 1:
            old, new = (self.rate, self._slab(self.rate)), (rate, self._slab(rate))
            log_ratio = kernels.sweep(self.rng, *self._genotypes, self.mixing, self.noise, old, new, effects, moved)
            ones, zeros = self.priors["inclusion_rate"]
            log_ratio += ones * math.log(rate / self.rate) + (zeros - 1) * math.log((1 - rate) / (1 - self.rate))
            accepted = self._accepts(log_ratio)
        if not accepted or log_rate > 0:
            self.stride = -self.stride
        if self.tuning:
            size = abs(self.stride) * math.exp(0.05 * (accepted - _ACCEPTANCE))
            self.stride = math.copysign(min(size, _LONGEST_STRIDE), self.stride)
        if not accepted:
            return errors
        self.rate, self.effects = rate, effects
        return moved

    def _rescale(self, marked: np.ndarray) -> np.ndarray:
        """Redraw the effects' scale with their shape held. The likelihood proposes, and the prior decides."""
        if not self.effects.any():
            return marked
        weighted = marked * self._weights()
        precision = weighted @ marked
        factor = weighted @ self._unexplained() / precision + self.rng.standard_normal() / math.sqrt(precision)
        if not factor > 0:
            return marked
        variance = self.variance * factor**2
        if not self._accepts(
            self._log_variance_prior(variance) - self._log_variance_prior(self.variance) - math.log(factor)
        ):
            return marked
        self.variance = variance
        self.effects *= factor
        return marked * factor

    def _draw_outer(self, marked: np.ndarray) -> np.ndarray:
        """Draw the errors' variances and the coefficients given X g, and return the genetic values."""
        fixed, eigenvalues, errors = self.design.fixed, self.design.eigenvalues, self._unexplained() - marked
        shape, scale = self.priors["residual_variance"]
        if eigenvalues is None:
            self.noise = (scale + errors @ errors / 2) / self.rng.standard_gamma(shape + len(errors) / 2)
            weighted, precision = fixed.T / self.noise, self._gram / self.noise
        else:
            priors = (*self.priors[self.design.correlated_variance], shape, scale)
            ratio = self.correlated / self.noise
            self.correlated, self.noise = kernels.draw_variances(self.rng, eigenvalues, errors, ratio, priors)
            weighted = fixed.T * self._weights()
            precision = weighted @ fixed
        center, width = self.priors["coefficients"]
        root = lapack.dpotrf(precision + np.diag(width**-2), lower=True)[0]
        shift = weighted @ (self.trait - marked) + center / width**2 + root @ self.rng.standard_normal(len(root))
        self.coefficients = lapack.dpotrs(root, shift, lower=True)[0]
        return self._draw_relatives(marked)

    def _draw_relatives(self, marked: np.ndarray) -> np.ndarray:
        """X g, plus a draw of the part of the errors that relatives share."""
        if self.design.eigenvalues is None:
            return marked
        share = 1 - self.noise * self._weights()
        chance = np.sqrt(np.abs(share) * self.noise) * self.rng.standard_normal(len(marked))
        return marked + share * (self._unexplained() - marked) + chance

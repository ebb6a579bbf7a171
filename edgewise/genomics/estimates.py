"""From the chains to the effects of the markers and the predictor.

What the sampler summed out, ridge effects or the relatives' share of the errors, is Gaussian given each draw. Its mean
is worked out, not sampled.
"""

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from edgewise.genomics.genotypes import PER_ALLELE
from edgewise.genomics.inference import EffectTotals
from edgewise.genomics.model import Design, observed_trait
from edgewise.genomics.predictor import Predictor
from edgewise.genomics.study import Study


def estimate(
    study: Study, model: pm.Model, posterior: xr.Dataset, totals: EffectTotals, rng: np.random.Generator
) -> tuple[pd.DataFrame, Predictor]:
    """The table of effects, and the predictor."""
    design: Design = model.marker_design
    draws = {str(name): value.to_numpy().reshape(-1, *value.shape[2:]) for name, value in posterior.items()}
    kept, effects = totals.thinned()
    mean = totals.sums.sum(axis=0) / totals.counts.sum()
    spread = np.sqrt(np.maximum(0, totals.squares.sum(axis=0) / totals.counts.sum() - mean**2))
    fixed = design.restore(design.fixed.T)
    arrays = {
        "dosage": ("marker", design.markers.centers / PER_ALLELE),
        "dosage_variance": ("marker", design.markers.squares / fixed.shape[1]),
        "coefficient": ("term", draws["coefficients"].mean(axis=0)),
        "coefficient_draws": (("sample", "term"), draws["coefficients"][kept]),
        "term_covariance": (("term", "other_term"), np.atleast_2d(np.cov(fixed))),
        "residual_variance": ((), draws["residual_variance"].mean()),
    }
    total_mean, total_draws = mean, effects
    if design.eigenvalues is not None:
        trait, variance, noise = observed_trait(model), draws[design.correlated_variance], draws["residual_variance"]
        gains = variance[kept, None] / (variance[kept, None] * design.eigenvalues + noise[kept, None])
        errors = trait - draws["coefficients"][kept] @ design.fixed.T
        if not design.summed_out:
            errors -= design.rotate(design.markers.times(effects))
        # The mean of a product is the product of the means, known from all draws, plus a small covariance.
        gain = sum(one / (one * design.eigenvalues + other) for one, other in zip(variance, noise, strict=True))
        error = trait - design.fixed @ draws["coefficients"].mean(axis=0) - design.rotate(design.markers.times(mean))
        weights = design.restore(gain / len(noise) * error + ((gains - gains.mean(axis=0)) * errors).mean(axis=0))
        if isinstance(study.kinship, pd.DataFrame):
            arrays |= {
                "relative": ("relative", study.genotypes.ids[study.complete].to_numpy(dtype=object)),
                "eigenvalue": ("direction", design.eigenvalues),
                "kinship_weight": ("relative", weights),
                "kinship_weight_draws": (("sample", "relative"), design.restore(gains * errors)),
                "kinship_variance": ((), variance[kept].mean()),
                "kinship_explained": ("direction", variance[kept] @ gains / len(kept)),
            }
        else:  # a genomic kinship effect is a small ridge effect of every marker
            total_mean = mean + design.markers.transposed_times(weights) / design.markers.total_variance
            total_draws = _ridge_draws(design, variance[kept], noise[kept], gains, errors, rng)
            if design.summed_out:
                mean, spread = total_mean, np.sqrt(np.square(total_draws - total_mean).mean(axis=0))
            else:
                total_draws += effects
    arrays |= {"effect": ("marker", total_mean), "effect_draws": (("sample", "marker"), total_draws)}
    markers = study.genotypes.markers[design.markers.varies]
    predictor = Predictor(markers, study.genotypes.coding, design.terms, xr.Dataset(arrays))

    table = pd.DataFrame({"effect": mean, "sd": spread}, markers.index)
    if "inclusion_rate" in draws:
        by_chain = pd.DataFrame(totals.included / totals.counts[:, None], columns=markers.index)
        table = table.assign(inclusion_probability=by_chain.mean(), inclusion_error=by_chain.sem())
    table["frequency"] = design.markers.centers.astype(float) / (2 * PER_ALLELE)
    table = study.genotypes.markers.join(table).fillna({"effect": 0, "inclusion_probability": 0})
    return table.assign(missing_calls=design.markers.missing_calls, monomorphic=~design.markers.varies), predictor


def _ridge_draws(
    design: Design,
    variance: np.ndarray,
    noise: np.ndarray,
    gains: np.ndarray,
    errors: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw from the prior, and move each draw by what the data say beyond it (Bhattacharya et al. 2016)."""
    markers = design.markers
    effects = rng.standard_normal((len(variance), len(markers.codes)), np.float32)
    effects *= np.sqrt(variance[:, None] / markers.total_variance)
    invented = design.rotate(markers.times(effects)) + np.sqrt(noise[:, None]) * rng.standard_normal(errors.shape)
    return effects + markers.transposed_times(design.restore(gains * (errors - invented)) / markers.total_variance)

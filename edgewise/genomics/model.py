"""The marker regression y = W b + sum of X_i g_i + e, declared in PyMC.

The errors of relatives are correlated: e ~ N(0, kinship_variance K + residual_variance I). They are independent along
the eigenvectors of K, so the trait is observed in that basis, which leaves its density unchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from edgewise.errors import InputError
from edgewise.genomics.covariates import remove
from edgewise.genomics.kinship import among, check_size, decompose
from edgewise.genomics.matrix import MarkerMatrix
from edgewise.genomics.study import Study
from edgewise.model.priors import constants
from edgewise.model.specification import Specification
from edgewise.tables import listing

PRIORS = ("ridge", "lasso", "bayesb", "bayesc")
SLAB_DEGREES = 5
"""The degrees of freedom of BayesB's Student t slab."""

_MOST_TO_DECOMPOSE = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The data of a model.

    Attributes
    ----------
    markers, terms, fixed
        X; the description of W's columns; and W in the basis.
    eigenvalues, basis
        Those of K, or None with no K.
    summed_out
        Whether ridge effects are summed out, which makes K the genomic kinship and `marker_variance` its variance.
    """

    markers: MarkerMatrix
    terms: pd.DataFrame
    fixed: np.ndarray
    eigenvalues: np.ndarray | None
    basis: np.ndarray | None
    summed_out: bool

    @property
    def correlated_variance(self) -> str:
        """The name of the variance that multiplies K."""
        return "marker_variance" if self.summed_out else "kinship_variance"

    def rotate(self, values: np.ndarray) -> np.ndarray:
        """Rows of values for each individual, in the basis."""
        return values if self.basis is None else values.astype(self.basis.dtype, copy=False) @ self.basis

    def restore(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `rotate`."""
        return values if self.basis is None else values.astype(self.basis.dtype, copy=False) @ self.basis.T


class GeneticValues(Op):
    """X g in the design's basis, or its adjoint. A plain product would turn each genotype's byte into eight."""

    __props__ = ("design", "adjoint")

    def __init__(self, design: Design, adjoint: bool = False) -> None:
        self.design, self.adjoint = design, adjoint

    def __str__(self) -> str:
        return type(self).__name__

    def make_node(self, vector: Any) -> Any:
        size = self.design.markers.codes.shape[0 if self.adjoint else 1]
        return Apply(self, [pt.as_tensor_variable(vector)], [pt.dvector(shape=(size,))])

    def perform(self, node: Any, inputs: Any, output_storage: Any) -> None:
        design, (vector,) = self.design, inputs
        if self.adjoint:
            output_storage[0][0] = design.markers.transposed_times(design.restore(vector)).astype(float)
        else:
            output_storage[0][0] = design.rotate(design.markers.times(vector)).astype(float)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [GeneticValues(self.design, not self.adjoint)(cotangents[0])]


def declare(study: Study, prior: str, hyperpriors: Mapping[str, Any] | None = None) -> pm.Model:
    """The model of a study's one trait. `model.marker_design` holds the data that it was declared from."""
    if prior not in PRIORS:
        raise InputError(f"There is no prior {prior!r}. Choose from {listing(PRIORS)}.")
    trait = study.traits[study.complete].iloc[:, 0]
    terms, fixed = study.fixed_effects()
    design = _design(study, prior, terms, fixed)
    spread = float(np.square(remove(fixed, trait.to_numpy())).sum() / (len(fixed) - len(terms)))
    given = dict(hyperpriors or {})
    coords = {"term": terms.index, "marker": study.genotypes.markers.index[design.markers.varies]}

    with pm.Model(coords=coords) as model:

        def variable(name: str, default: Any, **options: Any) -> Any:
            distribution = change_dist_size(given.pop(name), default.type.shape) if name in given else default
            return model.register_rv(distribution, name, default_transform=None, **options)

        def variance(name: str) -> Any:
            return variable(name, pm.InverseGamma.dist(1, spread / 10))

        center = np.append(trait.mean(), np.zeros(len(terms) - 1))
        width = 10 * trait.std() / np.sqrt(np.square(fixed).mean(axis=0))
        mean = pt.dot(design.fixed, variable("coefficients", pm.Normal.dist(center, width), dims="term"))
        errors = variance("residual_variance")
        per_marker = variance("marker_variance") / design.markers.total_variance
        if study.kinship is not None:
            variance("kinship_variance")
        if design.eigenvalues is not None:
            errors = errors + model[design.correlated_variance] * design.eigenvalues
        if prior in ("bayesb", "bayesc"):
            rate = variable("inclusion_rate", pm.Beta.dist(1, 1))
            included = pm.Bernoulli("included", rate, dims="marker")
            if prior == "bayesb":
                scale = pt.sqrt(per_marker / rate * (SLAB_DEGREES - 2) / SLAB_DEGREES)
                slab = pm.StudentT("slab", nu=SLAB_DEGREES, mu=0, sigma=scale, dims="marker")
            else:
                slab = pm.Normal("slab", 0, pt.sqrt(per_marker / rate), dims="marker")
            pm.Deterministic("effects", included * slab, dims="marker")
        elif prior == "lasso":
            pm.Laplace("effects", 0, pt.sqrt(per_marker / 2), dims="marker")
        elif not design.summed_out:
            pm.Normal("effects", 0, pt.sqrt(per_marker), dims="marker")
        if not design.summed_out:
            mean = mean + GeneticValues(design)(model["effects"])
        observed = design.rotate(trait.to_numpy() - trait.mean()) + trait.mean() * design.fixed[:, 0]
        pm.Normal("trait", mean, pt.sqrt(errors), observed=observed)
    if given:
        raise InputError(f"This model has no hyperprior for {listing(list(given))}.")
    Specification(design, tuple(variable.name for variable in model.free_RVs)).mark(
        *model.basic_RVs, *model.deterministics
    )
    model.marker_design = design
    return model


def observed_trait(model: pm.Model) -> np.ndarray:
    """The trait as the model observes it, in the design's basis."""
    return np.asarray(constants([model.rvs_to_values[model["trait"]]])[0], float)


def _design(study: Study, prior: str, terms: pd.DataFrame, fixed: np.ndarray) -> Design:
    markers = MarkerMatrix.of(study.genotypes, study.complete)
    count, size = markers.codes.shape
    summed_out = prior == "ridge" and study.kinship is None and size <= min(_MOST_TO_DECOMPOSE, max(1000, 2 * count))
    if study.kinship is None and not summed_out:
        return Design(markers, terms, fixed, None, None, False)
    check_size(size)
    if isinstance(study.kinship, pd.DataFrame):
        eigenvalues, basis = decompose(among(study.kinship, study.genotypes.ids[study.complete]).astype(np.float32))
    else:
        eigenvalues, basis = decompose(markers.kinship())
    return Design(markers, terms, basis.T @ fixed, eigenvalues, basis, summed_out)

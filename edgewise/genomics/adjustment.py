"""Turn relatives into independent rows, so that Gaussian tests and scores hold for a bred population.

The mixed model y = W b + u + e, with u ~ N(0, h K) and e ~ N(0, (1 - h) I) up to a scale, is fitted by restricted
maximum likelihood. Multiplying every column by the inverse root of its covariance makes the errors independent. A
partial correlation test on the result is the mixed model's test of that marker, with h held at its estimate (as in
EMMAX, Kang et al. 2010).
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from edgewise.errors import InputError, InputWarning
from edgewise.genomics.covariates import encode, list_terms
from edgewise.genomics.formats import GenotypeSource
from edgewise.genomics.genotypes import as_ids, blocks
from edgewise.genomics.kinship import GENOMIC, KinshipSource, among, check_size, decompose, read_kinship
from edgewise.genomics.matrix import MarkerMatrix
from edgewise.genomics.phenotypes import Phenotypes, TableSource
from edgewise.genomics.study import Study, read_study
from edgewise.tables import listing

_SHARES = np.linspace(0, 0.99, 12)
_MOST_FITTED = 100
_TOLERATED_GAP = 0.2


def learning_data(
    genotypes: GenotypeSource,
    phenotypes: TableSource | None = None,
    *,
    traits: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    factors: str | Sequence[str] = (),
    kinship: KinshipSource = GENOMIC,
) -> pd.DataFrame:
    """The traits and the markers that vary, as columns to learn a network or a Markov blanket from.

    Parameters
    ----------
    genotypes, phenotypes, covariates, factors
        As in `fit`.
    traits
        Columns of the phenotypes; by default every numeric one. Individuals that lack one are left out.
    kinship
        "genomic", a matrix or a pedigree to adjust for, or None.

    Returns
    -------
    pandas.DataFrame
        As from `adjust_for_kinship`. With no kinship and no covariates it holds the values as they are, with NaN for
        a missing call. `attrs` has `adjusted`, `traits` and the `account` of the input.

    Examples
    --------
    >>> from edgewise.genomics import simulate
    >>> population = simulate(100, 50, random_seed=1)
    >>> learning_data(population.genotypes, population.phenotypes, traits="trait").shape
    (100, 51)
    """
    return study_data(read_study(genotypes, phenotypes, traits, covariates, factors, kinship))


def study_data(study: Study) -> pd.DataFrame:
    """As `learning_data`, from inputs that are already matched."""
    _, design = study.fixed_effects()
    traits, markers = study.traits[study.complete], MarkerMatrix.of(study.genotypes, study.complete)
    names = study.genotypes.markers.index[markers.varies]
    if len(both := names.intersection(traits.columns)):
        raise InputError(f"{listing(both)} is the name of both a trait and a marker.")
    account: dict[str, Any] = {**study.account(), **markers.account()}
    if partial := int((study.traits.notna().any(axis=1) & study.traits.isna().any(axis=1)).sum()):
        message = f"{partial:,} individuals have some of the traits but not all, and are left out."
        warnings.warn(message, InputWarning, stacklevel=3)
    adjusted = study.kinship is not None or design.shape[1] > 1
    if adjusted:
        kinship = None
        if study.kinship is not None:
            check_size(len(traits))
            kinship = markers.kinship() if isinstance(study.kinship, str) else among(study.kinship, traits.index)
        measured = traits.to_numpy(dtype=float)
        sample = measured if measured.size else markers.dosages(slice(None, None, 1 + len(names) // _MOST_FITTED)).T
        whitening = _Whitening(design, kinship, sample, compare=bool(measured.size))
        pieces = chain([measured], (markers.dosages(rows).T for rows in blocks(*markers.codes.shape)))
        data, account["kinship_share"] = whitening.frame(pieces, [*traits.columns, *names]), whitening.share
    else:
        data = pd.concat([traits, study.genotypes.select(names).to_frame()[study.complete]], axis=1)
    data.attrs = {"adjusted": adjusted, "traits": list(traits.columns), "account": account}
    return data


def adjust_for_kinship(
    data: pd.DataFrame,
    kinship: KinshipSource,
    traits: Sequence[str] | None = None,
    covariates: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Take relatedness and covariates out of every column.

    Parameters
    ----------
    data
        Numbers with no missing value, indexed by id.
    kinship
        A matrix or a pedigree, as in `read_kinship`, or None to take out the covariates alone.
    traits
        The columns whose mixed model is fitted; by default all. Several share one h.
    covariates
        Numbers or categories, indexed by id.

    Returns
    -------
    pandas.DataFrame
        The same columns, centred. Rows no longer stand for individuals, and there is one fewer for each coefficient of
        a covariate, which gives ordinary tests the right degrees of freedom. `attrs["kinship_share"]` is h.
    """
    ids, values = as_ids(data.index), data.to_numpy(dtype=float)
    fixed = pd.DataFrame(index=ids)
    if covariates is not None:
        table = Phenotypes.read(covariates, "The table of covariates")
        fixed = table.covariates(table.columns, []).reindex(ids)
    if lacking := [*data.columns[~np.isfinite(values).all(axis=0)], *fixed.columns[fixed.isna().any()]]:
        raise InputError(f"The adjustment needs a value for every individual, but {listing(lacking)} lacks some.")
    if unknown := [trait for trait in traits or () if trait not in data]:
        raise InputError(f"The data have no column {listing(unknown)}.")
    matrix = None if kinship is None else among(read_kinship(kinship), ids)
    fitted = values[:, data.columns.get_indexer(traits)] if traits else values
    whitening = _Whitening(encode(fixed, list_terms(fixed)), matrix, fitted, compare=bool(traits))
    adjusted = whitening.frame((values[:, columns] for columns in blocks(*values.shape[::-1])), data.columns)
    adjusted.attrs["kinship_share"] = whitening.share
    return adjusted


class _Whitening:
    """The map from a value for each individual to independent, centred rows. `share` is h, as fitted to `traits`."""

    def __init__(self, design: np.ndarray, kinship: np.ndarray | None, traits: np.ndarray, compare: bool) -> None:
        self.design, self.share, self.root = design, 0.0, None
        if kinship is None:
            return
        eigenvalues, basis = decompose(kinship)
        eigenvalues /= eigenvalues.mean()
        design, traits = basis.T @ design, basis.T @ (traits - traits.mean(axis=0))[:, traits.std(axis=0) > 0]
        self.share = _fit_share(eigenvalues, design, traits)
        weights = (1 + self.share * (eigenvalues - 1)) ** -0.5
        self.design, self.root = design * weights[:, None], np.multiply(basis, weights, out=basis)
        if compare and 1 < traits.shape[1] <= _MOST_FITTED:
            own = np.array([_fit_share(eigenvalues, design, column[:, None]) for column in traits.T])
            if np.abs(own - self.share).max() > _TOLERATED_GAP:
                message = (
                    f"Kinship explains from {own.min():.0%} to {own.max():.0%} of the traits' variance, and all are "
                    f"adjusted for {self.share:.0%}. Some tests may reject too often: study the traits one at a time."
                )
                warnings.warn(message, InputWarning, stacklevel=3)

    def frame(self, pieces: Iterable[np.ndarray], names: Sequence[str]) -> pd.DataFrame:
        """Adjust columns that come a few at a time, so that only the result is ever held whole."""
        size, terms = self.design.shape
        adjusted, start = np.empty((len(names), size - terms + 1)), 0
        for values in pieces:
            if not values.size:
                continue
            # Centring first keeps a large mean from swamping single precision. The intercept absorbs it.
            values, spread = values - values.mean(axis=0), values.std(axis=0)
            if self.root is not None:
                values = (values.T.astype(self.root.dtype, copy=False) @ self.root).T
            # Coordinates in the space that the design leaves free, then placed at right angles to a column of ones.
            free = _reflect(self.design, values, "T")[terms - 1 :]
            free[0] = 0
            values = _reflect(np.ones((len(free), 1)), free, "N")
            values[:, values.std(axis=0) <= 1e-4 * spread] = 0  # what the covariates explain wholly leaves rounding
            adjusted[start : (start := start + len(spread))] = values.T
        return pd.DataFrame(adjusted.T, columns=names, copy=False)


def _reflect(columns: np.ndarray, values: np.ndarray, transpose: str) -> np.ndarray:
    """Q'values ("T") or Q values ("N"), for the full Q of the QR decomposition of `columns`, which is never formed."""
    (reflectors, scales), _ = linalg.qr(columns, mode="raw")
    return linalg.lapack.dormqr("L", transpose, reflectors, scales, values, 64 * max(1, values.shape[1]))[0]


def _fit_share(eigenvalues: np.ndarray, design: np.ndarray, traits: np.ndarray) -> float:
    """The h that maximises the traits' restricted likelihood, each with its own scale. All come rotated."""

    def deviance(share: float) -> float:
        weights = (1 + share * (eigenvalues - 1))[:, None] ** -0.5
        basis, triangle = np.linalg.qr(design * weights)
        weighted = traits * weights
        squares = np.square(weighted - basis @ (basis.T @ weighted)).sum(axis=0)
        determinants = 2 * (np.log(np.abs(np.diag(triangle))).sum() - np.log(weights).sum())
        return determinants + (len(design) - design.shape[1]) * np.log(squares + np.finfo(float).tiny).mean()

    best = int(np.argmin([deviance(share) for share in _SHARES]))
    bounds = _SHARES[max(0, best - 1)], _SHARES[min(len(_SHARES) - 1, best + 1)]
    return float(optimize.minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 1e-4}).x)

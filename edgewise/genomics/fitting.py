"""The ways in: declare, fit or cross-validate a marker model, from files or tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pymc as pm

from edgewise.genomics.formats import GenotypeSource
from edgewise.genomics.kinship import KinshipSource
from edgewise.genomics.model import declare
from edgewise.genomics.phenotypes import TableSource
from edgewise.genomics.regression import regress
from edgewise.genomics.result import MarkerFit
from edgewise.genomics.study import read_study
from edgewise.genomics.validation import CrossValidation, assign_folds, validate
from edgewise.output import checksum
from edgewise.steps.sampling import Sampling, choose_seed


def fit(
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    trait: str,
    prior: str = "ridge",
    *,
    covariates: str | Sequence[str] = (),
    factors: str | Sequence[str] = (),
    kinship: KinshipSource = None,
    hyperpriors: Mapping[str, Any] | None = None,
    folds: int | TableSource | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    random_seed: int | None = None,
    progressbar: bool = True,
) -> MarkerFit:
    """Regress a trait on all markers at once, and predict every genotyped individual.

    Parameters
    ----------
    genotypes
        Anything that `read_genotypes` takes.
    phenotypes, trait
        A table with a row for each individual, matched to the genotypes by id, and the column to predict.
    prior
        On each marker's effect: "ridge", "lasso", "bayesb" or "bayesc".
    covariates, factors
        Columns of `phenotypes` with fixed effects. Words are categories, and so are the numbers in `factors`.
    kinship
        Adds a random effect: "genomic", or a matrix or pedigree as in `read_kinship`.
    hyperpriors
        Distributions that replace the defaults, such as `{"inclusion_rate": pm.Beta.dist(1, 99)}`.
    folds
        Also cross-validate, in this many random folds or in those of a table of `id` and `fold`.
    draws, tune, chains, cores
        As in `pm.sample`. By default 1,000 draws follow 200, and more are added, up to 8,000, until they converge.
    random_seed
        The same seed gives the same draws, whatever `cores`. Without one, a fresh seed is kept in `options`.

    Examples
    --------
    >>> from edgewise.genomics import simulate
    >>> population = simulate(200, 100, random_seed=1)
    >>> result = fit(population.genotypes, population.phenotypes, "trait", random_seed=1, progressbar=False)
    >>> bool(result.predictions["genetic_value"].corr(population.genetic_values) > 0.7)
    True
    """
    sampling = Sampling(draws, tune, chains, choose_seed(random_seed), cores, progressbar)
    study = read_study(genotypes, phenotypes, [trait], covariates, factors, kinship)
    labels = None if folds is None else assign_folds(study, folds, sampling.random_seed)
    sources = (*study.genotypes.files, phenotypes, None if isinstance(study.kinship, str) else kinship, folds)
    files = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    inputs = [{"name": str(file), "sha256": checksum(file) if file.is_file() else None} for file in files]
    result = regress(study, prior, hyperpriors, sampling)
    result.account["inputs"] = inputs
    if labels is None:
        return result
    validation = validate(study, labels, prior, hyperpriors, sampling)
    predictions = pd.concat([validation.predictions, result.predictions[labels.isna()]]).reindex(labels.index)
    return replace(result, predictions=predictions.fillna({"fold": ""}), folds=validation.folds)


def cross_validate(
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    trait: str,
    prior: str = "ridge",
    *,
    folds: int | TableSource = 5,
    shape: str = "all",
    selection: Mapping[str, Any] | None = None,
    covariates: str | Sequence[str] = (),
    factors: str | Sequence[str] = (),
    kinship: KinshipSource = None,
    hyperpriors: Mapping[str, Any] | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    random_seed: int | None = None,
    progressbar: bool = True,
) -> CrossValidation:
    """Predict each fold from the others. One seed gives every prior and shape the same random folds.

    Parameters
    ----------
    shape
        "all" regresses on all markers, and "blanket" on the trait's Markov blanket. "restricted" and "general" learn a
        Gaussian Bayesian network of the trait and its blanket; in the former, the trait is no marker's parent. The
        blanket is chosen inside each fold, by tests adjusted for `kinship`, or for genomic kinship if there is none.
    selection
        Options of `edgewise.graphical.blanket`. The default is `{"alpha": 0.01, "correction": "none"}`.

    The other parameters are those of `fit`.
    """
    sampling = Sampling(draws, tune, chains, choose_seed(random_seed), cores, progressbar)
    study = read_study(genotypes, phenotypes, [trait], covariates, factors, kinship)
    labels = assign_folds(study, folds, sampling.random_seed)
    return validate(study, labels, prior, hyperpriors, sampling, shape, selection)


def build_model(
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    trait: str,
    prior: str = "ridge",
    *,
    covariates: str | Sequence[str] = (),
    factors: str | Sequence[str] = (),
    kinship: KinshipSource = None,
    hyperpriors: Mapping[str, Any] | None = None,
) -> pm.Model:
    """The PyMC model that `fit` samples, for `MarkerStep` or any other sampler. The parameters are those of `fit`.

    >>> from edgewise.genomics import simulate
    >>> population = simulate(50, 20, random_seed=1)
    >>> build_model(population.genotypes, population.phenotypes, "trait", "lasso").free_RVs
    [coefficients, residual_variance, marker_variance, effects]
    """
    return declare(read_study(genotypes, phenotypes, [trait], covariates, factors, kinship), prior, hyperpriors)

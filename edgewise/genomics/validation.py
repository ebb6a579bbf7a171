"""Cross-validation. A fold's phenotypes are hidden before anything is centred, adjusted, selected or fitted."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from edgewise.errors import InputError, InputWarning
from edgewise.genomics.phenotypes import Phenotypes, TableSource
from edgewise.genomics.regression import regress
from edgewise.genomics.shapes import SHAPES, predict_with_shape
from edgewise.genomics.study import Study
from edgewise.parallel import parallel_map
from edgewise.steps.sampling import Sampling
from edgewise.tables import find_column, listing


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The out-of-fold `predictions`, and the accuracy in each of the `folds`."""

    predictions: pd.DataFrame
    folds: pd.DataFrame

    @property
    def correlation(self) -> float:
        """The mean over the folds of the correlation between prediction and phenotype."""
        return float(self.folds["correlation"].mean())


def assign_folds(study: Study, folds: int | TableSource, random_seed: int) -> pd.Series:
    """Each individual's fold, as text. One with none is always fitted, if it has a phenotype."""
    study.fixed_effects()  # so that a fault of the whole study is not blamed on the folds
    ids, size = study.genotypes.ids, int(study.complete.sum())
    if isinstance(folds, int | np.integer):
        if not 2 <= folds <= size:
            raise InputError(f"The number of folds must be from 2 to {size:,}, the number of individuals, not {folds}.")
        numbers = np.random.default_rng(random_seed).permutation(size) % folds + 1
        return pd.Series(numbers.astype(str), ids[study.complete]).reindex(ids)
    table = Phenotypes.read(folds, "The table of folds").named_as(study.genotypes)
    table.check_match(ids, study.genotypes.name)
    column = table.columns[0] if len(table.columns) == 1 else find_column(table.columns, ["fold", "folds"], table.name)
    column = column or table.find("fold")
    labels = table.numbers(column).map("{:.15g}".format, "ignore") if table.is_numeric(column) else table.levels(column)
    labels = labels.astype(str).reindex(ids).where(study.complete)
    if labels.isna().all() or (labels.nunique() == 1 and labels.count() == size):
        raise InputError(f"{table.name} must split the individuals that have a phenotype into at least two groups.")
    if unplaced := size - labels.count():
        message = f"{table.name}: {unplaced:,} individuals with a phenotype have no fold, and are fitted in every one."
        warnings.warn(message, InputWarning, stacklevel=2)
    return labels


def validate(
    study: Study,
    labels: pd.Series,
    prior: str,
    hyperpriors: Mapping[str, Any] | None,
    sampling: Sampling,
    shape: str = "all",
    selection: Mapping[str, Any] | None = None,
) -> CrossValidation:
    """Predict each fold from the others."""
    if shape not in SHAPES:
        raise InputError(f"There is no shape {shape!r}. Choose from {listing(SHAPES)}.")
    names = sorted(labels.dropna().unique(), key=lambda name: (len(name), name))
    seeds = np.random.SeedSequence([sampling.random_seed, 1]).generate_state(len(names)).tolist()
    tasks = [
        (name, replace(sampling, random_seed=seed, cores=1, progressbar=False))
        for name, seed in zip(names, seeds, strict=True)
    ]
    work = partial(_predict_fold, study, labels, prior, hyperpriors, shape, selection or {})
    results = list(
        parallel_map(work, tasks, cores=sampling.cores, progressbar=sampling.progressbar, description="Folds")
    )
    predictions = pd.concat([table for table, _ in results]).reindex(labels.dropna().index)
    folds = pd.DataFrame([row for _, row in results], pd.Index(names, name="fold"))
    if not folds["converged"].all():
        message = (
            f"The chains did not converge in the folds {listing(folds.index[~folds['converged']])}. Use more draws."
        )
        warnings.warn(message, InputWarning, stacklevel=3)
    return CrossValidation(predictions, folds)


def _predict_fold(
    study: Study,
    labels: pd.Series,
    prior: str,
    hyperpriors: Mapping[str, Any] | None,
    shape: str,
    selection: Mapping[str, Any],
    task: tuple[str, Sampling],
) -> tuple[pd.DataFrame, dict[str, Any]]:
    name, sampling = task
    hidden = labels == name
    training = replace(study, traits=study.traits.mask(hidden, axis=0))
    fit = partial(regress, prior=prior, hyperpriors=hyperpriors, sampling=sampling)
    try:
        table, markers, converged = predict_with_shape(training, shape, selection, fit, sampling.random_seed)
    except InputError as error:
        raise InputError(f"Without fold {name!r}: {error}") from error
    table = table[hidden].assign(observed=study.traits.iloc[:, 0], fold=name)
    errors = table["observed"] - table["prediction"]
    return table, {
        "individuals": len(table),
        "markers": markers,
        "correlation": _correlation(table["prediction"], table["observed"]),
        "adjusted_correlation": _correlation(table["genetic_value"], table["genetic_value"] + errors),
        "root_mean_square_error": np.sqrt(np.square(errors).mean()),
        "coverage": table["observed"].between(table["lower"], table["upper"]).mean() if "lower" in table else np.nan,
        "converged": converged,
    }


def _correlation(predicted: pd.Series, observed: pd.Series) -> float:
    """Pearson's. A constant prediction scores 0, so that a fold with no markers counts against its model."""
    if len(observed) < 3 or observed.nunique() < 2:
        return np.nan
    return float(predicted.corr(observed)) if predicted.nunique() > 1 else 0.0

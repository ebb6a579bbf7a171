"""The tables of a fitted marker model, and its predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from edgewise.convergence import Verdict, judge
from edgewise.genomics.formats import GenotypeSource
from edgewise.genomics.kinship import KinshipSource
from edgewise.genomics.phenotypes import TableSource
from edgewise.genomics.predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class MarkerResults:
    """What `fit` returns, and `load` opens again. docs/genomics.md describes the tables' columns.

    Attributes
    ----------
    predictions
        A row for each genotyped individual. With folds, those in a fold are predicted without its phenotypes.
    effects
        A row for each marker.
    folds
        The accuracy in each fold, or None.
    trace
        The draws of the variances, `heritability` and `coefficients`, for any ArviZ function.
    options, account
        How it was fitted, and the counts of individuals, markers and calls.
    """

    predictions: pd.DataFrame
    effects: pd.DataFrame
    trace: xr.DataTree
    predictor: Predictor
    options: dict[str, Any]
    account: dict[str, Any]
    folds: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.verdict}"

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the chains have converged, judged on everything in `trace`."""
        return judge(self.trace["posterior"].to_dataset())

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The `mean`, `sd` and 95% interval of the heritability, the variances and each coefficient."""
        posterior = self.trace["posterior"].to_dataset()
        names = ["heritability", *sorted(set(map(str, posterior)) - {"heritability", "coefficients"})]
        terms = self.predictor.terms.index
        draws = np.column_stack([posterior[name].to_numpy().ravel() for name in names])
        draws = np.hstack([draws, posterior["coefficients"].to_numpy().reshape(-1, len(terms))])
        lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
        columns = {"mean": draws.mean(axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper}
        return pd.DataFrame(columns, pd.Index([*names, *terms], name="parameter"))

    @property
    def heritability(self) -> float:
        """The posterior mean of the genetic share of the trait's variance, with the covariates taken out."""
        return float(self.parameters["mean"].iloc[0])

    def predict(
        self, genotypes: GenotypeSource, covariates: TableSource | None = None, *, kinship: KinshipSource = None
    ) -> pd.DataFrame:
        """Predict other individuals, with the columns of `predictions`.

        Markers are matched by name, and turned round where the file counts the other allele. `covariates` has the
        model's covariates by id. A model that was given a kinship matrix or pedigree needs one that covers both its
        own individuals and the new ones.
        """
        return self.predictor.predict(genotypes, covariates, kinship)

    def summary(self) -> str:
        """What went in, the heritability and the accuracy, in a few lines."""
        count, heritability = self.account, self.parameters.iloc[0]
        lines = [
            f"{self.options['trait']}, {self.options['prior']} prior: {count['individuals_used']:,} of "
            f"{count['individuals_genotyped']:,} individuals fitted, on {count['markers_used']:,} markers.",
            f"Set aside: {count['markers_monomorphic']:,} monomorphic and {count['markers_multiallelic']:,} "
            f"multiallelic markers. Filled with the marker's mean: {count['missing_calls']:,} missing calls.",
            "Heritability {mean:.2f} (95% interval {lower:.2f} to {upper:.2f}).".format(**heritability),
        ]
        if self.folds is not None:
            lines.append(f"Mean correlation over {len(self.folds)} folds: {self.folds['correlation'].mean():.3f}.")
        return "\n".join(lines)

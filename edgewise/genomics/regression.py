"""One study and one prior to one fitted model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from edgewise.genomics.estimates import estimate
from edgewise.genomics.inference import run_chains
from edgewise.genomics.model import declare
from edgewise.genomics.result import MarkerFit
from edgewise.genomics.study import Study
from edgewise.steps.sampling import Sampling


def regress(study: Study, prior: str, hyperpriors: Mapping[str, Any] | None, sampling: Sampling) -> MarkerFit:
    """Fit the individuals that have a phenotype, and predict all."""
    model = declare(study, prior, hyperpriors)
    design = model.marker_design
    trace, totals = run_chains(model, sampling)
    posterior = trace["posterior"].to_dataset()
    effects, predictor = estimate(study, model, posterior, totals, np.random.default_rng(sampling.random_seed))
    genotypes = study.genotypes if design.markers.varies.all() else study.genotypes.select(predictor.markers.index)
    kinship = study.kinship if isinstance(study.kinship, pd.DataFrame) else None
    predictions = predictor.evaluate(genotypes, study.covariates, kinship, (design.eigenvalues, design.basis))
    options = {
        "trait": study.traits.columns[0],
        "prior": prior,
        "covariates": list(study.covariates.columns),
        "kinship": study.kinship if kinship is None else "matrix",
        "hyperpriors": sorted(hyperpriors or ()),
        "draws": sampling.draws,
        "tune": sampling.tune,
        "chains": sampling.chains,
        "random_seed": sampling.random_seed,
    }
    predictions["observed"] = study.traits.iloc[:, 0]
    return MarkerFit(predictions, effects, trace, predictor, options, study.account() | design.markers.account())

"""A pointwise log likelihood that ArviZ can use.

Given the graph, leaving an observation out changes its own edge, and importance sampling fails. So the graph is summed
out. And so that all models score the same thing, an observation is only which experiments reported a block of pairs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.special import logit

from edgewise.errors import InputError
from edgewise.model.estimation import Estimate
from edgewise.model.groups import Patterns, find_patterns
from edgewise.model.likelihood import Outcomes, evaluate
from edgewise.model.part import Feature, Values
from edgewise.model.predictors import RATES
from edgewise.pairs import starts
from edgewise.posterior.results import Results

BLOCKS, DRAWS = 1000, 150  # of each chain

type Pointwise = Callable[[Values], tuple[np.ndarray, float]]
"""From a draw to each reported pair's log likelihood, and the rest: the unreported pairs' and what all pairs share."""


def log_likelihood(fit: Results, data: Any) -> xr.DataTree:
    """See `Fit.log_likelihood`. `data` is what the model was laid on, if the fit still has it."""
    posterior = fit.trace["posterior"].to_dataset().drop_vars("edges", errors="ignore")
    posterior = posterior.isel(draw=slice(None, None, max(1, posterior.sizes["draw"] // DRAWS)))
    known = {name: array.to_numpy() for name, array in posterior.items()}
    if isinstance(density := fit.options.get("density"), float):
        known["density"] = np.full((posterior.sizes["chain"], posterior.sizes["draw"]), density)
    if fit.options["plain"]:
        needed, pointwise = [*RATES, "density"], _paper(fit, paper_patterns(fit))
    elif isinstance(data, Estimate):
        needed, pointwise = list(data.predictors.shapes), _structured(data)
    else:
        raise InputError("A saved fit with parts on does not keep what its log likelihood needs. Make a new fit.")
    if missing := [name for name in needed if name not in known]:
        raise InputError(
            f"The log likelihood needs the draws of {missing[0]!r}. Make it a pm.Deterministic of that name."
        )

    count = len(fit.evidence.pairs)
    blocks = min(BLOCKS, count)
    block = np.argsort(pd.util.hash_array(np.arange(count))) % blocks
    values = np.empty((posterior.sizes["chain"], posterior.sizes["draw"], blocks))
    for index in np.ndindex(values.shape[:2]):
        own, rest = pointwise({name: known[name][index] for name in needed})
        values[index] = np.bincount(block, own + rest / count)
    group = xr.Dataset(
        {"reports": (("chain", "draw", "block"), values)}, {dim: posterior[dim] for dim in ("chain", "draw")}
    )
    return xr.DataTree.from_dict({"posterior": posterior, "log_likelihood": group})


def paper_patterns(fit: Results) -> Patterns:
    own = fit.trace["pairs"]["own_prior"].to_numpy()
    return find_patterns(fit.evidence, Feature(None, fit._latent.keys[~np.isnan(own)], own[~np.isnan(own)]))


def _paper(fit: Results, patterns: Patterns) -> Pointwise:
    reported, (size, prior, start, _) = patterns.reported(), patterns.groups
    group_of = patterns.group_of[np.diff(start)[patterns.group_of] > 0]

    def pointwise(values: Values) -> tuple[np.ndarray, float]:
        chance, sensitivity = np.where(np.isnan(prior), values["density"], prior), 1 - values[RATES[1]]
        absent, present = (reported @ logit(rate) + np.log1p(-rate).sum() for rate in (values[RATES[0]], sensitivity))
        own = np.logaddexp(np.log1p(-chance) + absent, np.log(chance) + present)
        return own[group_of], float(own @ (size * (np.diff(start) == 0)))

    return pointwise


def _structured(estimate: Estimate) -> Pointwise:
    """Merge each report's trials into one, and drop its score and its number of papers."""
    layout, (rows, outcomes, base, totals, *_) = estimate.design.layout, estimate.pairs
    hits, network, reported = layout.hits, estimate.network(estimate.mode), len(layout.keys)
    pair, experiment, count = hits.pair[hits.first], hits.experiment[hits.first], int(hits.first.sum())
    by_report = sparse.csr_array((np.ones(len(hits.report)), (hits.report, np.arange(len(hits.report)))))
    missed = (rows.exposure[pair, experiment] + base[experiment]).clip(0)
    unused = -(by_report @ network.background[hits.ends].prod(axis=0))
    for index, own in pd.Series(pair).groupby(experiment):
        unused[own.index] += network.pair_weights(index, network.background, layout.keys[own])
    unused_background = sparse.csr_array((unused.clip(0), (np.arange(count), experiment)), (count, len(totals)))
    ones, signal = np.ones(count), by_report @ outcomes.signal + missed
    background = by_report @ outcomes.background + unused_background
    merged = Outcomes(experiment, 0 * experiment, signal, ones, ones, rows.covariates[pair], background)
    exposure = rows.exposure - sparse.csr_array(
        (missed.astype(np.float32), np.array([pair, experiment], np.int32)), rows.exposure.shape
    )
    present = sparse.csr_array((ones, np.arange(count, dtype=np.int32), starts(pair, len(rows.size)).astype(np.int32)))
    table = estimate.pairs._replace(
        rows=rows._replace(exposure=exposure, hits=present),
        outcomes=merged,
        background_exposure=totals - unused_background.sum(axis=0),
    )

    def pointwise(values: Values) -> tuple[np.ndarray, float]:
        result = evaluate(table, estimate.parameters(values))
        return result.pointwise[:reported], result.log_likelihood - result.pointwise[:reported].sum()

    return pointwise

"""Choose between models, and weigh each experiment, without a reference."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
from tqdm import tqdm

from edgewise.errors import InputError
from edgewise.evidence import Evidence
from edgewise.model.design import lay_out
from edgewise.model.parts import Parts
from edgewise.posterior.fitting import fit as fit_model
from edgewise.posterior.forecast import log_forecast
from edgewise.posterior.result import Fit
from edgewise.steps.kernels import compute_posterior

HELD_OUT_SHARE = 0.1
MOST_LOO_GROUPS, MOST_UNRELIABLE_SHARE = 10_000, 0.001
LARGEST_EXPERIMENTS = 10


def refit(fit: Fit, evidence: Evidence, **sampling: Any) -> Fit:
    """Fit the same model to part of the evidence. Chains are short, as only the posterior means are wanted."""
    names = [field.name for field in fields(Parts)]
    names += ["model", "false_positive_prior", "false_negative_prior", "density", "pair_density", "per_pair"]
    options: dict[str, Any] = {name: fit.options[name] for name in names if name in fit.options} | dict(fit.functions)
    for name, value in options.items():
        if isinstance(value, str) and value == "function":
            raise InputError(f"{name} was a function, which a saved fit does not keep. Fit the model again.")
        if isinstance(value, Mapping):
            options[name] = {key: item for key, item in value.items() if key in evidence.experiments.index}
    means = fit.latent.means
    if options.get("pair_density") is None and (own := ~np.isnan(means["prior"].to_numpy())).any():
        ends = {end: fit.evidence.nodes[means[end].to_numpy()[own]] for end in "ab"}
        options["pair_priors"] = pd.DataFrame(ends | {"probability": means["prior"].to_numpy()[own]})
    options |= {name: min(fit.options[name], max(fit.options[name] // 4, 100)) for name in ("draws", "tune")}
    return fit_model(evidence, chains=2, progressbar=False, **options, **sampling)


def compare(
    fits: Mapping[str, Fit], *, random_seed: int = 0, cores: int | None = None, progressbar: bool = True
) -> pd.DataFrame:
    """Rank fits of the same evidence by how well they predict reports that they have not seen, best first.

    Where all fits treat pairs as independent, as the paper's model does, ArviZ's leave-one-out estimate is used, with
    each pair's reports left out in turn. Modules and sticky proteins tie pairs together, and coverage changes what is
    observed, so otherwise a tenth of the reports is held out and each model fitted again. The column `method` says
    which was done.

    Returns
    -------
    DataFrame
        `log_score` (higher is better), its `difference` from the best, and the `standard_error` of that difference.
    """
    if len(fits) < 2:
        raise InputError("A comparison needs at least two fits.")
    (first, evidence), *_ = ((name, fit.evidence) for name, fit in fits.items())
    for name, fit in fits.items():
        if not (fit.evidence.nodes.equals(evidence.nodes) and fit.evidence.reports.equals(evidence.reports)):
            raise InputError(f"{name} and {first} were fitted to different evidence, so they cannot be compared.")
    if left_out := _leave_one_out(list(fits.values())):
        method, (scores, weight) = "leave-one-out", left_out
    else:
        order = np.random.default_rng(random_seed).permutation(len(evidence.reports))
        held = order < max(1, HELD_OUT_SHARE * len(order))
        training = replace(evidence, reports=evidence.reports[~held].reset_index(drop=True))
        refits = (refit(fit, training, random_seed=random_seed, cores=cores) for fit in fits.values())
        refits = tqdm(refits, "Refitting", len(fits), disable=not progressbar, leave=False)
        scores = np.array([log_forecast(fit, evidence.reports[held]) for fit in refits])
        method, weight = "held-out reports", np.ones(held.sum())
    total = scores @ weight
    difference = scores - scores[total.argmax()]
    error = np.sqrt((difference - (difference @ weight / weight.sum())[:, None]) ** 2 @ weight)
    columns = {"log_score": total, "difference": total - total.max(), "standard_error": error, "method": method}
    return pd.DataFrame({"model": list(fits), **columns}).sort_values("log_score", ascending=False, ignore_index=True)


def _leave_one_out(fits: list[Fit]) -> tuple[np.ndarray, np.ndarray] | None:
    """Each fit's leave-one-out log score for one pair of each group, and the groups' sizes; or None where not valid."""
    if not all(fit.options["plain"] and np.isnan(fit.latent.means["prior"]).all() for fit in fits):
        return None
    groups = lay_out(fits[0].evidence, Parts()).groups
    if len(groups.size) > MOST_LOO_GROUPS:
        return None
    group = np.repeat(np.arange(len(groups.size)), np.diff(groups.report_start))
    scores = []
    for fit in fits:
        rows = []
        for state in fit.latent.states:  # the graph is summed out: given it, the estimate would be unreliable
            alpha, density = state["false_positive_rate"], float(state["density"])
            log_odds = compute_posterior(groups, density, alpha, state["false_negative_rate"])
            reported = np.bincount(group, np.log(alpha / (1 - alpha))[groups.report_experiment], len(groups.size))
            rows.append(np.logaddexp(0, log_odds) + np.log1p(-density) + np.log1p(-alpha).sum() + reported)
        likelihood = np.reshape(rows, (fit.options["chains"], -1, len(groups.size)))
        with warnings.catch_warnings(action="ignore"):  # of large Pareto k, which is weighed just below
            result = az.loo(az.from_dict({"log_likelihood": {"pair": likelihood}}), pointwise=True, reff=1.0)
        unreliable = result.pareto_k.to_numpy() > result.good_k
        if groups.size[unreliable].sum() > MOST_UNRELIABLE_SHARE * groups.size[:-1].sum():
            return None
        scores.append(result.elpd_i.to_numpy())
    return np.array(scores), groups.size


def influence(
    fit: Fit,
    experiments: Sequence[str] | None = None,
    *,
    random_seed: int = 0,
    cores: int | None = None,
    progressbar: bool = True,
) -> pd.DataFrame:
    """Fit again without each of the `experiments` (by default the ten largest), and see how the reported pairs change.

    Returns
    -------
    DataFrame
        `edges_lost` and `edges_gained` count the pairs that cross probability 1/2, and `total_change` sums the absolute
        changes. The row "(none)" leaves nothing out, and so shows the Monte Carlo noise of these figures.
    """
    evidence = fit.evidence
    if len(evidence.experiments) < 3:
        raise InputError("Leaving an experiment out needs at least three, since one alone cannot be fitted.")
    if experiments is None:
        experiments = fit.experiments.nlargest(LARGEST_EXPERIMENTS, "reports")["experiment"].tolist()
    remainders = {name: evidence.without(name) for name in experiments} | {"(none)": evidence}
    a, b = (evidence.pairs[end].to_numpy() for end in "ab")
    before, rows = fit.latent.probability(a, b), []
    for name, remainder in tqdm(remainders.items(), "Refitting", disable=not progressbar, leave=False):
        after = refit(fit, remainder, random_seed=random_seed, cores=cores).latent.probability(a, b)
        lost, gained = (before > 0.5) & (after <= 0.5), (before <= 0.5) & (after > 0.5)
        rows.append((name, lost.sum(), gained.sum(), np.abs(after - before).sum()))
    table = pd.DataFrame(rows, columns=["experiment", "edges_lost", "edges_gained", "total_change"])
    return table.sort_values("total_change", ascending=False, ignore_index=True)

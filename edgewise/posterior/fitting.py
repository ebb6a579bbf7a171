"""`fit`: build the model, sample it, and sum it up."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pymc as pm

from edgewise.errors import InputError
from edgewise.evidence import Evidence
from edgewise.model.build import build_model
from edgewise.model.design import Design
from edgewise.posterior.averages import Averages
from edgewise.posterior.result import Fit
from edgewise.posterior.sampling import choose_seed, sample
from edgewise.steps.chain import LATENT, RATES
from edgewise.steps.gibbs import GibbsStep
from edgewise.steps.structured import sweeps_per_draw

# Draws and tuning draws, for the paper's model and with parts on. The latter takes several sweeps for a draw.
PLAIN_LENGTH, STRUCTURED_LENGTH = (2000, 500), (500, 150)
PLAIN_GROUPS_WORTH_A_WORKER = 5000
# A second, longer run takes at most about a minute on two cores. Its work is counted in reports for each draw.
MOST_WORK, OVERHEAD_IN_REPORTS, LONGEST = 400_000, 8000, 16
AIMED_FOR_ESS = 900  # at 400, the limit, R-hat still passes 1.01 by chance


def fit(
    evidence: Evidence,
    model: str = "structured",
    *,
    random_seed: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    progressbar: bool = True,
    keep_edges: bool = False,
    **model_options: Any,
) -> Fit:
    """Find the probability of every edge, and each experiment's error rates.

    Parameters
    ----------
    model, **model_options
        As for `build_model`. Variables of your own, and rates whose prior is not a Beta, are sampled by NUTS.
    random_seed
        The same seed gives the same result, whatever `cores`. Without one, a fresh seed is chosen and kept in
        `options`.
    draws, tune, chains, cores
        As for `pm.sample`. Unless `draws` is given, chains that have not converged are run once more at a greater
        length, where the data are small enough for that to be quick.
    keep_edges
        Keep the draws of `edges` and the other large variables in the trace, as `pm.sample_posterior_predictive` needs.

    Examples
    --------
    >>> from edgewise.simulation import simulate
    >>> result = fit(simulate(random_seed=1).evidence, "paper", random_seed=1, progressbar=False)
    >>> result.verdict.converged
    True
    """
    if not isinstance(evidence, Evidence):
        raise InputError(
            f"fit takes Evidence, not {type(evidence).__name__}: pass your data through edgewise.read first."
        )
    random_seed = choose_seed(random_seed)
    declared = build_model(evidence, model, **model_options)
    conjugate = [rate for rate in declared.free_RVs if rate.name in RATES and isinstance(rate.owner.op, pm.Beta)]
    step = GibbsStep(conjugate, model=declared)
    design = step.design
    if cores is None and design.plain and len(design.groups.size) < PLAIN_GROUPS_WORTH_A_WORKER:
        cores = 1
    functions = {name: value for name, value in model_options.items() if callable(value)}
    options = {"model": model, "random_seed": random_seed, "chains": chains}
    options |= {name: value for name, value in model_options.items() if name != "pair_priors"} | asdict(design.parts)
    options |= {"hubs": design.hubs, "plain": design.plain}
    options |= {"coverage_rules": [space.rule for space in design.coverage.spaces]}
    large = () if keep_edges else (*LATENT, "module_density")

    def run(draws: int, tune: int) -> Fit:
        averages = Averages(design, chains, draws, random_seed)
        trace = sample(
            declared,
            step,
            draws=draws,
            tune=tune,
            chains=chains,
            cores=cores,
            random_seed=random_seed,
            progressbar=progressbar,
            var_names=[variable.name for variable in declared.unobserved_RVs if variable.name not in large],
            on_draw=lambda chain, draw, point: averages.add(chain, draw, step.values(point)),
        )
        trace["posterior"] = trace["posterior"].to_dataset().assign(averages.derived())
        for name, group in averages.groups().items():
            trace[name] = group
        return Fit(evidence, _as_json(options | {"draws": draws, "tune": tune}), trace, functions)

    usual_draws, usual_tune = PLAIN_LENGTH if design.plain else STRUCTURED_LENGTH
    result = run(usual_draws if draws is None else draws, usual_tune if tune is None else tune)
    if draws is None and chains > 1 and (longer := _lengthening(result, design)) > 1:
        result = run(longer * usual_draws, 2 * usual_tune if tune is None else tune)
    return result


def _lengthening(result: Fit, design: Design) -> int:
    """How many times longer the chains must be to converge, as far as that stays affordable."""
    work = len(design.groups.report_experiment) + OVERHEAD_IN_REPORTS
    affordable = min(LONGEST, MOST_WORK // (work * (1 if design.plain else sweeps_per_draw(design))))
    if affordable < 2 or result.verdict.converged:
        return 1
    return int(np.clip(np.ceil(AIMED_FOR_ESS / max(np.nan_to_num(result.verdict.min_ess), 1)), 2, affordable))


def _as_json(value: Any) -> Any:
    if callable(value):
        return "function"
    if isinstance(value, Mapping):
        return {name: _as_json(item) for name, item in value.items()}
    return np.asarray(value).tolist()

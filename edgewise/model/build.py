"""Declare the PyMC model."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from edgewise.errors import InputError, InputWarning
from edgewise.evidence import Evidence
from edgewise.model.artefacts import LEAST_RATE, LEVEL_PRIOR
from edgewise.model.dependence import CONTAINED, CONTEXTS
from edgewise.model.design import Design, lay_out
from edgewise.model.distributions import partition_logp, partition_random, partition_start
from edgewise.model.hierarchy import beta_parameters
from edgewise.model.hubs import MOST_HUB_SHARE, level_probabilities
from edgewise.model.likelihood import (
    declare_paper_reports,
    declare_structured_reports,
    listed_density,
    take,
)
from edgewise.model.parts import choose_parts
from edgewise.model.sticky import ROLES

type BetaPrior = Sequence[float]
type RatePrior = BetaPrior | Mapping[str, BetaPrior] | Callable[[], Any]

UNIFORM = (1.0, 1.0)
TYPICAL_DEGREE = 20
MODULE_DENSITY = (6.0, 2.0)  # most pairs of a complex are edges; sparse modules would gather nodes at no cost
# With no bound, a small study of one complex could be explained as a few sticky preys and thousands that never stick.
# A larger variance also puts so many weights near zero that a lone report between quiet nodes looks too sure.
MOST_STICKY_VARIANCE = 2.0


def build_model(
    evidence: Evidence,
    model: str = "structured",
    *,
    false_positive_prior: RatePrior = UNIFORM,
    false_negative_prior: RatePrior = UNIFORM,
    density: float | BetaPrior | Callable[[], Any] | None = None,
    pair_priors: pd.DataFrame | None = None,
    pair_density: Callable[[pd.DataFrame], Any] | None = None,
    per_pair: bool = False,
    coverage: str | Mapping[str, str] | None = None,
    sticky: bool | None = None,
    modules: bool | None = None,
    dependence: bool | None = None,
    hierarchy: bool | None = None,
    scores: bool | None = None,
    hubs: bool | None = None,
) -> pm.Model:
    """Declare the latent graph G, each experiment's error rates theta, and the reports X (Weile et al. 2012, eq. 6).

    Parameters
    ----------
    model
        "paper", or "structured" with every part but `hierarchy` on, and `hubs` where the data allow.
    false_positive_prior, false_negative_prior
        The Beta parameters (a, b) of alpha_i and beta_i (equations 10 and 11); or such pairs by experiment name, the
        rest staying uniform; or a function that is called within the model and declares `false_positive_rate` or
        `false_negative_rate` itself, with `dims="experiment"`.
    density
        q, the prior probability of an edge (between modules, if they are on). A number fixes it, as the paper does.
        Otherwise it is learned, under Beta parameters (a, b) or as a function declares it.
    pair_priors
        Columns `a`, `b` and `probability`: the prior probability of chosen pairs.
    pair_density
        A function from a table of all pairs (`a`, `b`) to a tensor of their prior probabilities, called within the
        model. It replaces `density`, `pair_priors`, the modules and the hubs, and implies `per_pair`.
    per_pair
        Give every pair its own Bernoulli variable in `edges`, instead of grouping them. For small graphs.
    coverage, sticky, modules, dependence, hierarchy, scores, hubs
        Switch single parts of the chosen `model` on or off: see `edgewise.model.parts.Parts`.

    Examples
    --------
    >>> import networkx as nx
    >>> evidence = Evidence.from_graphs({"x": nx.path_graph(4), "y": nx.cycle_graph(4), "z": nx.star_graph(3)})
    >>> build_model(evidence, "paper").free_RVs
    [false_positive_rate, false_negative_rate, density, edges]
    """
    if pair_density is not None:
        if modules or hubs or density is not None or pair_priors is not None:
            raise InputError("pair_density sets every pair's prior: leave out density, pair_priors, modules and hubs.")
        modules, hubs, per_pair = False, False, True
    parts = choose_parts(
        model,
        coverage=coverage,
        sticky=sticky,
        modules=modules,
        dependence=dependence,
        hierarchy=hierarchy,
        scores=scores,
        hubs=hubs,
    )
    if parts.coverage == "all" and evidence.tested:
        message = (
            'Every experiment is taken to have tested all pairs. For the tested spaces given, set coverage to "auto".'
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    design = lay_out(evidence, parts, pair_priors, per_pair)

    with pm.Model(coords={"experiment": list(evidence.experiments.index)}, model=None) as declared:
        false_positive_rate = _declare_rate(declared, design, "false_positive_rate", false_positive_prior)
        false_negative_rate = _declare_rate(declared, design, "false_negative_rate", false_negative_prior)
        if pair_density is None:
            _declare_density(declared, design, density)
            _declare_modules(declared, design)
            _declare_hubs(declared, design)
            prior = listed_density(design, declared)
            if not (unfixed := np.isnan(design.groups.prior)).all():
                prior = pt.where(unfixed, prior, design.groups.prior)
        else:
            nodes = evidence.nodes
            prior = pt.as_tensor(pair_density(pd.DataFrame({"a": nodes[design.a], "b": nodes[design.b]})))
            if "density" in declared:
                raise InputError("pair_density cannot declare 'density', which names the prior that all pairs share.")
        _declare_report_parts(declared, design)
        _declare_artefacts(declared, design)
        declared.add_coord("group", length=len(design.groups.size))
        declared.add_coord("report", length=len(design.groups.report_experiment))
        edges = pm.Binomial("edges", design.groups.size, prior, dims="group")
        if design.plain:
            declare_paper_reports(design, edges, false_positive_rate, false_negative_rate)
        else:
            declare_structured_reports(design, declared, edges)
    edges.tag.design = design
    return declared


def design_of(model: pm.Model) -> Design:
    """The arrays over which `build_model` declared `model`."""
    if "edges" not in model or not hasattr(model["edges"].tag, "design"):
        raise InputError("This model has no 'edges' made by edgewise.build_model.")
    return model["edges"].tag.design


def _beta_prior(prior: Any, what: str) -> tuple[float, float]:
    try:
        a, b = map(float, prior)
    except (TypeError, ValueError):
        a = b = np.nan
    if not (0 < a < np.inf and 0 < b < np.inf):
        raise InputError(f"The Beta prior of {what} needs two positive numbers, not {prior!r}.")
    return a, b


def _declare_own(model: pm.Model, name: str, declare: Callable[[], Any]) -> Any:
    declare()
    dimensions, shape = (0, "a scalar") if name == "density" else (1, 'a variable with dims="experiment"')
    if name not in model or model[name].ndim != dimensions:
        raise InputError(f"The function given as the prior must declare {shape} named {name!r}.")
    return model[name]


def _declare_rate(model: pm.Model, design: Design, name: str, prior: RatePrior) -> Any:
    if callable(prior):
        return _declare_own(model, name, prior)
    experiments = design.evidence.experiments.index
    parameters = np.tile(UNIFORM if isinstance(prior, Mapping) else _beta_prior(prior, name), (len(experiments), 1))
    for experiment, own in prior.items() if isinstance(prior, Mapping) else ():
        if experiment not in experiments:
            raise InputError(f"The prior of {name} names {experiment!r}, which is not an experiment.")
        parameters[experiments.get_loc(experiment)] = _beta_prior(own, f"{name} for {experiment}")
    a, b = parameters.T.copy()
    if design.methods.names:
        model.add_coord("method", design.methods.names)
        log_odds = pm.Normal(f"{name}_log_odds", 0, 5, dims="method")
        shape = pm.LogNormal(f"{name}_shape", 1, 1, dims="method", default_transform=None)
        method = design.methods.of_experiment
        shared = beta_parameters(log_odds, shape, pt)
        a, b = pt.where(method >= 0, shared[0][method], a), pt.where(method >= 0, shared[1][method], b)
    return pm.Beta(name, a, b, dims="experiment")


def _sparsity(design: Design) -> float:
    """One over the density at which a node has `TYPICAL_DEGREE` edges."""
    return max(1, (design.node_count - 1) / TYPICAL_DEGREE)


def _declare_density(model: pm.Model, design: Design, density: Any) -> None:
    if callable(density):
        _declare_own(model, "density", density)
    elif density is None:
        # Edges that nobody tested are drawn one by one, so the parts need a prior that expects a sparse network.
        pm.Beta("density", 1, 1 if design.plain else _sparsity(design))
    elif np.ndim(density):
        pm.Beta("density", *_beta_prior(density, "density"))
    elif 0 < density < 1:
        pm.Data("density", float(density))
    else:
        raise InputError(f"A fixed density must lie strictly between 0 and 1, not {density}.")


def _declare_modules(model: pm.Model, design: Design) -> None:
    if not design.parts.modules:
        return
    model.add_coord("node", length=design.node_count)
    model.add_coord("label", length=design.node_count)
    concentration = pm.LogNormal("module_concentration", np.log(design.node_count / 4), 1, default_transform=None)
    pm.CustomDist(
        "module",
        concentration,
        random=partition_random,
        logp=partition_logp,
        support_point=partition_start,
        dtype="int64",
        dims="node",
    )
    pm.Beta("module_density", *MODULE_DENSITY, dims="label", default_transform=None)


def _declare_hubs(model: pm.Model, design: Design) -> None:
    if design.hubs:
        model.add_coord("node", length=design.node_count)
        share = pm.Uniform("hub_share", 0, MOST_HUB_SHARE, default_transform=None)
        pm.Categorical("hub_level", level_probabilities(share), dims="node")


def _declare_artefacts(model: pm.Model, design: Design) -> None:
    artefacts, names = design.artefacts, design.evidence.experiments.index
    if artefacts.families:
        model.add_coord("artefact_family", list(artefacts.families))
        model.add_coord("artefact_screen", list(names[artefacts.experiment]))
        model.add_coord("node", length=design.node_count)
        pm.Uniform("artefact_rate", LEAST_RATE, 1, dims="artefact_screen", default_transform=None)
        pm.Gamma("artefact_density", 1, _sparsity(design), dims="artefact_family", default_transform=None)
        pm.Categorical("artefact_level", LEVEL_PRIOR, dims=("artefact_family", "node"))


def _declare_report_parts(model: pm.Model, design: Design) -> None:
    if design.plain:
        return
    names, weights, echoes = design.evidence.experiments.index, design.weights, design.echoes
    if len(weights.side):
        sides = zip(names[weights.side_experiment], weights.side_role, strict=True)
        model.add_coord("side", [f"{name}: {ROLES[role]}s" for name, role in sides])
        model.add_coord("weight", length=len(weights.side))
        variance = pm.Uniform("sticky_variance", 0, MOST_STICKY_VARIANCE, dims="side", default_transform=None)
        pm.Gamma(
            "stickiness", weights.expected / take(variance, weights.side), 1, dims="weight", default_transform=None
        )
    if len(echoes.context):
        links = zip(names[echoes.experiment], echoes.context, strict=True)
        model.add_coord("echo", [f"{name}: {CONTEXTS[context]}" for name, context in links])
        pm.Beta("echo_rate", 1, np.where(echoes.context == CONTAINED, 1, 9), dims="echo", default_transform=None)
    if len(design.bands.lowest):
        bands = zip(names[design.bands.experiment], design.bands.lowest, strict=True)
        model.add_coords(
            {"state": ["non-edge", "edge"], "band": [f"{name}: from {float(low)!r}" for name, low in bands]}
        )
        pm.Gamma("score_frequency", 1, 1, dims=("state", "band"), default_transform=None)

"""The PyMC step method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions import transforms
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_random_generator, get_value_vars_from_user_vars
from scipy.special import expit, logit

from edgewise.model.build import design_of
from edgewise.steps.chain import LATENT, RATES, PaperChain, Values, draws_per_block
from edgewise.steps.kernels import ALMOST_ONE, TINY
from edgewise.steps.priors import Point, evaluator, prior_parameters, random_inputs, refusal, refuse_other_terms
from edgewise.steps.structured import StructuredChain

PART_PRIORS = {
    "sticky_variance": pm.Uniform,
    "echo_rate": pm.Beta,
    "score_frequency": pm.Gamma,
    "module_concentration": pm.LogNormal,
    "module_density": pm.Beta,
    "hub_share": pm.Uniform,
    "artefact_rate": pm.Uniform,
    "artefact_density": pm.Gamma,
    **{f"{rate}_log_odds": pm.Normal for rate in RATES[:2]},
    **{f"{rate}_shape": pm.LogNormal for rate in RATES[:2]},
}
LIKELIHOOD = ("reports", "other_reports", "silence", "artefacts", "scores")
HELD_DRAWS = 50


class GibbsStep(BlockedStep):
    """The Gibbs sampler of Weile et al. (2012), for a model made by `build_model`.

    Parameters
    ----------
    vars
        Which of `false_positive_rate`, `false_negative_rate` and `density` to sample, as variables or names: by
        default, all that are free. Each needs a Beta prior, whose parameters may depend on other variables. `edges` and
        the parts' variables are always sampled. `pm.sample` gives whatever remains to NUTS.
    start_from_data
        Start each chain from a random graph of reported pairs, whatever the initial point. From a point drawn from the
        prior, up to half of all chains end in the mirror solution, where edges and non-edges are swapped.

    Raises
    ------
    InputError
        If a variable cannot be sampled exactly. The message names it.

    Examples
    --------
    >>> import edgewise as ew, networkx as nx
    >>> evidence = ew.Evidence.from_graphs({"x": nx.path_graph(9), "y": nx.cycle_graph(9), "z": nx.wheel_graph(9)})
    >>> with ew.build_model(evidence, "paper"):
    ...     trace = pm.sample(step=GibbsStep(), cores=1, quiet=True, compute_convergence_checks=False)
    >>> trace.posterior["false_negative_rate"].dims
    ('chain', 'draw', 'experiment')
    """

    name = "edgewise_gibbs"
    _state_class = StepMethodState

    def __init__(
        self,
        vars: Sequence[Any] | None = None,
        *,
        model: pm.Model | None = None,
        start_from_data: bool = True,
        rng: Any = None,
        blocked: bool = True,
    ) -> None:
        model = pm.modelcontext(model)
        self.design, self.start_from_data = design_of(model), start_from_data
        self.free = self._choose(model, vars)
        refuse_other_terms(model, self.free, (*self.free, *LIKELIHOOD, *self._shared_priors()))
        self.vars = get_value_vars_from_user_vars([model[name] for name in self.free], model)
        self._keys = {name: variable.name for name, variable in zip(self.free, self.vars, strict=True)}
        self._alone = len(self.vars) == len(model.value_vars)

        given = {name: model[name] for name in RATES if name in model and name not in self.free}
        if "density" not in model:
            edges = model["edges"].owner
            given["pair_density"] = edges.op.dist_params(edges)[1]
        for name, expression in given.items():
            self._refuse_dependence(model, [expression], repr(name))
        self._given, self._evaluate_given = list(given), evaluator(model, list(given.values()))
        priors = self._read_priors(model)
        self._with_prior = list(priors)
        self._evaluate_priors = evaluator(model, [parameter for pair in priors.values() for parameter in pair])
        self.setup_chain(rng, 0, 0)

    def _choose(self, model: pm.Model, vars: Sequence[Any] | None) -> list[str]:
        free = [variable.name for variable in model.free_RVs]
        own = [*LATENT, *PART_PRIORS] if not self.design.plain else ["edges"]
        own = [name for name in own if self.design.methods.names or not name.startswith(RATES)]
        if vars is None:
            wanted = [name for name in RATES if name in free]
        else:
            wanted = [
                item if isinstance(item, str) else model.values_to_rvs.get(item, item).name
                for item in (vars if isinstance(vars, list | tuple) else [vars])
            ]
        for name in wanted:
            if name not in free or name not in (*RATES, *own):
                raise refusal(name, "it is not a free variable that build_model declares")
        if "edges" not in free:
            raise refusal("edges", "it is not a free variable")
        return [name for name in free if name in (*wanted, *own)]

    def _refuse_dependence(self, model: pm.Model, expressions: list[Any], what: str) -> None:
        if depended_on := random_inputs(model, expressions).intersection(self.free):
            raise refusal(min(depended_on), f"{what} depends on it too")

    def _shared_priors(self) -> list[str]:
        return [rate for rate in RATES[:2] if f"{rate}_log_odds" in self.free]

    def _read_priors(self, model: pm.Model) -> dict[str, list[Any]]:
        priors = {}
        for name in self.free:
            if name in LATENT:
                continue
            parameters = prior_parameters(model, name, PART_PRIORS.get(name, pm.Beta))
            if model.rvs_to_transforms[model[name]] not in (None, transforms.logodds):
                raise refusal(name, "its transform is not the default one")
            if name in self._shared_priors():  # where(small, its method's prior, its own): the chain knows the former
                parameters = [parameter.owner.inputs[2] for parameter in parameters]
            self._refuse_dependence(model, parameters, f"the prior of {name!r}")
            priors[name] = parameters
        return priors

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        self.rng = get_random_generator(rng, copy=False)
        self.tune = tune > 0
        self._chain: PaperChain | StructuredChain | None = None
        self._held = 0 if self._alone or not self.start_from_data else min(HELD_DRAWS, tune // 2)
        self._waiting: list[tuple[np.ndarray, ...]] = []

    def values(self, point: Point) -> Values:
        """The model's variables at a sampler's `point`, untransformed."""
        values = {name: np.array(point[key] if key == name else expit(point[key])) for name, key in self._keys.items()}
        return values | self._given_values(point)

    def _given_values(self, point: Point) -> Values:
        values = {
            name: np.array(value, float) for name, value in zip(self._given, self._evaluate_given(point), strict=True)
        }
        if "pair_density" in values:
            values["pair_density"] = np.broadcast_to(values["pair_density"], len(self.design.a)).clip(TINY, ALMOST_ONE)
        return values

    def _priors(self, point: Point) -> Values:
        parameters = iter(self._evaluate_priors(point))
        priors = {
            name: np.array(np.broadcast_arrays(next(parameters), next(parameters)), float) for name in self._with_prior
        }
        return {name: prior if name in (*RATES, "echo_rate") else prior.reshape(2) for name, prior in priors.items()}

    def step(self, point: Point) -> tuple[dict[str, np.ndarray], list[dict[str, Any]]]:
        if not self._waiting:
            self._draw(point)
        moved = dict(point)
        moved.update(zip(self._keys.values(), self._waiting.pop(), strict=True))
        return moved, [{}]

    def _draw(self, point: Point) -> None:
        """Queue the next draw, or a block of them where no other step can change anything in between."""
        chain = self._chain
        if chain is None:
            kind = PaperChain if self.design.plain else StructuredChain
            chain = self._chain = kind(self.design, self.free, self.values(point), self._priors(point))
            if self.start_from_data:
                chain.start(self.rng)
        elif not self._alone:
            chain.values.update(self._given_values(point))
            chain.priors.update(self._priors(point))
        if self._held:  # other steps first find their way to the starting graph
            self._held -= 1
            chain.start(self.rng, hold=True)
            drawn = {name: chain.values[name][None].copy() for name in self.free}
        else:
            drawn = chain.advance(draws_per_block(self.design) if self._alone else 1, self.rng, self.tune)
        columns = [drawn[name] if key == name else logit(drawn[name]) for name, key in self._keys.items()]
        rows = [column if column.ndim > 1 else map(np.array, column) for column in columns]
        self._waiting = list(zip(*rows, strict=True))[::-1]

"""The PyMC step method."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
import pymc as pm

from edgewise.errors import InputError
from edgewise.model.estimation import Estimate
from edgewise.model.predictors import RATES
from edgewise.model.priors import FAMILIES, Point, as_prior, constants, prior_parameters, random_inputs
from edgewise.model.specification import own_terms, specification_of
from edgewise.steps.adapter import ExactStep, Values, named, refusal, require_free
from edgewise.steps.collapsed_chain import Approximation, CollapsedChain, approximate
from edgewise.steps.paper_chain import PaperChain

HELD_DRAWS = 50
_APPROXIMATING = Lock()


class GibbsStep(ExactStep):
    """The Gibbs sampler of Weile et al. (2012), for a model made by `build_model`.

    With parts on, it draws the parameters with the graph summed out, and then the graph.

    Parameters
    ----------
    vars
        Which parameters to sample beside `edges`, as variables or names. `pm.sample` gives the others to NUTS. By
        default it takes the rates and the density, which need Beta priors (with parts on, the density's may be
        uniform), and each of the parts' variables that it can. Those need Beta, uniform or normal priors. The priors'
        own parameters may depend on other variables.
    start_from_data
        Start each chain from the data, whatever the initial point. From a point drawn from the prior, up to half of the
        paper's chains end in the mirror solution, where edges and non-edges are swapped.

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
        inputs = _inputs(model)
        self.data, self.start_from_data = specification_of(model).data, start_from_data
        self._structured = isinstance(self.data, Estimate)
        self._approximation: list[Approximation] = []
        edges = require_free(model, inputs.pop("edges"), "edges")
        free = {variable.name: name for name, variable in inputs.items() if variable in model.free_RVs}
        if vars is None:
            vars = [*conjugate_variables(model), *(own for own, name in free.items() if name in (*RATES, "density"))]
        wanted = [name for name in named(model, vars) if name != "edges"]
        if unknown := [name for name in wanted if name not in free]:
            raise refusal(unknown[0], "it is not a free variable that enters the likelihood directly")
        sampled = {name: (inputs[name], _families(model, name)) for own, name in free.items() if own in wanted}
        given = {name: tensor for name, tensor in inputs.items() if name not in sampled}
        self.claim(model, sampled | {"edges": (edges, ())}, given)
        statistics = (CollapsedChain if self._structured else PaperChain).statistics
        self.stats_dtypes = [statistics]
        self.stats_dtypes_shapes: dict[str, Any] = {name: (kind, []) for name, kind in statistics.items()}
        self.setup_chain(rng, 0, 0)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._chain: PaperChain | CollapsedChain | None = None
        self._held = 0 if self.alone or not self.start_from_data else min(HELD_DRAWS, tune // 2)

    def initial_point(self, model: pm.Model) -> Values:
        if not (self.alone and self.start_from_data):
            return super().initial_point(model)
        shapes = constants(list(self.variables.values()))  # which are all that a start from the data takes from it
        return {value.name: np.zeros_like(own) for value, own in zip(self.vars, shapes, strict=True)}

    def draw(self, point: Point, most: int | None = None) -> tuple[Values, Values]:
        chain = self._chain
        if chain is None or not self.alone:
            own, given, self._priors = self.read(point)
            priors = {name: as_prior(self.variables[name], parameters) for name, parameters in self._priors.items()}
            if chain is None:
                chain = self._chain = self._start(own | given, priors)
            else:
                chain.values, chain.priors = own | given, priors
        if self._held:  # other steps first find their way to the starting graph
            self._held -= 1
            chain.start(self.rng, hold=True)
            drawn = {name: value[None].copy() for name, value in chain.values.items()}
            drawn |= {name: np.zeros(1, kind) for name, kind in chain.statistics.items()}
        else:
            drawn = chain.advance(min(chain.block, most or chain.block) if self.alone else 1, self.rng, self.tune)
        return self.write(drawn, self._priors), {name: drawn[name] for name in chain.statistics}

    def _start(self, values: Values, priors: dict[str, Any]) -> PaperChain | CollapsedChain:
        chain: PaperChain | CollapsedChain
        if self._structured:
            with _APPROXIMATING:  # the chains share one
                if not self._approximation:
                    density = self.data.density(priors, values | self.data.mode if self._changing else values)
                    self._approximation.append(approximate(density, density.coordinates(self.data.mode)))
            chain = CollapsedChain(self.data, values, priors, self._approximation[0])
        else:
            chain = PaperChain(self.data, values, priors)
        if self.start_from_data:
            chain.start(self.rng)
        return chain


def choose_steps(model: pm.Model) -> list[Any]:
    """A `GibbsStep` for all that it can take, and after it the parts' own updates."""
    data = specification_of(model).data
    updates = [step for part in (data.parts if isinstance(data, Estimate) else ()) if (step := part.update(model))]
    taken = {model.values_to_rvs[value].name for step in updates for value in step.vars}
    return [GibbsStep([name for name in conjugate_variables(model) if name not in taken], model=model), *updates]


def conjugate_variables(model: pm.Model) -> list[str]:
    """The names of all the variables that `GibbsStep` can take, beside `edges`."""
    inputs = _inputs(model)
    free = {name: tensor for name, tensor in inputs.items() if name != "edges" and tensor in model.free_RVs}
    elsewhere = [tensor for name, tensor in inputs.items() if name != "edges" and name not in free] + model.potentials
    elsewhere += [tensor for term in model.basic_RVs if term not in own_terms(model) for tensor in term.owner.inputs]
    taken = random_inputs(model, elsewhere)
    return [
        variable.name
        for name, variable in free.items()
        if variable.name not in taken and isinstance(variable.owner.op, _families(model, name))
    ]


def _families(model: pm.Model, name: str) -> tuple[Any, ...]:
    return FAMILIES if isinstance(specification_of(model).data, Estimate) and name not in RATES else (pm.Beta,)


def _inputs(model: pm.Model) -> dict[str, Any]:
    """What the likelihood takes now, after any edits to the model, by the names under which it was declared."""
    specification = specification_of(model)
    observed = {term.name: term for term in own_terms(model) if term in model.observed_RVs}
    for name, values in (specification.observed or {}).items():
        if name not in observed or not np.array_equal(constants([model.rvs_to_values[observed[name]]])[0], values):
            raise InputError(
                f"The Gibbs step cannot sample this model exactly: {name!r} no longer holds the evidence from which "
                "the model was laid out. Build a new model from the new evidence."
            )
    return dict(zip(specification.inputs, prior_parameters(observed["reports"]), strict=False))

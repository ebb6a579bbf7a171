"""The PyMC step method of the marker models."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_random_generator, get_value_vars_from_user_vars

from edgewise.errors import InputError
from edgewise.genomics.chain import MarkerChain, Values
from edgewise.genomics.model import observed_trait
from edgewise.steps.priors import Point, evaluator, prior_parameters, random_inputs, refusal, refuse_other_terms

_HYPERPRIORS = {
    "coefficients": pm.Normal,
    "residual_variance": pm.InverseGamma,
    "marker_variance": pm.InverseGamma,
    "kinship_variance": pm.InverseGamma,
    "inclusion_rate": pm.Beta,
}
_EFFECTS = ("effects", "included", "slab")
_FAMILIES = {"laplace": pm.Laplace, "student": pm.StudentT}


class MarkerStep(BlockedStep):
    """The Gibbs sampler of a model from `build_model`. It records each draw's `heritability` as a statistic.

    Parameters
    ----------
    vars
        It always samples all that `build_model` declared. `pm.sample` gives any other variable to NUTS.
    rounds
        The rounds of updates for each draw.
    disperse
        Start each chain from a random heritability and random effects, instead of from the initial point.

    Raises
    ------
    InputError
        If a variable cannot be sampled exactly. The message names it.
    """

    name = "edgewise_markers"
    stats_dtypes_shapes: ClassVar[dict[str, Any]] = {"heritability": (float, [])}
    _state_class = StepMethodState

    def __init__(
        self,
        vars: Sequence[Any] | None = None,
        *,
        model: pm.Model | None = None,
        rounds: int = 4,
        disperse: bool = True,
        rng: Any = None,
        blocked: bool = True,
    ) -> None:
        model = pm.modelcontext(model)
        if not hasattr(model, "marker_design"):
            raise InputError("MarkerStep samples only a model as genomics.build_model returns it, not a changed copy.")
        if rounds < 1:
            raise InputError(f"rounds must be at least 1, not {rounds}.")
        self.design, self.rounds, self.disperse = model.marker_design, rounds, disperse
        names = [variable.name for variable in model.free_RVs if variable.name in (*_HYPERPRIORS, *_EFFECTS)]
        refuse_other_terms(model, names, (*names, "trait"))
        self.vars = get_value_vars_from_user_vars([model[name] for name in names], model)
        operations = [model[name].owner.op for name in names if name in _EFFECTS]
        found = [name for name, family in _FAMILIES.items() if any(isinstance(op, family) for op in operations)]
        self._family = found[0] if found else "normal"
        self._trait = observed_trait(model)

        priors = {name: prior_parameters(model, name, _HYPERPRIORS[name]) for name in names if name in _HYPERPRIORS}
        for name, parameters in priors.items():
            if depended_on := random_inputs(model, parameters).intersection(names):
                raise refusal(min(depended_on), f"the prior of {name!r} depends on it")
        self._with_prior, self._alone = list(priors), len(names) == len(model.free_RVs)
        self._evaluate_priors = evaluator(model, [parameter for pair in priors.values() for parameter in pair])
        self.setup_chain(rng, 0, 0)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        self.rng = get_random_generator(rng, copy=False)
        self._chain: MarkerChain | None = None
        self._tuning_left = tune

    def _priors(self, point: Point) -> Values:
        parameters = iter(self._evaluate_priors(point))
        return {
            name: np.array([np.broadcast_to(next(parameters), point[name].shape) for _ in range(2)], float)
            for name in self._with_prior
        }

    def step(self, point: Point) -> tuple[Values, list[dict[str, Any]]]:
        if self._chain is None:
            self._chain = MarkerChain(
                self.rng, self.design, self._family, self._trait, self._priors(point), dict(point)
            )
            if self.disperse:
                self._chain.disperse()
        elif not self._alone:
            self._chain.priors = self._priors(point)
        self._chain.tuning, self._tuning_left = self._tuning_left > 0, self._tuning_left - 1
        values, heritability = self._chain.advance(self.rounds)
        return {**point, **values}, [{"heritability": heritability}]

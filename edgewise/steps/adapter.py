"""What the package's steps share: reading their task out of a `pm.Model`, and refusing what they cannot do exactly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.logprob.transforms import IntervalTransform, LogOddsTransform
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_random_generator
from scipy.special import expit, logit

from edgewise.errors import InputError
from edgewise.model.priors import Point, evaluator, prior_parameters, random_inputs
from edgewise.model.specification import own_terms

type Values = dict[str, np.ndarray]


def refusal(name: str, reason: str) -> InputError:
    """The error for a variable that a step cannot sample exactly."""
    return InputError(f"The Gibbs step cannot sample {name!r} exactly: {reason}.")


class ExactStep(BlockedStep):
    """A step that knows the terms marked by its model's builder, and no others.

    It reads priors and given values from the model, so edits to those are honoured. Any other term that depends on
    one of its variables is refused by name.
    """

    _state_class = StepMethodState

    def claim(
        self, model: pm.Model, sampled: Mapping[str, tuple[Any, tuple[Any, ...]]], given: Mapping[str, Any]
    ) -> None:
        """Take on the `sampled` variables, each with the families that its prior may have (none for a marked one).

        `given` holds the other inputs of the marked terms.
        """
        self.variables = {name: variable for name, (variable, _) in sampled.items()}
        self.vars = [model.rvs_to_values[variable] for variable in self.variables.values()]
        self.alone = len(self.vars) == len(model.value_vars)
        self._keys = {name: value.name for name, value in zip(sampled, self.vars, strict=True)}
        names, known = {variable.name for variable in self.variables.values()}, own_terms(model)

        terms = [(repr(term.name), term.owner.inputs) for term in model.basic_RVs if term not in known]
        terms += [(repr(term.name), [term]) for term in model.potentials]
        terms += [(f"the value of {name!r}", [tensor]) for name, tensor in given.items()]
        self._with_prior, parameters = [], []
        for name, (variable, families) in sampled.items():
            if not families:
                continue
            if not isinstance(variable.owner.op, families):
                spelt = " or ".join(family.__name__ for family in families)
                raise refusal(
                    variable.name, f"its prior is not {spelt}. Leave it out of the step's variables, for NUTS"
                )
            if not isinstance(model.rvs_to_transforms[variable], _usual_transforms(variable)):
                raise refusal(variable.name, "its transform is not the default one")
            self._with_prior.append(name)
            parameters += prior_parameters(variable)
            terms.append((f"the prior of {variable.name!r}", prior_parameters(variable)))
        for what, expressions in terms:
            if shared := random_inputs(model, expressions) & names:
                raise refusal(min(shared), f"{what} depends on it too")
        self._given, self._evaluate = list(given), evaluator(model, [*given.values(), *parameters])
        self._changing = bool(random_inputs(model, [*given.values(), *parameters]))
        self.setup_chain(None, 0, 0)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        self.rng, self.tune = get_random_generator(rng, copy=False), tune > 0
        self._constants = None if self._changing else self._evaluate({})
        self._waiting: list[tuple[Values, dict[str, Any]]] = []

    def draw(self, point: Point, most: int | None = None) -> tuple[Values, Values]:
        """The next draws as a point holds them, and their statistics, along the first axis.

        There is one, or up to `most` if no other step acts in between.
        """
        raise NotImplementedError

    def step(self, point: Point) -> tuple[Values, list[dict[str, Any]]]:
        if not self._waiting:
            draws, statistics = self.draw(point)
            self._waiting = [
                (
                    {key: np.asarray(column[row]) for key, column in draws.items()},
                    {name: column[row] for name, column in statistics.items()},
                )
                for row in reversed(range(len(next(iter(draws.values())))))
            ]
        moved, reported = self._waiting.pop()
        return {**point, **moved}, [reported]

    def initial_point(self, model: pm.Model) -> Values:
        """The model's initial point. Working it out once needs no compiler."""
        with pytensor.config.change_flags(mode="FAST_COMPILE"):
            return model.initial_point(0)

    def read(self, point: Point) -> tuple[Values, Values, dict[str, list[np.ndarray]]]:
        """At a sampler's point: the step's own variables untransformed, the given values, and the priors."""
        numbers = iter(self._evaluate(point) if self._constants is None else self._constants)
        given = {name: np.array(next(numbers), float) for name in self._given}
        priors = {name: [np.asarray(next(numbers), float) for _ in range(2)] for name in self._with_prior}
        return self.untransform(point, priors), given, priors

    def untransform(self, point: Point, priors: dict[str, list[np.ndarray]]) -> Values:
        """The step's variables, from how a point holds them. They may have draws along a first axis."""
        values = {}
        for name, key in self._keys.items():
            lower, width = self._bounds(name, priors)
            values[name] = np.asarray(point[key] if width is None else lower + width * expit(point[key]))
        return values

    def write(self, values: Values, priors: dict[str, list[np.ndarray]]) -> Values:
        """The inverse of `untransform`."""
        point = {}
        for name, key in self._keys.items():
            lower, width = self._bounds(name, priors)
            point[key] = (
                values[name] if width is None else logit(((values[name] - lower) / width).clip(1e-300, 1 - 1e-16))
            )
        return point

    def _bounds(self, name: str, priors: dict[str, list[np.ndarray]]) -> tuple[Any, Any]:
        if self._keys[name] == self.variables[name].name:
            return None, None
        lower, upper = priors[name] if isinstance(self.variables[name].owner.op, pm.Uniform) else (0, 1)
        return lower, upper - lower


def _usual_transforms(variable: Any) -> tuple[type, ...]:
    operation = variable.owner.op
    if isinstance(operation, pm.Beta | pm.Uniform):
        return type(None), LogOddsTransform if isinstance(operation, pm.Beta) else IntervalTransform
    return (type(None),)


def require_free(model: pm.Model, variable: Any, name: str) -> Any:
    """Refuse if a marked variable has been fixed, observed or replaced."""
    if variable not in model.free_RVs or variable not in own_terms(model):
        raise refusal(name, "it is no longer the free variable that build_model declared")
    return variable


def named(model: pm.Model, variables: Sequence[Any] | Any) -> list[str]:
    """The names of variables, which may be given as names, as variables or as their values."""
    items = variables if isinstance(variables, list | tuple) else [variables]
    return [item if isinstance(item, str) else model.values_to_rvs.get(item, item).name for item in items]

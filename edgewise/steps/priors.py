"""Read priors and values out of a `pm.Model`, for steps that must refuse what they cannot sample exactly."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph.traversal import ancestors

from edgewise.errors import InputError

type Point = Mapping[str, np.ndarray]


def refusal(name: str, reason: str) -> InputError:
    """The error for a variable that a Gibbs step cannot sample exactly."""
    return InputError(f"The Gibbs step cannot sample {name!r} exactly: {reason}.")


def prior_parameters(model: pm.Model, name: str, family: Any) -> list[Any]:
    """The symbolic parameters of the free variable `name`, which must follow `family`, such as `pm.Beta`."""
    variable = model[name]
    if variable not in model.free_RVs or not isinstance(variable.owner.op, family):
        raise refusal(name, f"its prior is not {family.__name__}. Leave it out of the step's variables, for NUTS")
    return list(variable.owner.op.dist_params(variable.owner))


def random_inputs(model: pm.Model, expressions: Sequence[Any]) -> set[str]:
    """The names of the free variables on which `expressions` depend directly."""
    free = set(model.free_RVs)
    return {variable.name for variable in ancestors(expressions, blockers=model.basic_RVs) if variable in free}


def refuse_other_terms(model: pm.Model, sampled: Collection[str], known: Collection[str]) -> None:
    """Refuse if a term of the model, other than those named in `known`, depends on a sampled variable."""
    terms = [(term, term.owner.inputs) for term in model.basic_RVs] + [(term, [term]) for term in model.potentials]
    for term, inputs in terms:
        if term.name not in known and (shared := random_inputs(model, inputs).intersection(sampled)):
            raise refusal(min(shared), f"{term.name!r} depends on it too")


def evaluator(model: pm.Model, expressions: Sequence[Any]) -> Callable[[Point], list[np.ndarray]]:
    """A function from a sampler's point to the values of `expressions`. Constants are worked out once."""
    if random_inputs(model, expressions):
        outputs = model.replace_rvs_by_values(expressions)
        return model.compile_fn(outputs, inputs=model.value_vars, on_unused_input="ignore")
    values = pytensor.function([], list(expressions), mode=pytensor.Mode(linker="py", optimizer=None))()
    return lambda point: values

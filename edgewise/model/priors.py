"""Read priors and values out of a `pm.Model`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from edgewise.model.density import Prior

type Point = Mapping[str, np.ndarray]
FAMILIES = (pm.Beta, pm.Uniform, pm.Normal)


def prior_parameters(variable: Any) -> list[Any]:
    """The symbolic parameters of a random variable."""
    return list(variable.owner.op.dist_params(variable.owner))


def as_prior(variable: Any, parameters: Sequence[np.ndarray]) -> Prior:
    """The prior of a variable from one of the `FAMILIES`, given its parameters' values."""
    first, second = parameters
    if isinstance(variable.owner.op, pm.Uniform):
        return Prior(1, 1, first, second)
    return Prior(first, second, 0, 1) if isinstance(variable.owner.op, pm.Beta) else Prior(first, second)


def random_inputs(model: pm.Model, expressions: Sequence[Any]) -> set[str]:
    """The names of the free variables on which `expressions` depend directly."""
    free = set(model.free_RVs)
    return {variable.name for variable in ancestors(expressions, blockers=model.basic_RVs) if variable in free}


def constants(expressions: Sequence[Any]) -> list[np.ndarray]:
    """The values of expressions that depend on no free variable."""
    return pytensor.function(
        [], list(map(pt.as_tensor, expressions)), mode=pytensor.Mode(linker="py", optimizer=None)
    )()


def evaluator(model: pm.Model, expressions: Sequence[Any]) -> Callable[[Point], list[np.ndarray]]:
    """A function from a sampler's point to the values of `expressions`. Constant ones need no compiler."""
    if not random_inputs(model, expressions):
        observed = set(ancestors(expressions)) & set(model.observed_RVs)
        outputs = model.replace_rvs_by_values(expressions) if observed else expressions
        return lambda point: constants(outputs)
    function = model.compile_fn(
        model.replace_rvs_by_values(expressions), inputs=model.value_vars, on_unused_input="ignore"
    )
    return lambda point: function({variable.name: point[variable.name] for variable in model.value_vars})

"""What a model carries for its step: marks on the terms that edgewise declared, which survive `pm.do` and the like."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from edgewise.errors import InputError


@dataclass(frozen=True, eq=False)
class Specification:
    """The `data` over which a model's terms were declared, the names of their `inputs`, and their `observed` values."""

    data: Any
    inputs: tuple[str, ...] = ()
    observed: Mapping[str, np.ndarray] | None = None

    def mark(self, *terms: Any) -> None:
        """Make these terms known by identity. A term of the user's own is never taken for one, whatever its name."""
        for term in terms:
            term.tag.edgewise = self


def own_terms(model: pm.Model) -> list[Any]:
    """The model's marked variables."""
    return [variable for variable in model.basic_RVs if hasattr(variable.tag, "edgewise")]


def specification_of(model: pm.Model, builder: str = "edgewise.build_model") -> Specification:
    if not (terms := own_terms(model)):
        raise InputError(f"This model has no variable made by {builder}.")
    return terms[0].tag.edgewise


def observe(
    name: str,
    observed: np.ndarray,
    inputs: Mapping[str, Any],
    log_probability: Callable[[Any, dict[str, Any]], Any],
    simulate: Callable[[dict[str, np.ndarray], np.random.Generator], np.ndarray],
    dims: tuple[str, ...],
) -> Any:
    """Declare an observed array whose distribution is given for the whole, as functions of the named `inputs`.

    Its log probability is conditional on the graph. `arviz.loo` would take it for a pointwise one and give a misleading
    number, so `pm.compute_log_likelihood` is refused. PyMC has no hook for that but the call itself.
    """
    tensors = [pt.as_tensor(tensor) for tensor in inputs.values()]
    cores = [",".join(f"i{number}_{axis}" for axis in range(tensor.ndim)) for number, tensor in enumerate(tensors)]
    own = ",".join(f"o{axis}" for axis in range(observed.ndim))

    def logp(value: Any, *parameters: Any) -> Any:
        if any(frame.f_code is pm.compute_log_likelihood.__code__ for frame, _ in traceback.walk_stack(None)):
            raise InputError(
                f"Given the graph, the log likelihood of {name!r} cannot compare models. Use fit.log_likelihood(), "
                "which sums the graph out, or edgewise.compare."
            )
        return log_probability(value, dict(zip(inputs, parameters, strict=False)))

    def random(*parameters: np.ndarray, rng: np.random.Generator, size: Any) -> np.ndarray:
        return simulate(dict(zip(inputs, parameters, strict=False)), rng)

    signature = ",".join(f"({core})" for core in [*cores, own]) + f"->({own})"
    shape = np.zeros(observed.shape, np.int8)
    return pm.CustomDist(
        name,
        *tensors,
        shape,
        logp=logp,
        random=random,
        signature=signature,
        dtype="int64",
        observed=observed,
        dims=dims,
    )


def take(tensor: Any, index: Any) -> Any:
    """`tensor[index]`. Given a bare array as an index, PyTensor would inspect its items one by one."""
    return pt.as_tensor(tensor)[pt.as_tensor(index)]


def sum_by(index: np.ndarray, values: Any, count: int) -> Any:
    """The sum of the rows of `values` for each of `count` indices."""
    return pt.zeros((count, *tuple(values.shape)[1:]), dtype=values.dtype)[pt.as_tensor(index)].inc(values)

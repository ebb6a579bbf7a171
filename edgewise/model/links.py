"""The ways in which a variable can enter a term."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Link(NamedTuple):
    """A `function` of a vector, element by element, given NumPy or `pytensor.tensor`; and its `slope`."""

    function: Callable[[Any, Any], Any]
    slope: Callable[[np.ndarray], np.ndarray]


LINKS = {
    "identity": Link(lambda value, _: value, np.ones_like),
    "log": Link(lambda value, math: math.log(value), np.reciprocal),
    "log complement": Link(lambda value, math: math.log1p(-value), lambda value: -1 / (1 - value)),
    "logit": Link(lambda value, math: math.log(value) - math.log1p(-value), lambda value: 1 / (value * (1 - value))),
    # The log of the Poisson rate at which an event has this chance, or at which none has.
    "log rate": Link(
        lambda value, math: math.log(-math.log1p(-value)), lambda value: 1 / ((value - 1) * np.log1p(-value))
    ),
    "log rate of none": Link(lambda value, math: math.log(-math.log(value)), lambda value: 1 / (value * np.log(value))),
}

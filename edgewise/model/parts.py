"""The parts that extend the paper's model, and the named models that combine them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from edgewise.errors import InputError


@dataclass(frozen=True)
class Parts:
    """Which parts are on. With the defaults, none is: that is the paper's model.

    Attributes
    ----------
    coverage
        The pairs that an experiment tested: "all", "nodes", "baits" or "auto", or one of these by experiment name.
    sticky
        False positives concentrate on some baits and preys.
    modules
        Edges concentrate within latent complexes.
    dependence
        Experiments share the artefacts and errors of their assay family, and repeat the experiments that they contain.
    hierarchy
        The error rates of small experiments share a prior for each method.
    scores
        The authors' confidence scores are evidence.
    hubs
        Some nodes have many more edges than others. With "auto", only where the data can tell them from sticky nodes.
    """

    coverage: str | Mapping[str, str] = "all"
    sticky: bool = False
    modules: bool = False
    dependence: bool = False
    hierarchy: bool = False
    scores: bool = False
    hubs: bool | Literal["auto"] = False


MODELS = {
    "paper": Parts(),
    "structured": Parts(coverage="auto", sticky=True, modules=True, dependence=True, scores=True, hubs="auto"),
}


def choose_parts(model: str, **switches: Any) -> Parts:
    """The parts of the named model, changed by those `switches` that are not None."""
    if model not in MODELS:
        raise InputError(f"There is no model {model!r}: choose {' or '.join(map(repr, MODELS))}.")
    return replace(MODELS[model], **{name: value for name, value in switches.items() if value is not None})

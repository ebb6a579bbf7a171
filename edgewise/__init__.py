"""A probability for every edge of a biological network, from noisy evidence, with no gold standard."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `edgewise --help` and the parts that need no PyMC never import it.
_HOMES = {
    "Evidence": "edgewise.evidence",
    "Fit": "edgewise.posterior",
    "GibbsStep": "edgewise.steps",
    "InputError": "edgewise.errors",
    "Tested": "edgewise.evidence",
    "build_model": "edgewise.model",
    "fit": "edgewise.posterior",
    "load": "edgewise.posterior",
    "read": "edgewise.evidence",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edgewise' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

"""A probability for every edge of a biological network, from noisy evidence, with no gold standard."""

from edgewise.lazy import loader

_HOMES = {
    "Evidence": ".evidence",
    "Fit": ".posterior",
    "GibbsStep": ".steps",
    "InputError": ".errors",
    "Tested": ".evidence",
    "build_model": ".model",
    "compare": ".posterior",
    "fit": ".posterior",
    "influence": ".posterior",
    "load": ".posterior",
    "read": ".evidence",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__

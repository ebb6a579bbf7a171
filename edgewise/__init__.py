"""A probability for every edge of a biological network, from noisy evidence, with no gold standard."""

from edgewise.lazy import loader

_HOMES = {
    "Evidence": ".evidence",
    "Feature": ".model.part",
    "Fit": ".workflow.result",
    "GibbsStep": ".steps.gibbs",
    "InputError": ".errors",
    "Part": ".model.part",
    "Plan": ".model.plan",
    "Tested": ".evidence",
    "build_model": ".model.build",
    "check_exact": ".steps.exactness",
    "compare": ".workflow.variants",
    "fit": ".workflow.fitting",
    "influence": ".workflow.variants",
    "load": ".workflow.result",
    "read": ".evidence",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__

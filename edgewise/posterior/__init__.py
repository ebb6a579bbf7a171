"""Fitting, the convergence verdict, storage and export."""

from edgewise.lazy import loader

_HOMES = {"Fit": ".result", "compare": ".variants", "fit": ".fitting", "influence": ".variants", "load": ".storage"}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)

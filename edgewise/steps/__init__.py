"""The PyMC step method, thin, over pure compiled kernels."""

from edgewise.lazy import loader

__all__ = ["GibbsStep"]
__getattr__ = loader(__name__, {"GibbsStep": ".gibbs"})

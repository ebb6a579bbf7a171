"""`Evidence` to `pm.Model`: the paper's model and the parts that extend it.

`design` and the modules that it uses lay the evidence out in arrays, without PyMC. `build` declares the model over
them.
"""

from edgewise.lazy import loader

__all__ = ["build_model"]
__getattr__ = loader(__name__, {"build_model": ".build"})

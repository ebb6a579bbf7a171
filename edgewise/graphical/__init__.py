"""Networks learned from expression, signalling and genotype data (Scutari 2012). Nothing here imports PyMC."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

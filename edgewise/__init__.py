"""A probability for every edge of a biological network, from noisy evidence, with no gold standard."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

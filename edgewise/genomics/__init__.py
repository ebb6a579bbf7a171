"""Genomic prediction and association: Bayesian regression of a trait on its markers (Scutari 2012)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

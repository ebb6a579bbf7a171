"""Genomic prediction and association: Bayesian regression of a trait on its markers (Scutari 2012)."""

from edgewise.lazy import loader

_HOMES = {
    "CrossValidation": ".validation",
    "Genotypes": ".genotypes",
    "MarkerFit": ".result",
    "MarkerStep": ".step",
    "adjust_for_kinship": ".adjustment",
    "build_model": ".fitting",
    "cross_validate": ".fitting",
    "fit": ".fitting",
    "genomic_kinship": ".kinship",
    "is_genotype_file": ".formats",
    "learning_data": ".adjustment",
    "load": ".storage",
    "read_genotypes": ".formats",
    "read_kinship": ".kinship",
    "simulate": ".simulation",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)

"""How good an integration is: against a simulation's truth, a reference, or the functions of the nodes."""

from edgewise.baselines.reference import Reference
from edgewise.evaluation.comparison import compare, with_baselines
from edgewise.evaluation.files import read_annotations, read_complexes, read_pairs
from edgewise.evaluation.function import function_precision, predict_functions
from edgewise.evaluation.metrics import (
    average_precision,
    brier_score,
    calibration,
    calibration_error,
    judged_pairs,
    score,
)
from edgewise.evaluation.quadratic import losses

__all__ = [
    "Reference",
    "average_precision",
    "brier_score",
    "calibration",
    "calibration_error",
    "compare",
    "function_precision",
    "judged_pairs",
    "losses",
    "predict_functions",
    "read_annotations",
    "read_complexes",
    "read_pairs",
    "score",
    "with_baselines",
]

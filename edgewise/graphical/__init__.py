"""Networks learned from expression, signalling and genotype data (Scutari 2012). Nothing here imports PyMC."""

from edgewise.lazy import loader

_HOMES = {
    "Network": ".parameters",
    "add_confidence": ".confidence",
    "all_blankets": ".blankets",
    "association_scan": ".blankets",
    "blanket": ".blankets",
    "column_types": ".dataset",
    "draw": ".drawing",
    "edge_confidence": ".confidence",
    "edge_table": ".learning",
    "equivalence_class": ".equivalence",
    "fit_parameters": ".parameters",
    "independence_test": ".independence",
    "learn": ".learning",
    "network_score": ".scoring",
    "read_measurements": ".reading",
    "relevant_nodes": ".blankets",
    "shrink": ".association",
    "structural_hamming_distance": ".equivalence",
    "untestable_pairs": ".learning",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)

"""Networks learned from expression, signalling and genotype data (Scutari 2012). Nothing here imports PyMC."""

from edgewise.graphical.association import shrink
from edgewise.graphical.blankets import all_blankets, association_scan, blanket, relevant_nodes
from edgewise.graphical.confidence import add_confidence, edge_confidence
from edgewise.graphical.dataset import column_types
from edgewise.graphical.equivalence import equivalence_class, structural_hamming_distance
from edgewise.graphical.independence import independence_test
from edgewise.graphical.learning import edge_table, learn, untestable_pairs
from edgewise.graphical.parameters import Network, fit_parameters
from edgewise.graphical.scoring import network_score

__all__ = [
    "Network",
    "add_confidence",
    "all_blankets",
    "association_scan",
    "blanket",
    "column_types",
    "edge_confidence",
    "edge_table",
    "equivalence_class",
    "fit_parameters",
    "independence_test",
    "learn",
    "network_score",
    "relevant_nodes",
    "shrink",
    "structural_hamming_distance",
    "untestable_pairs",
]

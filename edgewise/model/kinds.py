"""The kinds of edge, and which assays see them.

An edge lies within a stable complex or not, and its two nodes touch or not. That makes four kinds.
"""

import numpy as np

from edgewise.evidence import Evidence
from edgewise.evidence.ontology import BINARY_FAMILIES, COMPLEX_FAMILIES, GENETIC, builtin
from edgewise.model.plan import Plan

KINDS = ("complex_direct", "complex_indirect", "other_direct", "other_indirect")
COMPLEX, OTHER, DIRECT = KINDS[:2], KINDS[2:], KINDS[::2]
PLAIN = ("edge",)
"""The one kind of a model without modules."""

COLUMNS = {"probability": (*PLAIN, *KINDS), "complex_probability": COMPLEX, "direct_probability": DIRECT}
"""The kinds that each reported probability sums."""

ASSAYS = ("complex", "binary", "unknown")


def choose_assays(evidence: Evidence, plan: Plan) -> np.ndarray:
    """For each experiment, whether it recovers whole complexes or tests two nodes alone: one of `ASSAYS`."""

    def assay(family: str) -> str:
        family = family if family in COMPLEX_FAMILIES | BINARY_FAMILIES else builtin().family(family)
        return "complex" if family in COMPLEX_FAMILIES else "binary" if family in BINARY_FAMILIES else "unknown"

    found = {name: assay(family) for name, family in evidence.experiments["family"].items()}
    return np.array(list(plan.choose("assay", found, ASSAYS).values()))


def is_genetic(evidence: Evidence) -> bool:
    """Whether every report is of a genetic interaction, for which complexes and contacts mean nothing."""
    if (evidence.experiments["family"] == "genetic").all():
        return True
    types = [] if evidence.provenance is None else evidence.provenance["type"].unique()
    return len(types) > 0 and all(GENETIC in builtin().ancestors(term) for term in types)

"""Function prediction from a weighted network: a test of edge weights that needs no reference of edges."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.baselines.estimate import Estimate, as_estimate, support_of
from edgewise.baselines.reference import match_nodes
from edgewise.errors import InputError
from edgewise.evaluation.metrics import average_precision

if TYPE_CHECKING:
    from edgewise.posterior.results import Results


def _votes(estimate: Estimate, annotations: pd.DataFrame) -> tuple[sparse.csr_array, sparse.csr_array, pd.Index]:
    """By node and term: the weight of the neighbours that have the term, and whether the node itself has it."""
    if not {"node", "term"} <= set(annotations):
        raise InputError("The annotations need the columns 'node' and 'term'.")
    annotations = annotations[["node", "term"]].dropna()
    support = support_of(estimate.evidence)
    codes, labels = annotations["node"].factorize()
    node = match_nodes(labels, estimate.evidence, "table of functions")[codes]
    term, terms = annotations["term"][node >= 0].factorize(sort=True)
    known = sparse.csr_array((np.ones(len(term)), (node[node >= 0], term)), (support.node_count, len(terms))).sign()
    weights = sparse.csr_array((estimate.score, np.divmod(support.keys, support.node_count)), (support.node_count,) * 2)
    return (weights + weights.T) @ known, known, terms


def predict_functions(result: "Results | Estimate", annotations: pd.DataFrame, count: int = 3) -> pd.DataFrame:
    """Each node's `count` likeliest terms, by the votes of its neighbours. Its own terms have no vote.

    Returns `node`, `term`, `votes` (the summed scores of the edges to neighbours with the term) and `known`.
    """
    estimate = as_estimate(result)
    votes, known, terms = _votes(estimate, annotations)
    cells = votes.tocoo()
    table = pd.DataFrame({"node": cells.row, "term": cells.col, "votes": cells.data})
    table = table.sort_values(["node", "votes", "term"], ascending=[True, False, True], ignore_index=True)
    table = table.groupby("node").head(count).reset_index(drop=True)
    node, term = table["node"].to_numpy(), table["term"].to_numpy()
    return table.assign(node=estimate.evidence.nodes[node], term=terms[term], known=known[node, term] > 0)


def function_precision(result: "Results | Estimate", annotations: pd.DataFrame) -> float:
    """How well the network recovers each annotated node's terms from its neighbours' alone.

    The terms are ranked as in `predict_functions`, and the ranking's average precision is averaged over the nodes.
    """
    votes, known, terms = _votes(as_estimate(result), annotations)
    precisions = []
    for node in np.diff(known.indptr).nonzero()[0]:
        rows = np.zeros((2, len(terms)))
        for row, matrix in zip(rows, (known, votes), strict=True):
            entries = slice(matrix.indptr[node], matrix.indptr[node + 1])
            row[matrix.indices[entries]] = matrix.data[entries]
        precisions.append(average_precision(*rows))
    return float(np.mean(precisions))

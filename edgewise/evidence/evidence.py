"""Who reported which pair, and what each experiment tested."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Tested:
    """The pairs that one experiment tested, as the user gives them, by node name.

    The space is every bait against every prey (all nodes, if `preys` is None), or else the listed `pairs`.
    """

    __test__ = False  # not a test class, whatever its name suggests to pytest

    baits: Sequence[Hashable] | None = None
    preys: Sequence[Hashable] | None = None
    pairs: Sequence[tuple[Hashable, Hashable]] | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """The experimental networks X = (X_1, ..., X_n) over the nodes V.

    Nodes, experiments and rows are in one canonical order, so nothing downstream depends on the order of the input.

    Attributes
    ----------
    nodes
        The node labels. Tables refer to a node by its position here.
    experiments
        A row for each experiment, indexed by name. `method`, `family` (the assay family) and `publication` are text,
        empty where unknown. `members` counts the small experiments pooled into it, and is 1 without pooling.
    reports
        A row for each experiment and pair that it reported, sorted by the integer positions `a` < `b` and then
        `experiment`. `a_is_bait` and `b_is_bait` give the direction: both for a reciprocal hit, neither where the
        roles are unknown. `score` is the authors' confidence, or NaN.
    negatives
        `experiment`, `a`, `b` likewise, for pairs that an experiment states it tested and did not find.
    tested
        The tested space of those experiments for which the user gave one.
    symbols
        Gene symbols by node label, where known.
    account
        What became of every input row, and each input's checksum, in a form that JSON can hold.
    """

    nodes: pd.Index
    experiments: pd.DataFrame
    reports: pd.DataFrame
    negatives: pd.DataFrame
    tested: Mapping[str, Tested] = field(default_factory=dict)
    symbols: Mapping[Hashable, str] = field(default_factory=dict)
    account: Mapping[str, Any] = field(default_factory=dict)

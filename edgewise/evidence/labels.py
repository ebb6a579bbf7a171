"""One order for node labels of any kind, and one for experiments' names."""

import re
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd


def label_key(label: Any) -> tuple[Any, ...]:
    """Numbers come first, then text, then tuples, then anything else."""
    if isinstance(label, str):
        return (1, label)
    if isinstance(label, Real):
        return (0, label)
    if isinstance(label, tuple):
        return (2, [label_key(part) for part in label])
    if isinstance(label, frozenset):
        return (3, sorted(map(label_key, label)))
    return (4, type(label).__name__, repr(label))


def name_key(name: str) -> tuple[Any, ...]:
    """Numbers within names count by their value: E2 comes before E10."""
    parts = re.split(r"([0-9]{1,18})", name)
    return ([int(part) if position % 2 else part for position, part in enumerate(parts)], name)


def label_index(labels: Sequence[Hashable]) -> pd.Index:
    """The labels as a flat index that changes none of them."""
    kinds = set(map(type, labels))
    if kinds == {str} or kinds == {int}:
        return pd.Index(labels)
    return pd.Index(objects(labels), dtype=object, tupleize_cols=False)


def objects(values: Iterable[Any]) -> np.ndarray:
    """A flat array of any values, tuples too."""
    return np.fromiter(values, dtype=object)


def in_order(labels: Iterable[Hashable]) -> list[Hashable]:
    """The distinct labels in canonical order, with NumPy's scalars as Python's."""
    return sorted((label.item() if isinstance(label, np.generic) else label for label in set(labels)), key=label_key)

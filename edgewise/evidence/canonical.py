"""Rows of integer positions, sorted and freed of repeats."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def sorted_groups(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """An order that sorts rows by these columns of non-negative integers, and where in it each distinct row starts."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    code = np.zeros(len(columns[0]), dtype=np.int64)
    span = 1
    for column, size in zip(columns, sizes, strict=True):
        if span * size >= 2**63:
            code, span = np.unique(code, return_inverse=True)[1], len(code)
        code, span = code * size + column, span * size
    order = np.argsort(code)
    return order, np.flatnonzero(np.diff(code[order], prepend=-1))


def distinct_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The first row of each distinct kind, in sorted order."""
    order, starts = sorted_groups(columns)
    return np.minimum.reduceat(order, starts)


def canonical_reports(
    a: np.ndarray,
    b: np.ndarray,
    experiment: np.ndarray,
    a_is_bait: np.ndarray,
    b_is_bait: np.ndarray,
    score: np.ndarray,
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each pair and experiment, with all its roles and its highest score, and the first row that gave it."""
    swap, low, high = a > b, np.minimum(a, b), np.maximum(a, b)
    order, starts = sorted_groups([low, high, experiment])
    first = np.minimum.reduceat(order, starts)
    columns = {
        "experiment": experiment[first],
        "a": low[first],
        "b": high[first],
        "a_is_bait": np.logical_or.reduceat(np.where(swap, b_is_bait, a_is_bait)[order], starts),
        "b_is_bait": np.logical_or.reduceat(np.where(swap, a_is_bait, b_is_bait)[order], starts),
        "score": np.fmax.reduceat(score[order], starts),
    }
    return pd.DataFrame(columns, copy=False), first

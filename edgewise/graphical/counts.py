"""Contingency tables, counted over packed bits.

Each level of each variable is a set of rows, one bit for a row, so a cell's count is an AND and a population count. A
missing value is in no level's set. A stratum keeps only the 512-row blocks in which it has a row, so all strata
together never hold more blocks than there are rows, however many configurations the conditioning variables have.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from edgewise.graphical.blocks import WORDS, intersect, overlap
from edgewise.graphical.compiled import inline_kernel, kernel

MAX_GIVEN = 24


class Counts(NamedTuple):
    """Discrete data, with the strata of the last conditioning set. The next set reuses the variables it starts with."""

    bits: np.ndarray  # a row for each level
    first: np.ndarray  # each variable's first row in `bits`; the last variable has one level, which holds every row
    response: np.ndarray  # the variable that stands for each one as a child: without the rows that intervene on it
    path: np.ndarray  # the conditioning variables, ended by -1
    strata: np.ndarray  # the first stratum at each depth of the path
    entries: np.ndarray  # each stratum's first entry
    offsets: np.ndarray  # the first word of each entry's block
    masks: np.ndarray  # each entry's block
    table: np.ndarray  # one stratum's counts; the margins are in the row and the column after them
    x_log_x: np.ndarray
    null: np.ndarray  # the statistic under each permutation
    state: np.ndarray  # the seed, then room for a random state
    outcome: np.ndarray  # the last test's statistic, degrees of freedom and rows
    imaginary_rows: float
    most_cells: float  # a family with a larger table scores minus infinity
    level: float  # a search needs no exact answer where log p is above this


def count(
    codes: np.ndarray,
    levels: np.ndarray,
    intervened: Mapping[int, np.ndarray],
    *,
    permutations: int = 0,
    seed: int = 0,
    level: float = 1.0,
) -> Counts:
    """Pack `codes` (variables by rows, -1 where missing)."""
    variables, rows = codes.shape
    response = np.arange(variables)
    response[list(intervened)] = variables + np.arange(len(intervened))
    extra = [np.where(where, -1, codes[variable]) for variable, where in intervened.items()]
    levels = np.concatenate([levels, levels[list(intervened)], [1]])
    first = np.concatenate([[0], np.cumsum(levels)])
    blocks = -(-rows // (64 * WORDS))
    bits = _aligned(first[-1] * blocks * WORDS).reshape(first[-1], -1)
    bits[:] = 0
    _pack(codes, first, bits)
    _pack(np.array([*extra, np.zeros(rows)], dtype=codes.dtype), first[variables:], bits)

    most_strata = np.cumprod(np.sort(levels)[::-1][:MAX_GIVEN], dtype=float)
    capacity = blocks + int(np.minimum(most_strata * blocks, rows).sum()) + 1
    entries, offsets = np.empty((2, capacity + 1), dtype=np.int64)
    masks = _aligned(capacity * WORDS)
    entries[:2] = 0, blocks
    offsets[:blocks] = np.arange(blocks) * WORDS
    masks[: blocks * WORDS] = bits[-1]
    strata = np.ones(MAX_GIVEN + 2, dtype=np.int64)
    strata[0] = 0
    sizes = np.arange(rows + 1.0)
    return Counts(
        bits=bits,
        first=first,
        response=response,
        path=np.full(MAX_GIVEN + 1, -1),
        strata=strata,
        entries=entries,
        offsets=offsets,
        masks=masks,
        table=np.zeros((levels.max() + 2, levels.max() + 2), dtype=np.int64),
        x_log_x=special.xlogy(sizes, sizes),
        null=np.zeros(permutations),
        state=np.array([seed, seed], dtype=np.uint64),
        outcome=np.zeros(3),
        imaginary_rows=1.0,
        most_cells=np.inf,
        level=float(np.log(level)),
    )


def _aligned(words: int) -> np.ndarray:
    """Room for `words` words, starting on a cache line."""
    room = np.empty(words + WORDS, dtype=np.uint64)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + words]


@kernel
def _pack(codes: np.ndarray, first: np.ndarray, bits: np.ndarray) -> None:
    rows = codes.shape[1]
    for variable in range(codes.shape[0]):
        for start in range(0, rows, 64):
            chunk = codes[variable, start : start + 64]
            for level in range(first[variable + 1] - first[variable]):
                word = np.uint64(0)
                for row in range(chunk.size):
                    word |= np.uint64(chunk[row] == level) << np.uint64(row)
                bits[first[variable] + level, start // 64] = word


@inline_kernel
def level_count(counts: Counts, variable: int) -> int:
    return counts.first[variable + 1] - counts.first[variable]


@inline_kernel
def stratify(counts: Counts, given: np.ndarray, size: int) -> float:
    """Split the rows by `given[:size]`, and return the number of configurations, empty ones included.

    The strata that hold a row are then numbered from `counts.strata[size]` up to `counts.strata[size + 1]`.
    """
    configurations = 1.0
    for depth in range(size):
        variable = given[depth]
        configurations *= level_count(counts, variable)
        if counts.path[depth] == variable:
            continue
        counts.path[depth], counts.path[depth + 1] = variable, -1
        stratum = counts.strata[depth + 1]
        entry = counts.entries[stratum]
        for whole in range(counts.strata[depth], counts.strata[depth + 1]):
            for level in range(counts.first[variable], counts.first[variable + 1]):
                level_bits = counts.bits[level]
                for source in range(counts.entries[whole], counts.entries[whole + 1]):
                    offset = counts.offsets[entry] = counts.offsets[source]
                    entry += intersect(counts.masks, source, entry, level_bits, offset)
                if entry > counts.entries[stratum]:
                    stratum += 1
                    counts.entries[stratum] = entry
        counts.strata[depth + 2] = stratum
    return configurations


@inline_kernel
def tabulate(counts: Counts, stratum: int, x: int, y: int) -> int:
    """Fill `counts.table` with x against y in one stratum, and return the number of rows in it."""
    table, height, width = counts.table, level_count(counts, x), level_count(counts, y)
    start, stop = counts.entries[stratum], counts.entries[stratum + 1]
    x_first, y_first = counts.first[x], counts.first[y]
    for j in range(width):
        table[height, j] = 0
    rows = 0
    for i in range(height):
        x_bits = counts.bits[x_first + i]
        occupied = width <= 4 or overlap(counts.masks, counts.offsets, start, stop, x_bits, x_bits) > 0
        margin = 0
        for j in range(width):
            y_bits = counts.bits[y_first + j]
            cell = overlap(counts.masks, counts.offsets, start, stop, x_bits, y_bits) if occupied else 0
            table[i, j] = cell
            table[height, j] += cell
            margin += cell
        table[i, width] = margin
        rows += margin
    return rows

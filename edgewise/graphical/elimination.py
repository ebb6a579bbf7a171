"""Exact posterior probabilities in a discrete network, by variable elimination, for many rows at once."""

import math
from collections.abc import Hashable, Mapping

import numpy as np

from edgewise.errors import InputError

MAX_CELLS = 10_000_000

type Factor = tuple[list[Hashable], np.ndarray]  # its hidden variables, and its values with a first axis for the rows


def posterior(
    parents: Mapping[Hashable, list[Hashable]],
    tables: Mapping[Hashable, np.ndarray],
    target: Hashable,
    evidence: Mapping[Hashable, np.ndarray],
    rows: int,
) -> np.ndarray:
    """The target's probabilities (rows by levels), given the codes in `evidence`. `parents` lists parents first."""
    relevant = {target, *evidence}
    for name in reversed(list(parents)):
        if name in relevant:
            relevant.update(parents[name])
    families = {name: [*parents[name], name] for name in parents if name in relevant}
    scopes = {name: [member for member in family if member not in evidence] for name, family in families.items()}
    connected, used = {target}, set()
    while joining := [name for name, scope in scopes.items() if name not in used and connected.intersection(scope)]:
        used.update(joining)
        connected.update(*(scopes[name] for name in joining))

    sizes = {name: tables[name].shape[-1] for name in parents if name in connected}
    order, largest = _elimination_order([set(scopes[name]) for name in used], sizes, target)
    result, step = np.empty((rows, sizes[target])), max(1, MAX_CELLS // 10 // largest)
    for start in range(0, rows, step):
        factors = []
        for name in filter(used.__contains__, families):
            seen = [axis for axis, member in enumerate(families[name]) if member in evidence]
            codes = tuple(evidence[families[name][axis]][start : start + step] for axis in seen)
            factors.append((scopes[name], np.moveaxis(tables[name], seen, range(len(seen)))[codes or None]))
        for name in order:
            scope, values = _multiply([factor for factor in factors if name in factor[0]])
            factors = [factor for factor in factors if name not in factor[0]]
            factors.append(([other for other in scope if other != name], values.sum(axis=1 + scope.index(name))))
        result[start : start + step] = _multiply(factors)[1]
    return result


def _elimination_order(
    scopes: list[set[Hashable]], sizes: dict[Hashable, int], target: Hashable
) -> tuple[list[Hashable], int]:
    """Greedily, the variable whose product is smallest. Also returns the cells of the largest product."""
    linked = {name: set().union(*(scope for scope in scopes if name in scope)) for name in sizes if name != target}
    order, largest = [], sizes[target]
    while linked:
        cells = {name: math.prod(sizes[other] for other in others) for name, others in linked.items()}
        name = min(cells, key=cells.__getitem__)
        if cells[name] > MAX_CELLS:
            raise InputError(f"Predicting {target!r} exactly from so few variables needs too much memory. Give more.")
        others = linked.pop(name)
        for other in others & linked.keys():
            linked[other] = (linked[other] | others) - {name}
        order.append(name)
        largest = max(largest, cells[name])
    return order, largest


def _multiply(factors: list[Factor]) -> Factor:
    """The product, scaled to sum to one in each row, so that nothing underflows."""
    scope: list[Hashable] = []
    product = np.ones(1)
    for names, values in factors:
        before = list(range(len(scope) + 1))
        scope = list(dict.fromkeys([*scope, *names]))
        axes = [0, *(1 + scope.index(name) for name in names)]
        product = np.einsum(product, before, values, axes, list(range(len(scope) + 1)))
        product = product / product.sum(axis=tuple(range(1, product.ndim)), keepdims=True)
    return scope, product

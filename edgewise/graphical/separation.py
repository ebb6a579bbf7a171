"""Learning from tests: PC-stable, and the max-min parents and children (MMPC) that restrict MMHC.

Both look for a set of neighbours that separates two variables. An untestable set separates nothing, so the edge stays.
Neighbours are tried strongest first, and `max_subsets` bounds the sets of one and of two, and
halves for each further variable, so that a hub costs polynomial time.
"""

import math
from itertools import combinations

import numpy as np

from edgewise.graphical.compiled import UNINFORMATIVE, UNTESTABLE, Pointer, kernel
from edgewise.graphical.counts import MAX_GIVEN
from edgewise.graphical.equivalence import Pattern
from edgewise.graphical.independence import Tester
from edgewise.graphical.knowledge import Knowledge
from edgewise.graphical.scoring import Sample

MAX_SUBSETS = 30


def pc_stable(
    tester: Tester, marginal: np.ndarray, knowledge: Knowledge, alpha: float, max_given: int, max_subsets: int
) -> Pattern:
    """Colombo and Maathuis's (2014) PC. `marginal` holds every pair's verdict with nothing given."""
    size, level = len(marginal), math.log(alpha)
    fixed = knowledge.required | knowledge.required.T
    adjacent = (marginal <= level) & ~(knowledge.forbidden & knowledge.forbidden.T) | fixed
    pairs = np.argwhere(np.triu(adjacent & ~fixed))
    separators = np.full((len(pairs), MAX_GIVEN + 1), -1)
    room = np.zeros((3, max(size, MAX_GIVEN) + 1), dtype=np.int64)
    ranking = np.argsort(marginal, axis=1, kind="stable")
    for given in range(1, min(max_given, MAX_GIVEN) + 1):
        arguments = (adjacent.copy(), adjacent, pairs, ranking, separators, room)
        if not _thin(tester.test, tester.sample, *arguments, given, level, max_subsets):
            break

    pattern = Pattern(size, np.argwhere(np.triu(adjacent)).tolist())
    for child, parent in np.argwhere(knowledge.required).tolist():
        pattern.direct(parent, child)
    for child, parent in np.argwhere(adjacent & knowledge.forbidden.T).tolist():
        if pattern.can_direct(parent, child):
            pattern.direct(parent, child)
    triples = [
        (a, middle, b)
        for middle, others in enumerate(pattern.neighbours)
        for a, b in combinations(sorted(others), 2)
        if b not in pattern.neighbours[a]
    ]
    a, middle, b = np.array(triples, dtype=np.int64).reshape(-1, 3).T
    pair_numbers = np.full((size, size), len(pairs), dtype=np.int32)
    pair_numbers[pairs[:, 0], pairs[:, 1]] = np.arange(len(pairs))
    sets = np.vstack([separators, np.full(MAX_GIVEN + 1, -1)])[pair_numbers[a, b]]
    evidence = np.zeros(len(triples))
    _weigh_colliders(tester.test, tester.sample, np.column_stack([a, middle, b]), sets, level, evidence)
    for triple in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 0)]:
        first, collider, second = triples[triple]
        if pattern.can_direct(first, collider) and pattern.can_direct(second, collider):
            pattern.direct(first, collider)
            pattern.direct(second, collider)
    pattern.propagate(may_conflict=True)
    return pattern


def parents_and_children(
    tester: Tester, marginal: np.ndarray, alpha: float, max_given: int, max_subsets: int
) -> np.ndarray:
    """The pairs in which each variable is among the other's parents and children (Tsamardinos et al. 2006)."""
    size = len(marginal)
    weakest = marginal.copy()
    room = np.zeros((5, max(size, MAX_GIVEN) + 1), dtype=np.int64)
    level = math.log(alpha)
    _max_min(tester.test, tester.sample, weakest, room, level, min(max_given, MAX_GIVEN), max_subsets)
    return (weakest <= level) & (level >= weakest.T)


@kernel
def _stands_in(test: Pointer, sample: Sample, x: int, y: int, given: np.ndarray, level: float) -> bool:
    """Whether `given[0]` should have the edge of each end that it determines: it says more, or is an earlier copy."""
    source, stands_in = given[0], True
    for _ in range(2):
        if test(sample, x, x, given, 1) == UNINFORMATIVE:
            given[0] = x
            verdict = test(sample, source, y, given, 1)
            given[0] = source
            stands_in &= verdict <= level or (verdict == UNINFORMATIVE and source < x)
        x, y = y, x
    return stands_in


@kernel
def _weakest(
    test: Pointer,
    sample: Sample,
    x: int,
    y: int,
    pool: np.ndarray,
    first_new: int,
    size: int,
    level: float,
    max_subsets: int,
    room: np.ndarray,
) -> float:
    """The greatest log p given `size` members of the pool, at least one of them from `first_new` on.

    Stops at the first set that separates, and leaves it in `room[0]`. Sets come in colexicographic order, so those of
    the first members come first, and each is written last member first, so that it starts like the one before.
    """
    given, indices, weakest = room[0], room[1], -np.inf
    for i in range(size):
        indices[i] = i
    indices[size - 1], indices[size] = max(size - 1, first_new), -1
    skipped = 1.0  # the sets before the first new one count against the bound
    for i in range(size):
        skipped *= (first_new - i) / (i + 1)
    tested, bound = False, max(1, max_subsets >> max(0, size - 2))
    for _ in range(int(min(max(skipped + 0.5, 0.0), bound)), bound):
        if indices[size - 1] >= pool.size:
            break
        for i in range(size):
            given[i] = pool[indices[size - 1 - i]]
        verdict = test(sample, x, y, given, size)
        tested |= verdict != UNTESTABLE
        if verdict == UNINFORMATIVE and size == 1 and _stands_in(test, sample, x, y, given, level):
            verdict = 0.0
        if weakest < verdict <= 0:
            weakest = verdict
            if verdict > level:
                break
        i = 0
        while indices[i] + 1 == indices[i + 1]:
            indices[i] = i
            i += 1
        indices[i] += 1
    return weakest if tested else np.nan


@kernel
def _thin(
    test: Pointer,
    sample: Sample,
    before: np.ndarray,
    adjacent: np.ndarray,
    pairs: np.ndarray,
    ranking: np.ndarray,
    separators: np.ndarray,
    room: np.ndarray,
    size: int,
    level: float,
    max_subsets: int,
) -> bool:
    """Drop each edge that `size` neighbours of one end separate. Returns whether any test could be made."""
    pool, tested = room[2], False
    for pair in range(pairs.shape[0]):
        for side in range(2):
            x, y = pairs[pair, side], pairs[pair, 1 - side]
            if not adjacent[x, y]:
                break
            members = 0
            for other in ranking[y]:
                if before[x, other] and other != y:
                    pool[members] = other
                    members += 1
            if members < size:
                continue
            weakest = _weakest(test, sample, x, y, pool[:members], np.int64(0), size, level, max_subsets, room)
            tested |= weakest == weakest
            if weakest > level:
                adjacent[x, y] = adjacent[y, x] = False
                for i in range(size):
                    separators[pair, i] = room[0, i]
    return tested


@kernel
def _weigh_colliders(
    test: Pointer, sample: Sample, triples: np.ndarray, sets: np.ndarray, level: float, evidence: np.ndarray
) -> None:
    """A middle variable outside the separating set is a collider as surely as adding it makes the ends dependent."""
    for triple in range(triples.shape[0]):
        a, middle, b, given = triples[triple, 0], triples[triple, 1], triples[triple, 2], sets[triple]
        size, inside = 0, False
        while given[size] >= 0:
            inside |= given[size] == middle
            size += 1
        if not inside:
            given[size] = middle
            without = test(sample, a, b, given, size)
            if level < without <= 0:
                verdict = test(sample, a, b, given, size + 1)
                evidence[triple] = without - verdict if verdict <= 0 else 1e-9


@kernel
def _max_min(
    test: Pointer, sample: Sample, weakest: np.ndarray, room: np.ndarray, level: float, max_given: int, max_subsets: int
) -> None:
    """Raise each entry of `weakest` to the pair's greatest log p given members of the row's set, or past `level`.

    That value only rises as the set grows, so a candidate is brought up to date only when it looks the best.
    """
    variables = weakest.shape[0]
    members, seen, others = room[2], room[3], room[4]  # seen: the members that a candidate was tested with, or -1
    for target in range(variables):
        row, count, checked = weakest[target], 0, 0
        for other in range(variables):
            seen[other] = 0 if row[other] <= level and weakest[other, target] <= level else -1
        while True:
            best = -1
            for other in range(variables):
                if seen[other] >= 0 and row[other] <= level and (best < 0 or row[other] < row[best]):
                    best = other
            if best >= 0 and seen[best] == count:
                members[count], seen[best] = best, -1
                count += 1
                continue
            if best >= 0:
                pool, first_new, seen[best] = members[:count], seen[best], count
            elif checked < count:  # the backward phase: each member against those that joined after it
                best, size, first_new = members[checked], 0, 0
                for i in range(count):
                    if i != checked and row[members[i]] <= level:
                        others[size] = members[i]
                        size += 1
                        first_new += i < checked
                pool = others[:size]
                checked += 1
            else:
                break
            for size in range(1, min(pool.size, max_given) + 1):
                found = _weakest(test, sample, best, target, pool, first_new, size, level, max_subsets, room)
                if found > row[best]:
                    row[best] = found
                if not found <= level:
                    break

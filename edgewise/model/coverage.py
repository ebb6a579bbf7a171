"""What each experiment tested, so that an untested pair is not taken for a negative.

A trial is one chance for an experiment to report a pair. A directed experiment has a trial for each bait and prey, so
it tries a pair of two baits twice. An undirected experiment tries each pair of its space once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgewise.errors import InputError
from edgewise.evidence import Evidence
from edgewise.model.pairs import Adjacency, distinct, node_positions, pair_keys, ranges, starts

RULES = ("all", "nodes", "baits", "auto")
SMALL_EXPERIMENT = 20  # nodes: the paper's cut-off


class NodeCoverage(NamedTuple):
    """Coverage by node, for the kernels that meet pairs which nobody listed.

    `everywhere` experiments try every pair once. Those that try their baits against everything are listed under each
    bait. Each of the remaining, `restricted` experiments has a bit in `bait_bits` and `prey_bits` of its nodes. `idle`
    is that of each experiment's `Space`.
    """

    everywhere: np.ndarray
    directed: np.ndarray
    bait_start: np.ndarray
    bait_experiment: np.ndarray
    restricted: np.ndarray
    bait_bits: np.ndarray
    prey_bits: np.ndarray
    idle: np.ndarray


@dataclass(frozen=True)
class Space:
    """One experiment's baits against its preys, as sorted node positions. None stands for every node.

    Each other node counts as the fraction `idle` of a bait that caught nothing: see `edgewise.model.idle`.
    """

    rule: str
    baits: np.ndarray | None = None
    preys: np.ndarray | None = None
    directed: bool = False
    idle: float = 0.0

    @property
    def square(self) -> bool:
        """Whether the baits are the preys."""
        return self.baits is self.preys

    @property
    def restricted(self) -> bool:
        """Whether the trials of a pair depend on both of its nodes at once."""
        return self.baits is not None and (self.preys is not None or not self.directed)

    def tries(self, bait: np.ndarray, prey: np.ndarray) -> np.ndarray:
        """Whether there is a trial for each bait and prey."""
        forward = _within(bait, self.baits) & _within(prey, self.preys)
        if self.directed or self.square:
            return forward
        return forward | _within(prey, self.baits) & _within(bait, self.preys)

    def trials_of(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The number of trials of each pair."""
        return self.tries(a, b).astype(int) + (self.directed and self.tries(b, a))

    def trial_count(self, node_count: int) -> int:
        """The number of trials over all pairs."""
        baits, preys = (node_count if side is None else len(side) for side in (self.baits, self.preys))
        both = baits if self.baits is None else int(_within(self.baits, self.preys).sum())
        return baits * preys - both - (0 if self.directed else both * (both - 1) // 2)

    def trials_among(self, pairs: Adjacency) -> np.ndarray:
        """The trials of the given pairs: twice the pair's position, plus one where the higher node is the bait."""
        if self.baits is None:
            return 2 * np.arange(len(pairs.pair) // 2)
        length = pairs.start[self.baits + 1] - pairs.start[self.baits]
        entry = ranges(pairs.start[self.baits], length)
        bait, prey = np.repeat(self.baits, length), pairs.partner[entry]
        trial = 2 * pairs.pair[entry].astype(np.int64) + (bait > prey)
        if self.preys is not None:
            trial = trial[_within(prey, self.preys)]
        return trial if self.directed else distinct(trial & ~1)


def _within(nodes: np.ndarray, side: np.ndarray | None) -> np.ndarray:
    return np.ones(len(nodes), bool) if side is None else np.isin(nodes, side, kind="table")


@dataclass(frozen=True)
class Coverage:
    """The tested space of every experiment."""

    spaces: list[Space]
    node_count: int

    @property
    def complete(self) -> bool:
        """Whether every experiment tested every pair."""
        return all(space.baits is None for space in self.spaces)

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Group the nodes that every experiment covers alike: each node's class, and each class's first node."""
        nodes = self.by_node
        keys = [
            (baits.tobytes(), bait_bits.tobytes(), prey_bits.tobytes())
            for baits, bait_bits, prey_bits in zip(
                np.split(nodes.bait_experiment, nodes.bait_start[1:-1]), nodes.bait_bits, nodes.prey_bits, strict=True
            )
        ]
        first: dict[tuple[bytes, ...], int] = {}
        representative = [first.setdefault(key, node) for node, key in enumerate(keys)]
        return np.unique(representative, return_inverse=True)[::-1]

    @cached_property
    def by_node(self) -> NodeCoverage:
        restricted = [index for index, space in enumerate(self.spaces) if space.restricted]
        bits = np.zeros((2, self.node_count, -(-len(restricted) // 64)), np.uint64)
        for bit, index in enumerate(restricted):
            for side, nodes in enumerate((self.spaces[index].baits, self.spaces[index].preys)):
                bits[side, slice(None) if nodes is None else nodes, bit // 64] |= np.uint64(1 << bit % 64)
        nothing = np.empty(0, np.int64)
        baits = [nothing if space.baits is None or space.restricted else space.baits for space in self.spaces]
        bait = np.concatenate(baits)
        experiment = np.repeat(np.arange(len(baits)), [len(nodes) for nodes in baits])
        return NodeCoverage(
            everywhere=np.array([space.baits is None for space in self.spaces]),
            directed=np.array([space.directed for space in self.spaces]),
            bait_start=starts(bait, self.node_count),
            bait_experiment=experiment[np.argsort(bait, kind="stable")],
            restricted=np.array(restricted, np.int64),
            bait_bits=bits[0],
            prey_bits=bits[1],
            idle=np.array([space.idle for space in self.spaces]),
        )


def rows_by_experiment(experiment: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions in `experiment` of each of `count` experiments, in order."""
    return np.split(np.argsort(experiment, kind="stable"), starts(experiment, count)[1:-1])


def choose_coverage(evidence: Evidence, coverage: str | Mapping[str, str]) -> Coverage:
    """Give each experiment the space that the user gave for it, or the one that its rule implies. "all" overrides."""
    names, node_count = evidence.experiments.index, len(evidence.nodes)
    if coverage == "all":
        return Coverage([Space("all")] * len(names), node_count)
    rules = dict.fromkeys(names, coverage) if isinstance(coverage, str) else dict(coverage)
    for name, rule in rules.items():
        if name not in names:
            raise InputError(f"coverage names {name!r}, which is not an experiment.")
        if rule not in RULES:
            raise InputError(f"There is no coverage rule {rule!r}: choose one of {', '.join(RULES)}.")

    a, b, a_is_bait, b_is_bait, experiment = (
        evidence.reports[column].to_numpy() for column in ("a", "b", "a_is_bait", "b_is_bait", "experiment")
    )
    spaces = []
    for name, rows in zip(names, rows_by_experiment(experiment, len(names)), strict=True):
        rule = rules.get(name, "auto")
        has_roles = 2 * (a_is_bait[rows] | b_is_bait[rows]).sum() > len(rows)
        nodes = distinct(a[rows], b[rows])
        if name in evidence.tested and rule != "all":
            spaces.append(_given_space(evidence, name, has_roles))
        elif has_roles and rule in ("baits", "auto"):
            baits = distinct(a[rows][a_is_bait[rows]], b[rows][b_is_bait[rows]])
            spaces.append(Space("baits", baits, directed=True))
        elif rule == "nodes" or (rule != "all" and _looks_partial(a, b, rows, len(nodes), node_count)):
            spaces.append(Space("nodes", nodes, nodes))
        else:
            spaces.append(Space("all"))
    return Coverage(spaces, node_count)


def _given_space(evidence: Evidence, name: str, has_roles: bool) -> Space:
    tested = evidence.tested[name]
    if tested.baits is None:  # listed pairs are trials outside an empty space
        nothing = np.empty(0, np.int64)
        return Space("given", nothing, nothing)
    baits = np.unique(node_positions(evidence.nodes, tested.baits))
    preys = None if tested.preys is None else np.unique(node_positions(evidence.nodes, tested.preys))
    return Space("given", baits, baits if preys is not None and np.array_equal(baits, preys) else preys, has_roles)


def _looks_partial(a: np.ndarray, b: np.ndarray, rows: np.ndarray, own_nodes: int, node_count: int) -> bool:
    """Whether an experiment without bait roles seems to have tested only some of the nodes.

    An experiment that tests a share c of the nodes, and recovers a share s of the pairs that others confirm, finds
    nothing at a node with d such pairs with probability 1 - c + c (1 - s/c)^d. It is taken as partial if some c < 1
    explains its empty nodes at least e^3 (twenty) times better than c = 1.
    """
    if own_nodes < SMALL_EXPERIMENT:  # among so few nodes nearly every pair is a hit, which would make hits worthless
        return False
    if own_nodes < node_count / 10:
        return True
    keys = pair_keys(a, b, node_count)
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    own = np.zeros(len(first), bool)
    own[np.searchsorted(first, rows, side="right") - 1] = True
    others = np.diff(first, append=len(keys)) - own
    confirmed = others >= (2 if (others >= 2).sum() >= 100 else 1)
    degree, recovered = (
        np.bincount(np.concatenate([a[first[chosen]], b[first[chosen]]]), minlength=node_count)
        for chosen in (confirmed, confirmed & own)
    )
    if recovered.sum() in (0, degree.sum()):
        return False
    share = recovered.sum() / degree.sum()
    tested = np.linspace(1, share, 10, endpoint=False)[:, None]
    empty = (1 - tested + tested * (1 - share / tested) ** degree[degree > 0]).clip(1e-12)
    log_likelihood = np.log(np.where(recovered[degree > 0] == 0, empty, 1 - empty)).sum(axis=1)
    return bool(log_likelihood.max() - log_likelihood[0] > 3)

"""Artefacts: pairs that one assay family reports again and again, whether or not they are edges.

Artefacts fall on pairs as Poisson events, which favour the family's sticky nodes. Each trial of the pair by one of the
family's screens picks an event up at that screen's rate, and the first event that any trial picks up is reported. What
tells an artefact from an edge is the silence of the other families.
"""

from typing import Any, NamedTuple

import numpy as np

from edgewise.evidence import Evidence
from edgewise.model.coverage import Coverage, Space
from edgewise.model.hubs import WEIGHT, level_probabilities
from edgewise.model.trials import Hits

LEAST_HITS = 100  # of a screen that takes part: a smaller one says too little about its own rate
LEAST_REPEATED = 20
LEAST_RATE = 0.15  # what is repeated more rarely is an ordinary false positive
MOST_SCREENS, MOST_CLASSES = 8, 128
LEVEL_PRIOR = level_probabilities(0.25)
LEVEL_WEIGHT = WEIGHT / (LEVEL_PRIOR @ WEIGHT)


class Family(NamedTuple):
    """One family's screens (`experiment`), and its candidates: the pairs (a, b) that they reported.

    Nodes that the screens cover alike form a class. Each two classes have a `pattern`, and each pattern a number of
    `trials` in each screen. `hit` lists the candidates' hits, with the `screen` of each, from `hit_start` on.
    """

    experiment: np.ndarray
    node_class: np.ndarray
    pattern: np.ndarray
    trials: np.ndarray
    a: np.ndarray
    b: np.ndarray
    own_pattern: np.ndarray
    hit_start: np.ndarray
    hit: np.ndarray
    screen: np.ndarray


class Artefacts(NamedTuple):
    """The `families` by name. Their screens and candidates are numbered throughout.

    `experiment` is that of each screen, and `of_hit` the candidate of each hit or -1.
    """

    families: dict[str, Family]
    experiment: np.ndarray
    of_hit: np.ndarray

    def screens(self) -> list[tuple[Family, slice]]:
        """Each family, and the place of its screens."""
        ends = np.cumsum([len(family.experiment) for family in self.families.values()]).tolist()
        return [
            (own, slice(end - len(own.experiment), end)) for own, end in zip(self.families.values(), ends, strict=True)
        ]


def pick_up_chance(trials: Any, rate: Any) -> Any:
    """For each pattern of `trials`, the chance that any picks an event up. This serves NumPy, Numba and PyTensor."""
    return -np.expm1(trials @ np.log1p(-rate))


def _classes(spaces: list[Space], node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first node of each class, and the class of each node."""
    code = np.zeros(node_count, np.int64)
    for bit, side in enumerate(side for space in spaces for side in (space.baits, space.preys)):
        code[slice(None) if side is None else side] += 1 << bit
    return np.unique(code, return_index=True, return_inverse=True)[1:]


def identified_families(
    evidence: Evidence, coverage: Coverage, hits: Hits, pair: np.ndarray, fresh: np.ndarray
) -> dict[str, np.ndarray]:
    """The largest screens of each family whose artefacts can be told from edges.

    They must repeat one another, and so must the experiments outside the family, on pairs that it reported too.
    Otherwise few edges and many artefacts would fit as well as the reverse.
    """
    names = evidence.experiments["family"].to_numpy()
    size = np.bincount(hits.experiment[hits.inside & fresh], minlength=len(names))
    large = np.argsort(-size, kind="stable")[: (size >= LEAST_HITS).sum()]
    once = fresh & (np.diff(hits.row, prepend=-1) > 0)
    pair, experiment, families = pair[once], hits.experiment[once], {}
    for name in sorted(set(names[large]) - {""}):
        screens = large[names[large] == name][:MOST_SCREENS]
        while len(_classes([coverage.spaces[index] for index in screens], coverage.node_count)[0]) > MOST_CLASSES:
            screens = screens[:-1]
        within, outside = (
            np.bincount(pair, np.isin(experiment, screens)),
            np.bincount(pair, (names != name)[experiment]),
        )
        if min((within > 1).sum(), ((within > 0) & (outside > 1)).sum()) >= LEAST_REPEATED:
            families[name] = np.sort(screens)
    return families


def lay_out_artefacts(
    screens: dict[str, np.ndarray], coverage: Coverage, hits: Hits, hit_pair: np.ndarray, a: np.ndarray, b: np.ndarray
) -> Artefacts:
    """Find the candidates of each family of `screens`, among the listed pairs (a, b)."""
    families: dict[str, Family] = {}
    of_hit = np.full(len(hit_pair), -1, np.int32)
    for name, own in screens.items():
        spaces, theirs = [coverage.spaces[index] for index in own], np.isin(hits.experiment, own) & hits.inside
        first, node_class = _classes(spaces, coverage.node_count)
        ends = np.repeat(first, len(first)), np.tile(first, len(first))
        trials = np.column_stack([space.trials_of(*ends) for space in spaces])
        _, example, pattern = np.unique(trials @ 3 ** np.arange(len(own)), return_index=True, return_inverse=True)
        hit = np.flatnonzero(theirs)
        pair, start, candidate = np.unique(hit_pair[hit], return_index=True, return_inverse=True)
        of_hit[hit] = sum(len(family.a) for family in families.values()) + candidate
        pattern = pattern.reshape(len(first), -1)
        families[name] = Family(
            experiment=own,
            node_class=node_class,
            pattern=pattern,
            trials=trials[example].astype(float),
            a=a[pair],
            b=b[pair],
            own_pattern=pattern[node_class[a[pair]], node_class[b[pair]]].astype(np.int32),
            hit_start=np.append(start, len(hit)),
            hit=hit,
            screen=np.searchsorted(own, hits.experiment[hit]),
        )
    return Artefacts(families, np.concatenate([np.empty(0, np.int64), *screens.values()]), of_hit)

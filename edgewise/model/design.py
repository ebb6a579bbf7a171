"""The evidence laid out in the arrays over which the model is declared and sampled."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from edgewise.errors import InputError
from edgewise.evidence import Evidence
from edgewise.model.artefacts import Artefacts, identified_families, lay_out_artefacts
from edgewise.model.coverage import Coverage, choose_coverage
from edgewise.model.dependence import CONTAINED, Echoes, lay_out_echoes
from edgewise.model.hierarchy import Methods, group_by_method
from edgewise.model.idle import idle_shares, with_idle_baits
from edgewise.model.pairs import (
    Adjacency,
    Ordered,
    adjacency,
    distinct,
    ordered,
    pair_keys,
    pair_positions,
    ranges,
    starts,
)
from edgewise.model.parts import Parts
from edgewise.model.reputation import reputations
from edgewise.model.scores import Bands, lay_out_bands
from edgewise.model.sticky import Weights, lay_out_weights
from edgewise.model.trials import Hits, find_hits, find_stated_misses

MOST_PAIRS_LISTED_WHOLE = 5_000_000


class Groups(NamedTuple):
    """Groups of exchangeable pairs: the same reports, and the same `prior` (NaN where the density applies).

    `report_experiment[report_start[g]:report_start[g + 1]]` are the experiments that reported the pairs of group g.
    """

    size: np.ndarray
    prior: np.ndarray
    report_start: np.ndarray
    report_experiment: np.ndarray


class Kinds(NamedTuple):
    """The distinct combinations of experiment, echo rate and score band (-1 for none), and that of each hit."""

    experiment: np.ndarray
    echo: np.ndarray
    band: np.ndarray
    of_hit: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """What the model and its step know of the evidence.

    A pair is listed if it was reported, has a stated negative result or has a prior of its own. In the `plain` design,
    the paper's, listed pairs with the same reports form a group, and a last group holds all unlisted pairs. Otherwise
    each listed pair is a group of one, and the unlisted pairs are summed out of the likelihood.

    Attributes
    ----------
    a, b, group
        The nodes and the group of each listed pair, in order.
    hit_pair
        The listed pair of each hit.
    extra_pair, extra_experiment
        Trials outside their experiment's space.
    """

    parts: Parts
    coverage: Coverage
    hits: Hits
    a: np.ndarray
    b: np.ndarray
    group: np.ndarray
    groups: Groups
    hit_pair: np.ndarray
    extra_pair: np.ndarray
    extra_experiment: np.ndarray
    evidence: Evidence
    plain: bool

    @property
    def node_count(self) -> int:
        return self.coverage.node_count

    @property
    def experiment_count(self) -> int:
        return len(self.coverage.spaces)

    @property
    def pair_count(self) -> int:
        """All pairs, listed or not."""
        return self.node_count * (self.node_count - 1) // 2

    @cached_property
    def adjacency(self) -> Adjacency:
        return adjacency(self.a, self.b, self.node_count)

    @cached_property
    def listed(self) -> Ordered:
        return ordered(self.a, self.b, self.node_count)

    @cached_property
    def hit_count(self) -> np.ndarray:
        """Each experiment's number of hits."""
        return np.bincount(self.hits.experiment, minlength=self.experiment_count)

    @cached_property
    def trial_count(self) -> np.ndarray:
        """Each experiment's number of trials."""
        inside = np.array([space.trial_count(self.node_count) for space in self.coverage.spaces], float)
        return inside + np.bincount(self.extra_experiment, minlength=self.experiment_count)

    @cached_property
    def pair_trials(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and experiment of those trials of each listed pair that its two nodes do not tell one by one."""
        restricted = self.coverage.by_node.restricted
        pairs = [self.coverage.spaces[index].trials_among(self.adjacency) >> 1 for index in restricted]
        experiment = np.repeat(restricted, [len(own) for own in pairs])
        pair = np.concatenate([self.extra_pair, *pairs])
        experiment = np.concatenate([self.extra_experiment, experiment]).astype(np.int32)
        return starts(pair, len(self.a)), experiment[np.argsort(pair, kind="stable")]

    @cached_property
    def _stickiness(self) -> tuple[Weights, np.ndarray]:
        hits = self.hits if self.parts.sticky else self.hits._replace(inside=np.zeros_like(self.hits.inside))
        return lay_out_weights(
            self.coverage, hits, reputations(self._screens.values(), self.coverage, hits, self.hit_pair)
        )

    @property
    def weights(self) -> Weights:
        return self._stickiness[0]

    @property
    def exposure(self) -> np.ndarray:
        """The sum, over each experiment's trials, of the product of the bait's and the prey's weight."""
        return self.trial_count + self._stickiness[1]

    @cached_property
    def echoes(self) -> Echoes:
        if not self.parts.dependence:
            nothing = np.empty(0, np.int64)
            return Echoes(nothing, nothing, nothing, np.full(len(self.hit_pair), -1))
        return lay_out_echoes(self.evidence, self.coverage, self.hits, self.hit_pair, self.adjacency)

    @cached_property
    def fresh(self) -> np.ndarray:
        """Whether each hit is news, and not a report of an experiment that its own contains."""
        return np.append(self.echoes.context != CONTAINED, True)[self.echoes.of_hit]

    @cached_property
    def _screens(self) -> dict[str, np.ndarray]:
        # Without modules, the complexes that only one kind of assay can see would be taken for its artefacts.
        if not (self.parts.dependence and self.parts.modules):
            return {}
        return identified_families(self.evidence, self.coverage, self.hits, self.hit_pair, self.fresh)

    @cached_property
    def artefacts(self) -> Artefacts:
        return lay_out_artefacts(self._screens, self.coverage, self.hits, self.hit_pair, self.a, self.b)

    @cached_property
    def hubs(self) -> bool:
        """Whether the graph has hubs.

        Proteins that stick in every screen look like hubs, and so do baits whose role is unknown. Left to choose, the
        model has hubs only beside stickiness, and if most hits are of screens with roles that another family checks.
        """
        if self.parts.hubs != "auto":
            return bool(self.parts.hubs)
        screens = self.artefacts.experiment
        checked = self.hit_count[screens] @ self.coverage.by_node.directed[screens]
        return bool(self.parts.sticky and 2 * checked > len(self.hit_pair))

    @cached_property
    def methods(self) -> Methods:
        if not self.parts.hierarchy:
            return Methods([], np.full(self.experiment_count, -1))
        return group_by_method(self.evidence, self.coverage)

    @cached_property
    def kinds(self) -> Kinds:
        columns = (self.hits.experiment, self.echoes.of_hit + 1, self.bands.of_hit + 1)
        shape = (self.experiment_count, len(self.echoes.context) + 1, len(self.bands.experiment) + 1)
        keys, of_hit = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
        experiment, echo, band = np.unravel_index(keys, shape)
        return Kinds(experiment, echo - 1, band - 1, of_hit.astype(np.int32))

    @cached_property
    def bands(self) -> Bands:
        return lay_out_bands(self.evidence, self.hits, self.fresh & self.parts.scores)


def lay_out(
    evidence: Evidence, parts: Parts, pair_priors: pd.DataFrame | None = None, per_pair: bool = False
) -> Design:
    """Lay `evidence` out for a model with these `parts`. With `per_pair`, every pair is a listed group of one."""
    node_count = len(evidence.nodes)
    if len(evidence.experiments) < 2:
        raise InputError(
            f"The evidence holds {'one' if len(evidence.experiments) else 'no'} experiment. Error rates are learned "
            "from how experiments agree, which takes at least two, and three to pin them down."
        )
    if len(evidence.reports) == 0:
        raise InputError("No experiment reports any pair.")
    coverage = choose_coverage(evidence, parts.coverage)
    hits = find_hits(evidence, coverage)
    miss_experiment, miss_keys = find_stated_misses(evidence, coverage)
    prior_keys, prior_values = _pair_priors(evidence, pair_priors)
    hit_keys = pair_keys(hits.bait, hits.prey, node_count)
    keys = distinct(hit_keys, miss_keys, prior_keys, _every_pair(node_count if per_pair else 0))
    a, b = (nodes.astype(np.int32) for nodes in np.divmod(keys, node_count))
    hit_pair = np.searchsorted(keys, hit_keys)
    if not coverage.complete:
        coverage = with_idle_baits(coverage, idle_shares(coverage, hits, hit_pair, a, b))
    prior = np.full(len(keys), np.nan)
    prior[np.searchsorted(keys, prior_keys)] = prior_values

    groups = Groups(np.ones(len(keys), np.int64), prior, starts(hit_pair, len(keys)), hits.experiment.astype(np.int32))
    group = np.arange(len(keys))
    has_scores = parts.scores and evidence.reports["score"].notna().any()
    with_hubs = parts.hubs and parts.hubs != "auto"
    plain = coverage.complete and not (
        parts.sticky or parts.modules or with_hubs or parts.dependence or parts.hierarchy or has_scores
    )
    if plain and not per_pair:
        groups, group = _merge_alike(groups, len(coverage.spaces), node_count * (node_count - 1) // 2 - len(keys))
    extra_pair = np.concatenate([hit_pair[~hits.inside], np.searchsorted(keys, miss_keys)])
    extra_experiment = np.concatenate([hits.experiment[~hits.inside], miss_experiment])
    return Design(parts, coverage, hits, a, b, group, groups, hit_pair, extra_pair, extra_experiment, evidence, plain)


def _merge_alike(pairs: Groups, experiment_count: int, unlisted: int) -> tuple[Groups, np.ndarray]:
    """Merge the pairs that have the same reports and prior, smallest group first, and add one for the unlisted."""
    # A pattern is known by the sum of its experiments' 64-bit tokens. Of a million patterns, two collide once in 10^7.
    token = np.random.default_rng(0).integers(2**64, size=experiment_count, dtype=np.uint64)
    total = np.concatenate([np.zeros(1, np.uint64), np.cumsum(token[pairs.report_experiment])])
    pattern = np.diff(total[pairs.report_start]) + pairs.prior.view(np.uint64)
    _, first, group, size = np.unique(pattern, return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(size, kind="stable")
    first, group, size = first[order], np.argsort(order)[group], size[order]
    length = np.diff(pairs.report_start)[first]
    return Groups(
        size=np.append(size, unlisted),
        prior=np.append(pairs.prior[first], np.nan),
        report_start=np.cumsum(np.concatenate([[0], length, [0]])),
        report_experiment=pairs.report_experiment[ranges(pairs.report_start[first], length)],
    ), group


def _every_pair(node_count: int) -> np.ndarray:
    if node_count * (node_count - 1) // 2 > MOST_PAIRS_LISTED_WHOLE:
        raise InputError(f"A variable for each pair of {node_count:,} nodes is past the limit of 5 million pairs.")
    return pair_keys(*np.triu_indices(node_count, 1), node_count)


def _pair_priors(evidence: Evidence, table: pd.DataFrame | None) -> tuple[np.ndarray, np.ndarray]:
    if table is None:
        return np.empty(0, np.int64), np.empty(0)
    if missing := [column for column in ("a", "b", "probability") if column not in table]:
        raise InputError(f"pair_priors has no column {missing[0]!r}: it needs a, b and probability.")
    keys = pair_keys(*pair_positions(evidence.nodes, zip(table["a"], table["b"], strict=True)), len(evidence.nodes))
    values = pd.to_numeric(table["probability"], errors="coerce").to_numpy(float)
    conflicting = pd.Series(values).groupby(keys).transform("nunique").to_numpy() > 1
    for faulty, fault in [
        (~((values > 0) & (values < 1)), "is not strictly between 0 and 1"),
        (conflicting, "differs"),
    ]:
        if faulty.any():
            row = table.iloc[int(faulty.argmax())]
            raise InputError(f"The prior probability given for {row['a']} and {row['b']} {fault}.")
    return keys, values

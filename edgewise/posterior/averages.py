"""Sum up the draws as they arrive, so that the per-pair graph never enters the trace."""

from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.special import expit

from edgewise.model.design import Design
from edgewise.steps.chain import RATES, Values
from edgewise.steps.concentration import mean_one
from edgewise.steps.conditional import condition, modules_given
from edgewise.steps.kernels import compute_posterior, kernel
from edgewise.steps.reports import COVERED
from edgewise.steps.silence import sample_unlisted_edges

BATCHES = 5  # of each chain, for the Monte Carlo error
SNAPSHOT_BYTES, FEWEST_SNAPSHOTS, MOST_SNAPSHOTS = 12_000_000, 100, 2000
SNAPSHOT = {
    **dict.fromkeys(RATES[:2], ("experiment",)),
    "density": (),
    "echo_rate": ("echo",),
    "module": ("node",),
    "module_density": ("label",),
    "hub_level": ("node",),
    "artefact_rate": ("screen",),
    "artefact_density": ("family",),
    "artefact_level": ("family", "node"),
    "edges": ("byte",),
}
SNAPSHOT_TYPES = {
    "module": np.int32,
    "module_density": np.float32,
    "hub_level": np.int8,
    "artefact_level": np.int8,
}


@kernel
def _place_edges(
    group: np.ndarray, pairs_left: np.ndarray, edges_left: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Let each group's edges fall on its pairs at random."""
    present = np.empty(len(group), np.bool_)
    for pair, own in enumerate(group):
        present[pair] = edges_left[own] > 0 and rng.random() * pairs_left[own] < edges_left[own]
        edges_left[own] -= present[pair]
        pairs_left[own] -= 1
    return present


class Averages:
    """Running sums for each chain, and a thinned set of whole states."""

    def __init__(self, design: Design, chains: int, draws: int, random_seed: int) -> None:
        self.design, self.draws = design, draws
        self._rngs = np.random.default_rng([random_seed, 1]).spawn(chains)
        self._sums: list[defaultdict[str, Any]] = [defaultdict(float) for _ in range(chains)]
        self._batch_size = max(1, draws // BATCHES)
        self._false_reports = np.zeros((chains, draws, design.experiment_count))
        self._edge_count = np.zeros((chains, draws))
        size = len(design.a) // 8 + 16 * design.experiment_count + 8 * design.node_count * design.parts.modules
        size += design.node_count * (design.hubs + len(design.artefacts.families))
        self._snapshot_every = max(
            1, chains * draws // np.clip(SNAPSHOT_BYTES // size, FEWEST_SNAPSHOTS, MOST_SNAPSHOTS)
        )
        self._snapshots: list[list[Values]] = [[] for _ in range(chains)]
        group = np.repeat(np.arange(len(design.groups.size)), np.diff(design.groups.report_start))
        once = slice(None) if design.plain else np.diff(design.hits.row, prepend=-1) > 0  # of a reciprocal report
        shape = (design.experiment_count, len(design.groups.size))
        self._reported = sparse.csr_array(
            (np.ones(len(group))[once], (design.groups.report_experiment[once], group[once])), shape
        )

    def add(self, chain: int, draw: int, values: Values) -> None:
        """Take in one draw of all the model's variables."""
        design, groups, sums, rng = self.design, self.design.groups, self._sums[chain], self._rngs[chain]
        edges = values["edges"]
        self._edge_count[chain, draw] = edges.sum()
        self._false_reports[chain, draw] = self._reported @ (groups.size - edges)
        if design.plain:
            alpha, beta = (values[name] for name in RATES[:2])
            groups = groups._replace(prior=values.get("pair_density", groups.prior))
            log_odds = compute_posterior(groups, float(values.get("density", 0.5)), alpha, beta)
            sums["report"] += np.log((1 - beta) * (1 - alpha) / (alpha * beta))
        else:
            given = condition(design, values)
            log_odds, modules = given.log_odds, modules_given(design.node_count, values)
            sums["report"] += given.hit_log_factor
            coverage = design.coverage.by_node
            hidden = sample_unlisted_edges(coverage, given.silence, design.listed, given.sparse, *modules, rng)
            self._edge_count[chain, draw] += len(hidden)
            sums["unlisted_degree"] += np.bincount(hidden.ravel(), minlength=design.node_count)
            sums["covered"] += given.belief[:, 0, COVERED]
            if "stickiness" in values:
                sums["weight"] += mean_one(design.weights, values["stickiness"])
        if "pair_density" in values:
            sums["pair_density"] += values["pair_density"]
        sums["batch"] += expit(log_odds)
        if (draw + 1) % self._batch_size == 0:
            batch = sums.pop("batch") / self._batch_size
            sums["batches"] += batch
            sums["squares"] += batch**2
        if draw % self._snapshot_every == 0:
            self._snapshots[chain].append(self._snapshot(values, rng))

    def _snapshot(self, values: Values, rng: np.random.Generator) -> Values:
        """The state, with one bit for each listed pair."""
        present = _place_edges(self.design.group, self.design.groups.size.copy(), values["edges"].copy(), rng)
        kept = {name: values[name] for name in SNAPSHOT if name in values} | {"edges": np.packbits(present)}
        return {name: np.asarray(value, SNAPSHOT_TYPES.get(name)) for name, value in kept.items()}

    def derived(self) -> dict[str, Any]:
        """The draws of quantities that follow from the graph, for the trace's posterior."""
        false_share = self._false_reports / np.maximum(self._reported @ self.design.groups.size, 1)
        return {
            "false_discovery_rate": (("chain", "draw", "experiment"), false_share),
            "edge_count": (("chain", "draw"), self._edge_count),
        }

    def groups(self) -> dict[str, xr.Dataset]:
        """The trace's further groups: `means` over all draws, and `snapshots`."""
        design, chains = self.design, len(self._sums)

        def total(name: str) -> Any:
            return sum(sums[name] for sums in self._sums)

        def mean(name: str) -> Any:
            return total(name) / (chains * self.draws)

        batches = chains * (self.draws // self._batch_size)
        probability = ((total("batches") * self._batch_size + total("batch")) / (chains * self.draws)).clip(0, 1)
        variance = (total("squares") - total("batches") ** 2 / batches) / (batches - 1)
        unlisted = design.node_count - 1 - np.diff(design.adjacency.start)
        report = mean("report")[design.hits.experiment] if design.plain else mean("report")
        prior = mean("pair_density") if "pair_density" in self._sums[0] else design.groups.prior
        means = {
            "a": ("pair", design.a),
            "b": ("pair", design.b),
            "probability": ("pair", probability[design.group]),
            "monte_carlo_error": ("pair", np.sqrt(variance.clip(0) / batches)[design.group]),
            "prior": ("pair", prior[design.group]),
            "unlisted_degree": ("node", unlisted * probability[-1] if design.plain else mean("unlisted_degree")),
            "report_log_factor": ("report", np.bincount(design.hits.row, report)),
            "echo_experiment": ("echo", design.echoes.experiment),
            "echo_context": ("echo", design.echoes.context),
            "idle_share": ("experiment", design.coverage.by_node.idle),
        }
        if design.artefacts.families:
            echo, candidate = design.echoes.of_hit + 1, design.artefacts.of_hit
            covered = np.append(mean("covered"), 0)[candidate] * (1 - probability[design.hit_pair])
            repeats, hits = (np.bincount(echo, own, len(design.echoes.silent) + 1)[1:] for own in (covered, None))
            means |= {
                "screen_experiment": ("screen", design.artefacts.experiment),
                "echo_by_artefacts": ("echo", repeats / (hits + design.echoes.silent)),
            }
        if design.parts.sticky and len(design.weights.side):
            weights = design.weights
            means |= {
                "weight_mean": ("weight", mean("weight") / weights.multiplicity),
                "weight_node": ("weight", weights.node),
                "weight_experiment": ("weight", weights.side_experiment[weights.side]),
                "weight_role": ("weight", weights.side_role[weights.side]),
            }
        states = [state for own in self._snapshots for state in own]
        snapshots = {
            name: (("snapshot", *SNAPSHOT[name]), np.array([state[name] for state in states])) for name in states[0]
        }
        return {"means": xr.Dataset(means), "snapshots": xr.Dataset(snapshots)}

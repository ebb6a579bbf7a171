"""The whole latent graph, unlisted pairs included, from the states that a fit keeps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from edgewise.model.coverage import Coverage
from edgewise.model.pairs import Ordered, find, module_pairs, ordered, pair_keys
from edgewise.steps.chain import Values
from edgewise.steps.conditional import modules_given, silence_given, sparse_given
from edgewise.steps.silence import Silence, sample_unlisted_edges, silent_factors, weigh_silence

OFTEN_TOGETHER = 0.05


@dataclass(frozen=True, eq=False)
class LatentGraph:
    """Works in node positions. `means` and `snapshots` are those groups of the trace."""

    coverage: Coverage
    sticky: bool
    means: xr.Dataset
    snapshots: xr.Dataset

    @cached_property
    def keys(self) -> np.ndarray:
        """The listed pairs."""
        return pair_keys(self.means["a"].to_numpy(), self.means["b"].to_numpy(), self.coverage.node_count)

    @cached_property
    def listed(self) -> Ordered:
        return ordered(self.means["a"].to_numpy(), self.means["b"].to_numpy(), self.coverage.node_count)

    @cached_property
    def states(self) -> list[Values]:
        arrays = {str(name): array.to_numpy() for name, array in self.snapshots.items()}
        return [
            {name: array[index] for name, array in arrays.items()} for index in range(self.snapshots.sizes["snapshot"])
        ]

    def silence(self, state: Values) -> Silence:
        return silence_given(self.coverage, self.sticky, state)

    def prior(self, state: Values, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The prior probability of each pair in one state, unless it has one of its own."""
        module, density = modules_given(self.coverage.node_count, state)
        between = sparse_given(self.coverage.node_count, state).between(a, b)
        return np.where(module[a] == module[b], density[module[a]], between)

    def probability(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The posterior probability of each pair."""
        listed = find(self.keys, pair_keys(a, b, self.coverage.node_count))
        probability = np.where(listed >= 0, self.means["probability"].to_numpy()[listed], 0.0)
        a, b = a[listed < 0].astype(np.int64), b[listed < 0].astype(np.int64)
        if self.coverage.complete and not {"module", "hub_level"} & set(self.snapshots):  # all unlisted pairs are alike
            a, b = a[:1], b[:1]
        total = np.zeros(len(a))
        for state in self.states if len(a) else ():
            prior = self.prior(state, a, b)
            odds = prior * silent_factors(self.coverage.by_node, self.silence(state), a, b)
            total += odds / (1 - prior + odds)
        probability[listed < 0] = total / len(self.states)
        return probability

    @cached_property
    def together(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs (a, b) that often share a module, and how often."""
        count = self.coverage.node_count
        keys = [pair_keys(*module_pairs(state["module"]), count) for state in self.states if "module" in state]
        pairs, times = np.unique(np.concatenate([np.empty(0, np.int64), *keys]), return_counts=True)
        often = times >= OFTEN_TOGETHER * len(self.states)
        return *np.divmod(pairs[often], count), times[often] / len(self.states)

    def draw(self, state: Values, rng: np.random.Generator) -> np.ndarray:
        """The edges of a state, as rows (a, b), with those among the unlisted pairs drawn now."""
        listed = self.keys[np.unpackbits(state["edges"], count=len(self.keys)) > 0]
        return self._complete(listed, state, self.silence(state), rng)

    def draw_from_prior(self, state: Values, rng: np.random.Generator) -> np.ndarray:
        """The edges of a new graph, given only a state's modules and densities."""
        own = self.means["prior"].to_numpy()
        prior = np.where(np.isnan(own), self.prior(state, *np.divmod(self.keys, self.coverage.node_count)), own)
        blind = weigh_silence(self.coverage.by_node, np.ones(len(self.coverage.spaces)))
        return self._complete(self.keys[rng.random(len(prior)) < prior], state, blind, rng)

    def _complete(self, listed: np.ndarray, state: Values, silence: Silence, rng: np.random.Generator) -> np.ndarray:
        count = self.coverage.node_count
        prior = sparse_given(count, state), *modules_given(count, state)
        hidden = sample_unlisted_edges(self.coverage.by_node, silence, self.listed, *prior, rng)
        return np.concatenate([np.column_stack(np.divmod(listed, count)), hidden])

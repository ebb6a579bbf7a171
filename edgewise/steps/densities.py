"""Update the graph's prior, given its edges: the densities, the hubs, and how readily nodes stay alone."""

from collections.abc import Collection

import numpy as np

from edgewise.model.design import Design
from edgewise.model.distributions import DISCOUNT
from edgewise.model.pairs import ordered
from edgewise.steps.chain import Values
from edgewise.steps.concentration import log_normal, sample_concentration
from edgewise.steps.conditional import modules_given, sparse_given
from edgewise.steps.conjugate import rate_by_events, rate_by_trials
from edgewise.steps.hubs import count_ends, sample_levels


class Densities:
    """Pairs with a prior of their own say nothing about these variables. The other listed pairs are `unfixed`."""

    def __init__(self, design: Design, free: Collection[str]) -> None:
        self.design, self.free = design, free
        self.unfixed = np.isnan(design.groups.prior)
        self._fixed_ends = design.a[~self.unfixed], design.b[~self.unfixed]
        self._fixed = ordered(*self._fixed_ends, design.node_count)

    def sample(self, values: Values, priors: Values, a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> None:
        """Update `values` in place, given the edges (a, b) that have no prior of their own."""
        design, count = self.design, self.design.node_count
        module = modules_given(count, values)[0]
        size, within = np.bincount(module, minlength=count), module[a] == module[b]
        left, right = (module[ends] for ends in self._fixed_ends)
        pairs = size * (size - 1) // 2 - np.bincount(left[left == right], minlength=count)
        edges = np.bincount(module[a[within]], minlength=count)
        if design.hubs:
            ends = count_ends(sparse_given(count, values), a[~within], b[~within], module, self._fixed, rng)
            share = sample_levels(values["hub_level"], float(values["hub_share"]), priors["hub_share"], ends, rng)
            values["hub_share"] = np.array(share)
            if "density" in self.free:
                events = ends.sum() / 2
                values["density"] = rate_by_events(values["density"], events, count**2 / 2, priors["density"], rng)
        elif "density" in self.free:
            edges_between, pairs_between = len(a) - edges.sum(), design.pair_count - len(left) - pairs.sum()
            values["density"] = rate_by_trials(edges_between, pairs_between - edges_between, priors["density"], rng)
        if design.parts.modules:
            relabel = rng.permutation(count)  # labels carry no meaning, and the prior picks them at random
            values["module"] = relabel[module]
            values["module_density"][relabel] = rate_by_trials(edges, pairs - edges, priors["module_density"], rng)
            name = "module_concentration"
            values[name] = _sample_module_concentration(float(values[name]), priors[name], size, rng)


def _sample_module_concentration(
    value: float, prior: np.ndarray, size: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Over the discount, it has the likelihood of an urn's concentration."""
    scaled_prior, used = log_normal(prior[0] - np.log(DISCOUNT), prior[1]), np.array([[1.0, np.count_nonzero(size), 1]])
    scaled = sample_concentration(value / DISCOUNT, scaled_prior, 0.0, DISCOUNT, float(len(size)), used, rng)
    return np.array(DISCOUNT * scaled)

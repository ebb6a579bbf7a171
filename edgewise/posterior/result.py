"""`Fit`: the evidence, the options and the trace, and everything that follows from them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from edgewise.errors import InputError
from edgewise.evidence import Evidence
from edgewise.model.coverage import choose_coverage, rows_by_experiment
from edgewise.model.dependence import Lineage
from edgewise.model.idle import with_idle_baits
from edgewise.model.pairs import pair_keys, pair_positions
from edgewise.model.trials import Hits, find_hits, find_stated_misses
from edgewise.posterior import contributions, predictive, summary
from edgewise.posterior.convergence import Verdict, judge
from edgewise.posterior.identifiability import check_overlap
from edgewise.posterior.latent import LatentGraph
from edgewise.steps.chain import LATENT

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of `edgewise.fit`.

    Attributes
    ----------
    evidence
        What was fitted.
    options
        The model, its parts and priors, the seed and the length of the chains, in a form that JSON can hold.
    trace
        What `pm.sample` returned, for ArviZ. Its `posterior` also has `false_discovery_rate` and `edge_count`. The
        groups `means` and `snapshots` hold what is kept of the large variables.
    functions
        The priors that were given as functions. They are not saved.
    """

    evidence: Evidence
    options: Mapping[str, Any]
    trace: xr.DataTree
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each reported pair, best first, with the expected false discovery rate down to that row."""
        return summary.edge_table(self)

    @cached_property
    def experiments(self) -> pd.DataFrame:
        """A row for each experiment: its size, its coverage rule, and its rates with 95% intervals."""
        return summary.experiment_table(self)

    @cached_property
    def modules(self) -> pd.DataFrame:
        """The modules, largest first, with each member's probability and the module's density."""
        return summary.module_table(self)

    @cached_property
    def sticky(self) -> pd.DataFrame:
        """The sticky baits and preys of each experiment. A `weight` of 1 is its average."""
        return summary.sticky_table(self)

    @cached_property
    def predicted(self) -> pd.DataFrame:
        """The pairs that nobody reported, but that their module or their prior makes likely."""
        return summary.predicted_table(self)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the chains converged, from ArviZ's R-hat and effective sample size."""
        posterior = self.trace["posterior"].to_dataset()
        return judge(posterior.drop_vars([*LATENT, "module_density"], errors="ignore"))

    @cached_property
    def identifiability(self) -> str | None:
        """A warning in plain words if the experiments overlap too little to identify their rates, or else None."""
        return check_overlap(self.evidence, self.lineage if self.options["dependence"] else None)

    @cached_property
    def unreported_degree(self) -> np.ndarray:
        """For each node, in the order of `evidence.nodes`, the expected number of its edges that nobody reported."""
        means = self.latent.means
        probability = means["probability"].to_numpy().copy()
        probability[self.report_pair] = 0
        listed = sum(np.bincount(means[end], probability, len(self.evidence.nodes)) for end in "ab")
        return means["unlisted_degree"].to_numpy() + listed

    @property
    def unreported_edges(self) -> float:
        """The expected number of true edges that nobody reported."""
        return float(self.unreported_degree.sum() / 2)

    def probability(self, pairs: Iterable[tuple[Hashable, Hashable]]) -> np.ndarray:
        """The probability that each pair is an edge, whether or not anyone reported it."""
        return self.latent.probability(*pair_positions(self.evidence.nodes, pairs))

    def at_false_discovery_rate(self, rate: float) -> pd.DataFrame:
        """The longest head of `edges` in which the expected share of false edges is at most `rate`."""
        if not 0 <= rate <= 1:
            raise InputError(f"A false discovery rate lies between 0 and 1, not at {rate}.")
        return self.edges[self.edges["false_discovery_rate"] <= rate]

    def sample_graphs(self, count: int = 100, random_seed: int | None = None) -> "list[nx.Graph]":
        """Draw whole graphs from the posterior, so that any statistic of the network gets an interval.

        They come from the 100 to 2,000 states that a fit keeps. Past that many, graphs share their reported edges.
        """
        import networkx as nx

        rng, nodes, states = np.random.default_rng(random_seed), self.evidence.nodes, self.latent.states
        graphs = []
        for index in np.resize(rng.permutation(len(states)), count):
            edges = self.latent.draw(states[index], rng)
            graphs.append(graph := nx.Graph())
            graph.add_nodes_from(nodes)
            graph.add_edges_from(zip(nodes[edges[:, 0]].tolist(), nodes[edges[:, 1]].tolist(), strict=True))
        return graphs

    def contributions(self, a: Hashable, b: Hashable) -> pd.DataFrame:
        """The posterior mean of what the prior and each experiment add to the log odds of a pair."""
        return contributions.contributions(self, a, b)

    def replicate(self, random_seed: int | None = None, experiments: Iterable[int] | None = None) -> pd.DataFrame:
        """Reports on a new graph with the fitted parameters: `experiment`, `a`, `b` as positions.

        If only some `experiments` are wanted, by position, they echo the others' real reports.
        """
        return predictive.replicate(self, experiments, np.random.default_rng(random_seed))

    def explain(self, a: Hashable, b: Hashable) -> Any:
        """Why this pair has this probability: see `edgewise.posterior.questions.explain`."""
        return _home("questions").explain(self, a, b)

    def network_around(self, genes: Iterable[Hashable], **options: Any) -> "nx.Graph":
        """The network around these genes: see `edgewise.posterior.questions.network_around`."""
        return _home("questions").network_around(self, genes, **options)

    def suggest_baits(self, count: int = 10, **options: Any) -> pd.DataFrame:
        """The baits to test next, by expected information."""
        return _home("suggestions").suggest_baits(self, count, **options)

    def suggest_pairs(self, count: int = 10, **options: Any) -> pd.DataFrame:
        """The pairs to test next, by expected information."""
        return _home("suggestions").suggest_pairs(self, count, **options)

    def to_networkx(self, *, min_probability: float = 0.0, false_discovery_rate: float | None = None) -> "nx.Graph":
        """The reported pairs as a graph, with the columns of `edges` as attributes."""
        return _home("export").to_networkx(
            self, min_probability=min_probability, false_discovery_rate=false_discovery_rate
        )

    def save(self, folder: str | PathLike[str], report: bool = True) -> None:
        """Write the fit's files, whole or not at all. `edgewise.load` reads them back."""
        _home("storage").save(self, folder, report=report)

    @cached_property
    def latent(self) -> LatentGraph:
        """The posterior of the graph, in node positions."""
        rules = zip(self.evidence.experiments.index, self.options["coverage_rules"], strict=True)
        coverage = choose_coverage(self.evidence, {name: rule.replace("given", "auto") for name, rule in rules})
        means, snapshots = (self.trace[group].to_dataset() for group in ("means", "snapshots"))
        coverage = with_idle_baits(coverage, means["idle_share"].to_numpy())
        return LatentGraph(coverage, self.options["sticky"], means, snapshots)

    @cached_property
    def report_pair(self) -> np.ndarray:
        """The position among the listed pairs of each row of `evidence.reports`."""
        a, b = (self.evidence.reports[end].to_numpy() for end in "ab")
        return np.searchsorted(self.latent.keys, pair_keys(a, b, len(self.evidence.nodes)))

    @cached_property
    def reported_keys(self) -> list[np.ndarray]:
        """The pairs that each experiment reported."""
        rows = rows_by_experiment(self.evidence.reports["experiment"].to_numpy(), len(self.evidence.experiments))
        return [self.latent.keys[self.report_pair[own]] for own in rows]

    @cached_property
    def lineage(self) -> Lineage:
        """Which experiments may echo which."""
        return Lineage.of(self.evidence)

    @cached_property
    def hits(self) -> Hits:
        """The reports as trials of each experiment's space."""
        return find_hits(self.evidence, self.latent.coverage)

    @cached_property
    def extra_trials(self) -> tuple[np.ndarray, np.ndarray]:
        """The experiment and pair key of each trial outside its experiment's space."""
        experiment, keys = find_stated_misses(self.evidence, self.latent.coverage)
        outside = self.hits.row[~self.hits.inside]
        return (
            np.append(experiment, self.hits.experiment[~self.hits.inside]),
            np.append(keys, self.latent.keys[self.report_pair[outside]]),
        )

    def __repr__(self) -> str:
        return (
            f"<Fit of the {self.options['model']} model: {len(self.edges):,} reported pairs, "
            f"{self.edges['probability'].sum():,.0f} of them expected to be edges. {self.verdict.message}>"
        )

    def _repr_html_(self) -> str:
        return import_module("edgewise.report.notebook").fit_html(self)


def _home(module: str) -> Any:
    """A module that builds on `Fit`, and so cannot be imported above it."""
    return import_module(f"edgewise.posterior.{module}")

"""The tables of a fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import betaincinv

from edgewise.model.pairs import distinct, find, pair_keys
from edgewise.model.sticky import ROLES

if TYPE_CHECKING:
    from edgewise.posterior.result import Fit

INTERVAL = (0.025, 0.975)
LISTED_FROM = 0.1  # the least probability of a module's member, or of an unreported pair, that gets a row
STICKY_WEIGHT, STICKY_REPORTS = 5, 5


def _labelled(fit: "Fit", a: np.ndarray, b: np.ndarray, **columns: object) -> pd.DataFrame:
    """A table of pairs, best first."""
    table = pd.DataFrame({"a": fit.evidence.nodes[a], "b": fit.evidence.nodes[b], **columns})
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def edge_table(fit: "Fit") -> pd.DataFrame:
    means = fit.latent.means
    listed, start = np.unique(fit.report_pair, return_index=True)
    start = np.append(start, len(fit.report_pair))
    names = pa.array(fit.evidence.experiments.index.to_numpy(), pa.large_string())
    supporting = pa.LargeListArray.from_arrays(start, names.take(fit.evidence.reports["experiment"].to_numpy()))
    table = _labelled(
        fit,
        **{name: means[name].to_numpy()[listed] for name in ("a", "b", "probability", "monte_carlo_error")},
        support=np.diff(start),
        experiments=pc.binary_join(supporting, pa.scalar("|", pa.large_string())).to_pandas(),
    )
    table.insert(4, "false_discovery_rate", (1 - table["probability"]).expanding().mean())
    return table


def experiment_table(fit: "Fit") -> pd.DataFrame:
    evidence, names = fit.evidence, fit.evidence.experiments.index
    experiment, ends = evidence.reports["experiment"].to_numpy(), evidence.reports[["a", "b"]].to_numpy()
    touched = sparse.csr_array(
        (np.ones(ends.size), (experiment.repeat(2), ends.ravel())), (len(names), len(evidence.nodes))
    )
    table = pd.DataFrame(
        {
            "experiment": names,
            "method": evidence.experiments["method"].to_numpy(),
            "coverage": fit.options["coverage_rules"],
            "nodes": np.diff(touched.indptr),
            "reports": np.bincount(experiment, minlength=len(names)),
        }
    )
    posterior = fit.trace["posterior"]
    for name in ("false_positive_rate", "false_negative_rate", "false_discovery_rate"):
        draws = (posterior if name in posterior else fit.latent.snapshots)[name].to_numpy().reshape(-1, len(names))
        table[name] = draws.mean(axis=0)
        table[f"{name}_low"], table[f"{name}_high"] = np.quantile(draws, INTERVAL, axis=0)
    table["prior_dominated"] = _prior_dominated(fit, table)
    if fit.options["dependence"]:
        table["contains"] = ["|".join(names[earlier]) for earlier in fit.lineage.contains]
    return table


def _prior_dominated(fit: "Fit", table: pd.DataFrame) -> np.ndarray:
    """Whether the interval of the false-negative rate is over half as wide as its prior's."""
    prior = fit.options.get("false_negative_prior")
    if isinstance(prior, dict):
        prior = [prior.get(name, (1, 1)) for name in table["experiment"]]
    a, b = np.transpose(prior if isinstance(prior, list) else (1, 1))
    width = table["false_negative_rate_high"] - table["false_negative_rate_low"]
    return width.to_numpy() > (betaincinv(a, b, INTERVAL[1]) - betaincinv(a, b, INTERVAL[0])) / 2


def predicted_table(fit: "Fit") -> pd.DataFrame:
    """A module's pair needs two likely partners in common: the untested preys of one bait may just surround a hub."""
    count, latent = len(fit.evidence.nodes), fit.latent
    likely = np.divmod(latent.keys[latent.means["probability"].to_numpy() > 0.5], count)
    partners = sparse.csr_array((np.ones(len(likely[0])), likely), (count, count))
    partners += partners.T
    a, b, _ = latent.together
    supported = (partners[a] * partners[b]).sum(axis=1) >= 2
    candidates = distinct(pair_keys(a, b, count)[supported], latent.keys)
    a, b = np.divmod(candidates[find(latent.keys[fit.report_pair], candidates) < 0], count)
    probability = latent.probability(a, b)
    kept = probability >= LISTED_FROM
    return _labelled(fit, a[kept], b[kept], probability=probability[kept])


def sticky_table(fit: "Fit") -> pd.DataFrame:
    """The baits and preys that draw five or more false positives, at five or more times their share."""
    means = fit.latent.means
    columns = ["experiment", "node", "role", "reports", "false_positives", "weight"]
    if "weight_mean" not in means:
        return pd.DataFrame(columns=columns)
    weights = pd.DataFrame(
        {name: means[f"weight_{name}"].to_numpy() for name in ("experiment", "node", "role", "mean")}
    )
    weights = weights[(weights["mean"] >= STICKY_WEIGHT) & (weights["node"] >= 0)].rename(columns={"mean": "weight"})
    hits, false = fit.hits, 1 - means["probability"].to_numpy()[fit.report_pair]
    directed = fit.latent.coverage.by_node.directed[hits.experiment]
    ends = pd.concat(
        pd.DataFrame(
            {"experiment": hits.experiment, "node": node, "role": np.where(directed, role, 2), "false": false[hits.row]}
        )
        for role, node in enumerate((hits.bait, hits.prey))
    )
    counts = ends.groupby(columns[:3])["false"].agg(reports="size", false_positives="sum")
    table = weights.join(counts, on=columns[:3]).query(f"false_positives >= {STICKY_REPORTS}")
    table = table.assign(
        experiment=fit.evidence.experiments.index[table["experiment"]],
        node=fit.evidence.nodes[table["node"]],
        role=np.array(ROLES)[table["role"]],
    )
    return table[columns].sort_values("false_positives", ascending=False, kind="stable", ignore_index=True)


def module_table(fit: "Fit") -> pd.DataFrame:
    """A module's core is a set of nodes linked by sharing a module in most states.

    A node's probability is the share of states in which it has the label that most of the core has, beside another
    member.
    """
    count, (a, b, share) = len(fit.evidence.nodes), fit.latent.together
    links = sparse.coo_array((share[share > 0.5], (a[share > 0.5], b[share > 0.5])), (count, count))
    core = connected_components(links, directed=False)[1]
    size = np.bincount(core)
    members = np.flatnonzero(size[core] > 1)
    if len(members) == 0:
        return pd.DataFrame(columns=["module", "node", "probability", "density"])
    nodes, found = np.arange(count), []
    density = np.zeros(len(size))
    for state in fit.latent.states:
        label = state["module"]
        keys, votes = np.unique(core[members].astype(np.int64) * count + label[members], return_counts=True)
        owner, theirs = np.divmod(keys, count)
        best = np.lexsort((-votes, owner))[np.flatnonzero(np.diff(owner, prepend=-1))]
        density[owner[best]] += state["module_density"][theirs[best]]
        best = best[votes[best] > 1]
        holds = sparse.csr_array((np.ones(len(best)), (owner[best], theirs[best])), (len(size), count))
        found.append(holds @ sparse.csr_array((np.ones(count), (label, nodes)), (count, count)))
    times = sum(found[1:], found[0]).tocoo()
    kept = times.data >= LISTED_FROM * len(found)
    owner, node = times.coords[0][kept], times.coords[1][kept]
    table = pd.DataFrame(
        {
            "module": np.argsort(np.argsort(-size, kind="stable"))[owner] + 1,
            "node": fit.evidence.nodes[node],
            "probability": times.data[kept] / len(found),
            "density": density[owner] / len(found),
        }
    )
    return table.sort_values(["module", "probability"], ascending=[True, False], kind="stable", ignore_index=True)

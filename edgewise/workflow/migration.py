"""Open fits of formats 1 and 2, whose tables were derived from the groups `means` and `snapshots` at each load.

This derives them once more, by the rules of those formats, and adds them to the trace as format 3 stores them. A fit of
the paper's model keeps all its questions. A fit with parts on keeps its tables, as its model is no longer in the
package.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from edgewise.evidence import Evidence
from edgewise.model.kinds import PLAIN
from edgewise.model.predictors import RATES
from edgewise.pairs import distinct, find, module_pairs, node_positions, node_totals, pair_keys
from edgewise.posterior.complexes import module_table
from edgewise.posterior.latent import network_group, states_group
from edgewise.posterior.results import LISTED_FROM, table_group
from edgewise.posterior.tables import experiment_table, sticky_table
from edgewise.workflow.summary import paper_network, paper_rates

_LARGE = ["edges", "module", "module_density", "stickiness", "hub_level", "artefact_level"]
_SWITCHES = ("sticky", "modules", "dependence", "hubs", "scores", "hierarchy")


def migrate(record: dict[str, Any], evidence: Evidence, trace: xr.DataTree) -> None:
    """Bring a record and its trace up to format 3, in place."""
    options, names, count = record["options"], evidence.experiments.index, len(evidence.nodes)
    options |= {"hubs": options.get("hubs", False), "unjudged": _LARGE}
    rules, means, snapshots = options["coverage_rules"], trace["means"], trace["snapshots"]
    parts = ["coverage"] * (set(rules) != {"all"}) + [name for name in _SWITCHES if options[name]]
    record["plan"] = {
        "parts": [] if options["plain"] else parts,
        "choices": {"coverage": dict(zip(names, rules, strict=True))},
    }
    record["size_dependence"] = None

    a, b, probability, own_prior = (means[name].to_numpy() for name in ("a", "b", "probability", "prior"))
    keys, ends = pair_keys(a, b, count), evidence.reports[["a", "b"]].to_numpy().T
    report_pair = np.searchsorted(keys, pair_keys(ends[0], ends[1], count))
    unreported = np.bincount(report_pair, minlength=len(keys)) == 0
    draws = {
        name: (trace["posterior"] if name in trace["posterior"] else snapshots)[name].to_numpy()
        for name in (*RATES, "false_discovery_rate")
    }
    missed = np.log(draws[RATES[1]] / (1 - draws[RATES[0]])).reshape(-1, len(names)).mean(axis=0)
    pairs = {
        "key": ("pair", keys),
        "probability": (("pair", "kind"), probability[:, None]),
        "monte_carlo_error": (("pair", "column"), means["monte_carlo_error"].to_numpy()[:, None]),
        "own_prior": ("pair", own_prior),
        "report_log_factor": (
            ("report", "kind"),
            (means["report_log_factor"].to_numpy() + missed[evidence.reports["experiment"]])[:, None],
        ),
        "unreported_degree": (
            ("node", "kind"),
            (means["unlisted_degree"].to_numpy() + node_totals(a, b, probability * unreported, count))[:, None],
        ),
    }
    trace["pairs"] = xr.Dataset(pairs, {"kind": list(PLAIN), "column": ["probability"]})

    prior = options.get("false_negative_prior")
    prior = [prior.get(name, (1, 1)) for name in names] if isinstance(prior, dict) else prior
    experiments = experiment_table(evidence, rules, draws, np.transpose(prior if isinstance(prior, list) else (1, 1)))
    if options["dependence"]:
        experiments["contains"] = _contained(evidence, report_pair)
    states = [
        {name: array.to_numpy()[index] for name, array in snapshots.items()}
        for index in range(snapshots.sizes["snapshot"])
    ]
    shared, times = np.unique(
        _concatenate([pair_keys(*module_pairs(s["module"]), count) for s in states if "module" in s]),
        return_counts=True,
    )
    hidden = _supported(shared[times >= 0.05 * len(states)], keys, probability, count)
    predicted = np.append(keys[unreported], hidden)
    chance = np.append(probability[unreported], _if_unreported(hidden, evidence, options, means, states))
    order = np.argsort(predicted)
    trace["predicted"] = xr.Dataset(
        {"key": ("pair", predicted[order]), "probability": (("pair", "kind"), chance[order, None])}
    )
    trace["experiments"] = table_group(experiments)
    trace["modules"] = table_group(_modules(shared[times > len(states) / 2], states, count))
    trace["sticky"] = table_group(_sticky(evidence, rules, means, 1 - probability[report_pair]))
    if options["plain"]:
        density = float(np.mean([state.get("density", 0.5) for state in states]))
        trace["network"] = network_group(paper_network(evidence, density, keys, own_prior))
        kinds = np.unpackbits(snapshots["edges"].to_numpy(), axis=1, count=len(keys)).astype(np.int8) - 1
        trace["states"] = states_group([paper_rates(state, density) for state in states], kinds)


def _concatenate(keys: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *keys])


def _contained(evidence: Evidence, report_pair: np.ndarray) -> list[str]:
    """An experiment contained a smaller one if it had ten of its pairs and 99% of them, or 97% within a family."""
    names, family = evidence.experiments.index, evidence.experiments["family"].to_numpy()
    reported = sparse.csr_array(
        (np.ones(len(report_pair)), (report_pair, evidence.reports["experiment"])), (report_pair.max() + 1, len(names))
    )
    overlap = (reported.T @ reported).tocoo()
    size, (later, earlier) = overlap.diagonal(), overlap.coords
    rank = np.argsort(np.argsort(size, kind="stable"))
    least = np.where((family[later] == family[earlier]) & (family[later] != ""), 0.97, 0.99) * size[earlier]
    held = (overlap.data >= np.maximum(least, 10)) & (rank[earlier] < rank[later])
    later, earlier = later[held], earlier[held]
    return ["|".join(names[np.sort(earlier[later == index])]) for index in range(len(names))]


def _space(evidence: Evidence, index: int, rule: str) -> tuple[np.ndarray, np.ndarray, bool, pd.DataFrame]:
    """Which nodes were an experiment's baits and its preys, whether it tried each direction, and its reports."""
    own, nodes = evidence.reports[evidence.reports["experiment"] == index], np.arange(len(evidence.nodes))
    directed = rule in ("baits", "given") and 2 * (own["a_is_bait"] | own["b_is_bait"]).sum() > len(own)
    baits = preys = np.append(own["a"], own["b"]) if rule == "nodes" else nodes
    if rule == "baits":
        baits = np.append(own["a"][own["a_is_bait"]], own["b"][own["b_is_bait"]])
    elif rule == "given":
        tested = evidence.tested[evidence.experiments.index[index]]
        baits, directed = node_positions(evidence.nodes, tested.baits or ()), directed and tested.baits is not None
        preys = nodes if tested.preys is None else node_positions(evidence.nodes, tested.preys)
    return np.isin(nodes, baits), np.isin(nodes, preys), directed, own


def _supported(candidates: np.ndarray, keys: np.ndarray, probability: np.ndarray, count: int) -> np.ndarray:
    """The unlisted pairs with two likely partners in common."""
    likely = sparse.csr_array(
        (np.ones((probability > 0.5).sum()), np.divmod(keys[probability > 0.5], count)), (count, count)
    )
    likely, candidates = likely + likely.T, candidates[find(keys, candidates) < 0]
    return candidates[(likely[candidates // count] * likely[candidates % count]).sum(axis=1) >= 2]


def _if_unreported(keys: np.ndarray, evidence: Evidence, options: dict, means: Any, states: list[dict]) -> np.ndarray:
    if not len(keys):
        return np.empty(0)
    (a, b), trials = np.divmod(keys, len(evidence.nodes)), []
    for index, rule in enumerate(options["coverage_rules"]):
        baits, preys, directed, _ = _space(evidence, index, rule)
        trials.append(
            sparse.csr_array(
                (np.add if directed else np.maximum)(1.0 * (baits[a] & preys[b]), baits[b] & preys[a])[None]
            )
        )
    tried, total = sparse.vstack(trials), np.zeros(len(keys))
    idle = means["idle_share"].to_numpy() if "idle_share" in means else 0
    for state in states:
        missed, weight = np.log(state[RATES[1]]), 3.0 ** state.get("hub_level", np.zeros(len(evidence.nodes)))
        clean = 0 if options["sticky"] else np.log1p(-state[RATES[0]])
        between = -np.expm1(np.log1p(-state["density"]) * weight[a] * weight[b] / weight.mean() ** 2)
        prior = np.where(state["module"][a] == state["module"][b], state["module_density"][state["module"][a]], between)
        odds = prior * np.exp((missed - clean - idle * missed) @ tried + 2 * np.sum(idle * missed))
        total += odds / (1 - prior + odds)
    return total / len(states)


def _sticky(evidence: Evidence, rules: list[str], means: Any, false: np.ndarray) -> pd.DataFrame:
    if "weight_mean" not in means:
        return sticky_table()
    place, ends = ["experiment", "node", "role"], []
    for index, rule in enumerate(rules):
        baits, preys, directed, own = _space(evidence, index, rule)
        a, b, a_is_bait, b_is_bait = (own[column].to_numpy() for column in ("a", "b", "a_is_bait", "b_is_bait"))
        backward = directed & (b_is_bait | ~a_is_bait & baits[b] & preys[a] & ~(baits[a] & preys[b]))
        for chosen, nodes in [(a_is_bait | ~backward, (a, b)), (backward, (b, a))]:
            for role, node in enumerate(nodes):
                columns = {"node": node, "role": role if directed else 2, "false": false[own.index]}
                ends.append(pd.DataFrame({"experiment": index, **columns})[chosen])
    counts = pd.concat(ends).groupby(place)["false"].agg(reports="size", false_positives="sum")
    weights = pd.DataFrame({name: means[f"weight_{name}"].to_numpy() for name in (*place, "mean")})
    return sticky_table(weights.rename(columns={"mean": "weight"}).join(counts, on=place, how="inner"))


def _modules(together: np.ndarray, states: list[dict], count: int) -> pd.DataFrame:
    """A module's core was linked by sharing a label in most states. A member had the core's label, beside another."""
    if not len(together):
        return module_table(together, np.empty(0), count)
    links = sparse.coo_array((np.ones(len(together)), np.divmod(together, count)), (count, count))
    core = connected_components(links, directed=False)[1]
    size = np.bincount(core)
    members, density = distinct(*np.divmod(together, count)), np.zeros(len(size))
    held = []
    for state in states:
        label = state["module"]
        keys, votes = np.unique(core[members].astype(np.int64) * count + label[members], return_counts=True)
        owner, theirs = np.divmod(keys, count)
        best = np.lexsort((-votes, owner))[np.flatnonzero(np.diff(owner, prepend=-1))]
        density[owner[best]] += state["module_density"][theirs[best]]
        best = best[votes[best] > 1]
        holds = sparse.csr_array((np.ones(len(best)), (owner[best], theirs[best])), (len(size), count))
        held.append(holds @ sparse.csr_array((np.ones(count), (label, np.arange(count))), (count, count)))
    found = sum(held[1:], held[0]).tocoo()
    kept = found.data >= LISTED_FROM * len(states)
    owner, node = found.coords[0][kept], found.coords[1][kept]
    number = np.argsort(np.argsort(-size, kind="stable"))[owner] + 1
    table = pd.DataFrame(
        {
            "module": number,
            "node": node,
            "probability": found.data[kept] / len(states),
            "density": density[owner] / len(states),
        }
    )
    return table.sort_values(["module", "probability"], ascending=[True, False], kind="stable", ignore_index=True)

"""The default model's accuracy: on simulations, and on the panel of real data in ../shared.

python benchmarks/structured.py simulations [--replicates N] [--only WORD...]
python benchmarks/structured.py kinds        each probability's calibration, and the intervals' coverage
python benchmarks/structured.py panel        each set beside its baselines, and two seeds on yeast
python benchmarks/structured.py parts        yeast, changing one thing at a time
python benchmarks/structured.py complexes    maximum matching ratio on yeast, beside Markov clustering
python benchmarks/structured.py covariates   yeast with two covariates of pure noise
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from kinds import simulate_kinds
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import edgewise as ew
from edgewise import baselines, evaluation
from edgewise.simulation import SCREENS, Design, simulate

SHARED = Path(__file__).parents[2] / "shared"
YEAST = SHARED / "data/yeast"
PANEL = {"yeast": YEAST / "physical.tsv.gz"} | {
    name: SHARED / f"data/panel/{name}/evidence.tsv.gz" for name in ("human", "yeast_y2h", "yeast_purifications")
}
SHORT = {"draws": 200, "chains": 2}
WELL_FILLED = 400  # pairs in a bin, whose share then has a standard error of at most 0.025


def bipartite_with_hubs():
    rng = np.random.default_rng(0)
    pull = 1 / np.arange(1, 61)
    return nx.Graph((int(hub), target) for target in range(60, 600) for hub in rng.choice(60, 2, p=pull / pull.sum()))


NOISY = {"false_negative_rate": 0.4, "false_discovery_rate": 0.4}
FLAWED = {"failed_baits": 0, "indirect": 0, "small_experiments": 0, "nodes": 1500}
SETTINGS = {
    "paper, 3 experiments": Design(experiments=3),
    "paper, 5 experiments": Design(),
    "tree with hubs": Design(nodes=1000, experiments=4, **NOISY),
    "tree, baits": Design(nodes=1000, experiments=5, baits=0.4, **NOISY),
    "bipartite with hubs": Design(graph=bipartite_with_hubs(), experiments=4, **NOISY),
    "partial, sticky": replace(SCREENS, **FLAWED, shared_errors=0, study_bias=0),
    "partial, sticky, shared": replace(SCREENS, **FLAWED),
    "the same, one family": replace(SCREENS, **FLAWED, family="pull-down"),
    "the same, scores": replace(SCREENS, **FLAWED, scores=1.5),
    "every fault": replace(SCREENS, nodes=1500),
}


def simulations(arguments):
    for name, design in SETTINGS.items():
        if arguments.only and not any(word in name for word in arguments.only):
            continue
        judged, covered = {"paper": [], "structured": []}, []
        for seed in range(arguments.replicates):
            simulation = simulate(design, random_seed=seed)
            for model, found in judged.items():
                fit = ew.fit(
                    simulation.evidence,
                    model,
                    random_seed=seed,
                    progressbar=False,
                    cores=1,
                    **SHORT,
                )
                found.append(evaluation.judged_pairs(fit, simulation.reference))
            true = simulation.experiments.set_index("experiment")
            if design.baits:  # a fit's rate is for one trial, and the realised one for a pair, which may have two
                nominal = {f"screen{n}": own.false_negative_rate for n, own in enumerate(design.screens, 1)}
                true = true.assign(false_negative_rate=pd.Series(nominal)).fillna(design.small_false_negative_rate)
            covered.append([covers(fit, rate, true[rate]) for rate in RATES])
        pooled = {model: np.concatenate(found, axis=1) for model, found in judged.items()}
        paper, default = (evaluation.brier_score(true > 0, probability) for true, probability in pooled.values())
        print(
            f"{name}: Brier {default:.4f} against {paper:.4f}, ratio {default / paper:.2f}; "
            f"calibration gap {calibration_gap(*pooled['structured']):.3f}; "
            f"coverage of {', '.join(RATES)} {np.concatenate(covered, axis=1).mean(axis=1).round(2)}",
            flush=True,
        )


RATES = ("false_discovery_rate", "false_negative_rate")


def covers(fit, rate, true):
    """Whether each experiment's 95% interval holds its realised rate."""
    return pd.Series(np.asarray(true)).between(fit.experiments[f"{rate}_low"], fit.experiments[f"{rate}_high"])


def calibration_gap(true, probability):
    bins = evaluation.calibration(true > 0, probability)
    return (bins["true_share"] - bins["probability"])[bins["pairs"] >= WELL_FILLED].abs().max()


def kinds(arguments):
    for faults in ({}, {"shared_errors": 0.2}):
        judged, covered, errors = {"any": [], "complex": [], "direct": []}, [], []
        for seed in range(arguments.replicates):
            evidence, truth, rates = simulate_kinds(2000, seed, **faults)
            fit = ew.fit(evidence, random_seed=seed, progressbar=False, **SHORT)
            for kind, found in judged.items():
                edges = fit.of_kind(kind).edges
                found.append(
                    [[truth[kind].has_edge(*pair) for pair in edges[["a", "b"]].to_numpy()], edges["probability"]]
                )
            covered.extend(covers(fit, RATES[0], rates[fit.experiments["experiment"]]))
            errors.extend(fit.experiments[RATES[0]] - rates[fit.experiments["experiment"]].to_numpy())
        print(
            faults,
            f"false discovery rates: coverage {np.mean(covered):.2f}, error {np.mean(np.square(errors)) ** 0.5:.3f}",
        )
        for kind, found in judged.items():
            true, probability = np.concatenate(found, axis=1)
            brier, gap = np.mean((true - probability) ** 2), calibration_gap(true, probability)
            print(f"  {kind}: Brier {brier:.3f}, gap {gap:.3f}")
            if arguments.only:
                print(evaluation.calibration(true > 0, probability).round(2).to_string(index=False))


def figures(name, edges):
    """The panel's figures for one set, by its own judge."""
    sys.path.insert(0, str(SHARED))
    import score

    targets = score.read(SHARED / "data/panel/targets.tsv")
    return "; ".join(
        f"{Path(row.reference).name.split('.')[0]} "
        f"{score.measure(row.measure, edges, row.column, score.read(score.DATA / row.reference)):.4f}"
        for row in targets[targets["set"] == name].itertuples()
    )


def moved(first, second):
    both = first.edges.merge(second.edges, on=["a", "b"])
    return f"{np.mean(abs(both['probability_x'] - both['probability_y']) > 0.2):.3%} of pairs differ by over 0.2"


def timed_fit(evidence, *model, **options):
    start = time.perf_counter()
    fit = ew.fit(evidence, *model, **{"random_seed": 1, "progressbar": False} | options)
    print(f"  {time.perf_counter() - start:.1f} s, {fit.options['draws']} draws. {fit.verdict}")
    return fit


def panel(_):
    for name, path in PANEL.items():
        evidence = ew.read(path)
        fit, paper = timed_fit(evidence), timed_fit(evidence, "paper")
        others = {"counting": baselines.naive(evidence), "shared partners": baselines.shared_neighbours(paper)}
        tables = {method: own.edges.rename(columns={"score": "probability"}) for method, own in others.items()}
        for method, edges in ({"default": fit.edges, "paper": paper.edges} | tables).items():
            print(f"{name}, {method}: {figures(name, edges)}", flush=True)
        if name == "yeast":
            print("Another seed:", moved(fit, timed_fit(evidence, random_seed=2)))


def parts(_):
    evidence = ew.read(PANEL["yeast"])
    changes = [{"coverage": "all"}, *({name: False} for name in ("sticky", "modules", "dependence", "hubs"))]
    for change in [{}, *changes, {"hierarchy": True}, {"edges_per_node": 9}, {"edges_per_node": 36}]:
        fit = ew.fit(evidence, random_seed=1, progressbar=False, draws=50, chains=2, **change)
        print(change, figures("yeast", fit.edges), flush=True)


def covariates(_):
    evidence, rng = ew.read(PANEL["yeast"]), np.random.default_rng(1)
    by_node = pd.DataFrame({"node": evidence.nodes, "noise": rng.normal(size=len(evidence.nodes))})
    a, b = (evidence.nodes[end] for end in rng.integers(len(evidence.nodes), size=(2, 2_000_000)))
    by_pair = pd.DataFrame({"a": a, "b": b, "noise": rng.normal(size=len(a))})
    print(moved(timed_fit(evidence), timed_fit(evidence, node_covariates=by_node, pair_covariates=by_pair)))


def matching_ratio(found, reference):
    """The maximum matching ratio (Nepusz et al. 2012): the mean overlap score of the best one-to-one matching."""
    overlap = np.array([[len(one & other) ** 2 / len(one) / len(other) for other in found] for one in reference])
    return overlap[linear_sum_assignment(overlap, maximize=True)].sum() / len(reference)


def markov_clusters(edges, inflation):
    """Markov clustering (van Dongen 2000), with loops as heavy as each node's heaviest edge."""
    ends, nodes = pd.factorize(pd.concat([edges["a"], edges["b"]]))
    flow = sparse.csc_array((edges["probability"], ends.reshape(2, -1)), (len(nodes),) * 2)
    flow = flow + flow.T + sparse.diags_array((flow + flow.T).max(axis=0).toarray())
    for step in range(50):
        flow = (flow @ flow) ** inflation if step else flow
        flow = flow @ sparse.diags_array(1 / flow.sum(axis=0))
        flow.data[flow.data < 1e-4] = 0
        flow.eliminate_zeros()
    return [set(own) for own in pd.Series(nodes).groupby(sparse.csgraph.connected_components(flow)[1]).agg(list)]


def complexes(arguments):
    reference = pd.read_csv(YEAST / "complexes.tsv.gz", sep="\t").groupby("complex")["orf"].agg(set)
    evidence = ew.read(PANEL["yeast"])
    fit, paper = ew.load(arguments.fit) if arguments.fit else timed_fit(evidence), timed_fit(evidence, "paper")
    found = {"modules": fit.modules.query("probability >= 0.5").groupby("module")["node"].agg(set)}
    for inflation in (1.5, 2, 3, 5):
        for name, own in [("paper", paper), ("default", fit)]:
            found[f"Markov clusters of {name}, {inflation}"] = markov_clusters(
                own.edges.query("probability > 0.2"), inflation
            )
    for name, groups in found.items():
        groups = [members for members in groups if len(members) > 1]
        print(f"{name}: {len(groups)} groups, maximum matching ratio {matching_ratio(groups, reference):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["simulations", "kinds", "panel", "parts", "complexes", "covariates"])
    parser.add_argument("--replicates", type=int, default=8)
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--fit", type=Path, help="a saved fit of yeast, for `complexes`")
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)

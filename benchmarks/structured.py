"""The default model's accuracy, beside the paper's.

python benchmarks/structured.py simulations [--replicates 8] [--only NAME ...]
python benchmarks/structured.py yeast          two seeds at default settings: accuracy, convergence and time
python benchmarks/structured.py parts          what each part adds on yeast, with short chains
python benchmarks/structured.py bare           four of yeast's screens, without bait roles or methods
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import edgewise as ew
from edgewise import baselines, evaluation
from edgewise.simulation import SCREENS, Design, simulate

YEAST = Path(__file__).parents[2] / "shared/data/yeast"
SHORT = {"draws": 100, "tune": 150, "chains": 2}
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
    "the same, baits given": replace(SCREENS, **FLAWED),
    "the same, one family": replace(SCREENS, **FLAWED, family="pull-down"),
    "the same, no bait roles": replace(SCREENS, **FLAWED, baits=0),
    "the same, scores": replace(SCREENS, **FLAWED, scores=1.5),
    "the same, no complexes": replace(SCREENS, **FLAWED, graph="preferential", edges_per_node=2),
    "every fault": replace(SCREENS, nodes=1500),
}


def with_baits(simulation):
    """The evidence with each screen's true list of baits, including those that caught nothing."""
    evidence = simulation.evidence
    screens = zip(evidence.experiments.index, simulation.outcomes, strict=True)
    return replace(evidence, tested={name: ew.Tested(list(evidence.nodes[own.baits])) for name, own in screens})


def simulations(arguments):
    for name, design in SETTINGS.items():
        if arguments.only and not any(word in name for word in arguments.only):
            continue
        judged = {"paper": [], "structured": []}
        for seed in range(arguments.replicates):
            simulation = simulate(design, random_seed=seed)
            evidence = with_baits(simulation) if "baits given" in name else simulation.evidence
            for model, found in judged.items():
                fit = ew.fit(
                    simulation.evidence if model == "paper" else evidence,
                    model,
                    random_seed=seed,
                    progressbar=False,
                    cores=1,
                    **SHORT,
                )
                found.append(evaluation.judged_pairs(fit, simulation.reference))
        pooled = {model: np.concatenate(found, axis=1) for model, found in judged.items()}
        paper, default = (evaluation.brier_score(true > 0, probability) for true, probability in pooled.values())
        bins = evaluation.calibration(pooled["structured"][0] > 0, pooled["structured"][1])
        gap = (bins["true_share"] - bins["probability"])[bins["pairs"] >= WELL_FILLED]
        print(
            f"{name}: Brier {default:.4f} against {paper:.4f}, ratio {default / paper:.2f}; "
            f"worst of {len(gap)} well-filled bins {gap.abs().max():.3f}",
            flush=True,
        )
        if arguments.only:
            print(bins.round(3).to_string(index=False))


def show(name, result, reference):
    scores = evaluation.score(result, reference)
    print(f"{name}: average precision {scores.average_precision:.3f}, Brier {scores.brier_score:.4f}", flush=True)


def yeast(arguments):
    evidence, reference = ew.read(YEAST / "physical.tsv.gz"), evaluation.read_complexes(YEAST / "complexes.tsv.gz")
    probabilities = []
    for seed in arguments.seeds:
        start = time.perf_counter()
        fit = ew.fit(evidence, random_seed=seed, progressbar=False)
        show(f"seed {seed}, {time.perf_counter() - start:.0f} s", fit, reference)
        r_hat = fit.verdict.parameters.groupby("variable")["r_hat"]
        print(r_hat.agg(parameters="size", largest="max", over=lambda own: (own > 1.05).sum()).to_string(), flush=True)
        probabilities.append(fit.latent.means["probability"].to_numpy())
        if arguments.output:
            fit.save(arguments.output / f"seed-{seed}", report=False)
    print(
        f"The first and last seed differ by over 0.2 on "
        f"{np.mean(abs(probabilities[0] - probabilities[-1]) > 0.2):.3%} of pairs"
    )


def parts(_):
    evidence, reference = ew.read(YEAST / "physical.tsv.gz"), evaluation.read_complexes(YEAST / "complexes.tsv.gz")
    settings = {"random_seed": 1, "progressbar": False, "draws": 50, "tune": 100, "chains": 2}
    unpooled = ew.read(YEAST / "physical.tsv.gz", pool_below=0)
    for hierarchy in (False, True):
        show(f"all, unpooled, hierarchy={hierarchy}", ew.fit(unpooled, hierarchy=hierarchy, **settings), reference)
    for part, on, off in [
        ("coverage", "auto", "all"),
        *((name, True, False) for name in ("sticky", "modules", "dependence", "hubs")),
    ]:
        show(f"{part} alone", ew.fit(evidence, "paper", **{part: on}, **settings), reference)
        show(f"all but {part}", ew.fit(evidence, **{part: off}, **settings), reference)
    show("all", ew.fit(evidence, **settings), reference)


def bare(_):
    table, reference = pd.read_table(YEAST / "physical.tsv.gz"), evaluation.read_complexes(YEAST / "complexes.tsv.gz")
    largest = table["pmid"].value_counts().index
    for papers in (largest[:4], largest[2:6]):
        evidence = ew.read(
            table.loc[table["pmid"].isin(papers), ["a", "b", "pmid"]].rename(columns={"pmid": "experiment"})
        )
        print(evidence, *papers)
        show("counting", baselines.naive(evidence), reference)
        for model in ("paper", "structured"):
            show(model, ew.fit(evidence, model, random_seed=1, progressbar=False, **SHORT), reference)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["simulations", "yeast", "parts", "bare"])
    parser.add_argument("--replicates", type=int, default=8)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--output", type=Path)
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)

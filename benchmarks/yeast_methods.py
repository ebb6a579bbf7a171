"""Every method on the yeast physical interactions: against curated complexes, and in predicting GO slim processes.

python benchmarks/yeast_methods.py [--data ../shared/data/yeast] [--structured SAVED_FIT | --without-structured]
"""

import argparse
from pathlib import Path

import numpy as np

import edgewise as ew
from edgewise import baselines, evaluation
from edgewise.baselines.gold import DEPENDENCE_FACTORS


def literature(evidence, families=None):
    """A gold standard from the pooled small experiments, so that the complexes stay out of every method's input."""
    experiments = evidence.experiments
    chosen = (experiments["members"] > 1) & (families is None or experiments["family"].isin(families))
    reports = evidence.reports[chosen.to_numpy()[evidence.reports["experiment"]]]
    return baselines.Reference.from_pairs(zip(evidence.nodes[reports["a"]], evidence.nodes[reports["b"]], strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data/yeast")
    parser.add_argument("--structured", type=Path, help="a saved fit of the same table, instead of fitting it")
    parser.add_argument("--without-structured", action="store_true")
    arguments = parser.parse_args()

    evidence = ew.read(arguments.data / "physical.tsv.gz")
    gold = [literature(evidence, families) for families in (None, ["affinity purification"], ["two hybrid"])]
    print(evidence, *gold, sep="\n")
    paper = ew.fit(evidence, "paper", random_seed=1, progressbar=False)
    estimates = {"unweighted": baselines.Estimate(evidence, np.ones(len(evidence.pairs)), is_probability=False)}
    estimates |= evaluation.with_baselines(paper, gold)
    estimates["paper"] = estimates.pop("fit")
    if arguments.structured:
        estimates["structured"] = baselines.as_estimate(ew.load(arguments.structured))
    elif not arguments.without_structured:
        estimates["structured"] = baselines.as_estimate(ew.fit(evidence, random_seed=1))

    complexes = evaluation.read_complexes(arguments.data / "complexes.tsv.gz")
    annotations = evaluation.read_annotations(arguments.data / "go_slim_process.tsv.gz")
    table = evaluation.compare(estimates, complexes, annotations=annotations)
    print(
        table.assign(converged=[estimate.converged for estimate in estimates.values()]).round(4).to_string(index=False)
    )
    lee = {f"Lee, D = {factor}": baselines.lee(evidence, gold[0], dependence=factor) for factor in DEPENDENCE_FACTORS}
    print(evaluation.compare(lee, complexes)[["method", "average_precision"]].round(4).to_string(index=False))


if __name__ == "__main__":
    main()

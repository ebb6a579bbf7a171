"""The paper's Figures 2 and 3 for the yeast tables, beside the authors' distributions.

    python benchmarks/paper_figures.py [--data ../shared/data] [--output docs/images]

Also prints how the distributions move when the model or the data are brought nearer to the authors'.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew
from edgewise.report import plot_counting, plot_probabilities

UNFILTERED = "16554755 MI:0676"  # Krogan et al. 2006, before its authors' own filtering


def shares(probability):
    return {
        "pairs": len(probability),
        "below 0.1": np.mean(probability < 0.1),
        "below 0.5": np.mean(probability < 0.5),
        "above 0.9": np.mean(probability > 0.9),
    }


def describe(fit):
    support, probability = fit.edges["support"], fit.edges["probability"]
    return shares(probability) | {
        "support > 2": np.mean(support > 2),
        "correlation with naive": np.corrcoef(support, probability)[0, 1],
        "density": float(fit.trace["posterior"]["density"].mean()) if "density" in fit.trace["posterior"] else np.nan,
        "converged": fit.verdict.converged,
    }


def draw(fit, authors, name, folder):
    figure = plot_probabilities(fit)
    panel = figure.axes[0]
    panel.patches[0].set_label(f"edgewise: {len(fit.edges):,} pairs")
    label = f"Weile et al.: {len(authors):,} pairs of another data set"
    panel.hist(authors, np.linspace(0, 1, 41), histtype="step", color="black", label=label)
    panel.legend(frameon=False, title=f"Yeast, {name} interactions")
    (folder / f"yeast-{name}-probabilities.png").write_bytes(figure.png(dpi=90))
    (folder / f"yeast-{name}-counting.png").write_bytes(plot_counting(fit).png(dpi=90))


def main():
    root = Path(__file__).parents[1]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=root.parent / "shared/data")
    parser.add_argument("--output", type=Path, default=root / "docs/images")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    rows = {}
    # The authors' genetic network is synthetic interactions: lethality and growth defects, without rescues.
    for name, theirs, types in [("physical", "ppi", "physical"), ("genetic", "sl", ["MI:2370", "MI:2369"])]:
        evidence = ew.read(arguments.data / f"yeast/{name}.tsv.gz", interaction_type=types)
        authors = np.loadtxt(arguments.data / f"weile/probabilities_{theirs}.csv.gz")
        rows[name, "authors"] = shares(authors)
        like_theirs = {"coverage": "nodes", "density": 2 / (len(evidence.nodes) - 1)}
        variants = {"ours": (evidence, {}), "their coverage and density": (evidence, like_theirs)}
        if name == "physical":
            variants["without the unfiltered screen"] = evidence.without(UNFILTERED), {}
            variants["both changes"] = evidence.without(UNFILTERED), like_theirs
        for variant, (data, options) in variants.items():
            fit = ew.fit(data, "paper", random_seed=1, progressbar=False, cores=1, **options)
            rows[name, variant] = describe(fit)
            if variant == "ours":
                draw(fit, authors, name, arguments.output)
    print(pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows)).to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()

"""The paper's study beside the authors' figures, and a replicate's speed beside crowd-kit's Dawid-Skene.

python benchmarks/study.py table [--replicates 5000] [--cores N] [--output DIR]
python benchmarks/study.py shortcut [--replicates 5000]
python benchmarks/study.py peer        (needs `pip install crowd-kit`)
"""

import argparse
import time

import numpy as np
import pandas as pd
from scipy.special import expit

from edgewise import baselines, evaluation
from edgewise.model.groups import find_patterns
from edgewise.simulation import Design, simulate, study
from edgewise.steps.draws import sample_beta, sample_binomial
from edgewise.steps.paper import compute_posterior, count_errors
from edgewise.steps.paper_chain import starting_edges

EXPERIMENTS = [3, 5, 7, 9, 11]
# Mean root losses from the authors' draft, in their repository jweile/harness.
AUTHORS = {
    ("naive", "edges"): [0.2565, 0.2212, 0.2033, 0.1931, 0.1868],
    ("naive", "non_edges"): [0.01430, 0.01105, 0.00936, 0.00827, 0.00748],
    ("paper", "edges"): [0.2233, 0.0424, 0.0162, 0.0015, 0.0002],
    ("paper", "non_edges"): [0.00484, 0.00120, 0.00087, 0.00007, 0.00001],
    ("paper", "rates"): [0.00592, 0.00148, 0.00114, 0.00102, 0.00100],
}


def table(arguments):
    wall, processor = time.perf_counter(), time.process_time()
    result = study(replicates=arguments.replicates, cores=arguments.cores, output=arguments.output, random_seed=1)
    print(f"{time.perf_counter() - wall:.1f} s, {time.process_time() - processor:.1f} s of this process's CPU time")
    print(result, f"Lee: {result.record['lee'][0]}", sep="\n")
    for (method, loss), theirs in AUTHORS.items():
        rows = result.losses.query("method == @method").set_index("experiments")
        ours, error = rows[f"root_loss_{loss}"], rows[f"root_loss_{loss}_error"]
        # The authors' means have a Monte Carlo error too: that of 5,000 replicates.
        gap = (ours - theirs) / (error * np.sqrt(1 + arguments.replicates / 5000))
        columns = {"ours": ours, "error": error, "authors": theirs, "ratio": ours / theirs, "errors apart": gap}
        print(f"\n{method}, {loss}\n{pd.DataFrame(columns).round(6)}")


def authors_chain(simulation, rng, draws=500, tune=100):
    """The authors' program departs from their pseudocode: unreported pairs are never edges, and graphs are counted."""
    layout = find_patterns(simulation.evidence)
    groups, count = layout.groups, layout.experiment_count
    edges, prior = starting_edges(groups, rng), np.ones((2 * count + 1, 2))
    probability, rates = np.zeros(len(edges)), np.zeros(2 * count)
    for draw in range(-tune, draws):
        theta = sample_beta(prior + count_errors(groups, edges, count), rng)
        log_odds = compute_posterior(groups, theta[:count], theta[count:-1], simulation.density)
        edges = sample_binomial(groups.size, log_odds, rng)
        edges[-1] = 0
        if draw >= 0:
            probability += expit(log_odds)
            rates += theta[:-1] / draws
    counted = rng.binomial(draws, (probability / draws).clip(0, 1)[layout.group_of]) / draws
    return baselines.Estimate(simulation.evidence, counted, 0.0, True, rates[:count], rates[count:])


def shortcut(arguments):
    """Both samplers on the same data, with three experiments, where they differ most."""
    rng, rows = np.random.default_rng(1), []
    for _ in range(arguments.replicates):
        simulation = simulate(experiments=3, random_seed=rng)
        exact = baselines.paper(simulation.evidence, density=simulation.density, draws=500, tune=100, random_seed=rng)
        for name, estimate in (("exact", exact), ("shortcut", authors_chain(simulation, rng))):
            losses = evaluation.losses(estimate, simulation.reference, simulation.rates)
            total = 500 * losses.edges + 124_250 * losses.non_edges
            rows.append({"sampler": name, **losses.roots()._asdict(), "squared error over all pairs": total})
    frame = pd.DataFrame(rows).set_index("sampler")
    print(frame.groupby("sampler").agg(["mean", "sem"]).round(6).to_string())
    gaps = frame.loc["exact"].iloc[:, -1].to_numpy() - frame.loc["shortcut"].iloc[:, -1].to_numpy()
    print(f"Paired difference in squared error: {gaps.mean():.4f} ± {gaps.std() / np.sqrt(len(gaps)):.4f}")


def peer(_):
    """Dawid-Skene is the same model, fitted by EM. It needs a label from each experiment for each pair."""
    from crowdkit.aggregation import DawidSkene

    study(Design(), replicates=2, cores=1, progressbar=False)
    for experiments in (3, 7, 11):
        start = time.perf_counter()
        study(Design(experiments=experiments), replicates=300, cores=1, progressbar=False, random_seed=1)
        ours = (time.perf_counter() - start) / 300

        simulation = simulate(experiments=experiments, random_seed=1)
        reports, pairs = simulation.evidence.reports, np.triu_indices(500, 1)
        labels = np.zeros((500, 500, experiments), dtype=int)
        labels[reports["a"], reports["b"], reports["experiment"]] = 1
        task, worker = np.indices(labels[pairs].shape).reshape(2, -1)
        frame = pd.DataFrame({"task": task, "worker": worker, "label": labels[pairs].ravel()})
        times = []
        for _ in range(2):
            start = time.perf_counter()
            model = DawidSkene().fit(frame)
            times.append(time.perf_counter() - start)
        true = simulation.truth.has(pairs[0] * 500 + pairs[1])
        error = ((model.probas_[1].sort_index() - true) ** 2).sum()
        own = evaluation.losses(baselines.paper(simulation.evidence, random_seed=1), simulation.reference)
        print(
            f"{experiments} experiments: a whole replicate {1000 * ours:.1f} ms, Dawid-Skene {min(times):.2f} s "
            f"({len(model.loss_history_)} iterations), ratio {min(times) / ours:.0f}. "
            f"Squared error {500 * own.edges + 124_250 * own.non_edges:.2f} against {error:.2f}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["table", "shortcut", "peer"])
    parser.add_argument("--replicates", type=int, default=5000)
    parser.add_argument("--cores", type=int)
    parser.add_argument("--output")
    parsed = parser.parse_args()
    {"table": table, "shortcut": shortcut, "peer": peer}[parsed.part](parsed)

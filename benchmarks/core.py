"""The paper's model beside its peers, and both models on two million reports.

python benchmarks/core.py speed [--draws N]       effective samples per CPU second (needs `pip install nutpie`)
python benchmarks/core.py stock                   the same beside stock PyMC, on the paper's simulation
python benchmarks/core.py dawid-skene             a whole fit beside crowd-kit's (needs `pip install crowd-kit`)
python benchmarks/core.py scale [--model paper] [--draws N --tune N]
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from scipy import sparse

import edgewise as ew
from edgewise.model.groups import find_patterns
from edgewise.simulation import SCREENS, simulate
from edgewise.steps.paper_chain import THETA

YEAST = Path(__file__).parents[2] / "shared/data/yeast/physical.tsv.gz"
QUIET = {"cores": 1, "quiet": True, "compute_convergence_checks": False}


def summed_out(evidence):
    """The same posterior for NUTS: a mixture over the patterns of reports, started where the data point."""
    design = find_patterns(evidence)
    groups, count = design.groups, design.experiment_count
    ones = np.ones(len(groups.report_experiment))
    pattern = sparse.csr_array(
        (ones, groups.report_experiment, groups.report_start), (len(groups.size), count)
    ).toarray()
    with pm.Model() as model:
        alpha, beta = (pm.Beta(name, 1, 1, shape=count) for name in THETA[:2])
        density = pm.Beta("density", 1, 1)
        off = pt.log1p(-density) + pt.log1p(-alpha).sum() + pattern @ (pt.log(alpha) - pt.log1p(-alpha))
        on = pt.log(density) + pt.log(beta).sum() + pattern @ (pt.log1p(-beta) - pt.log(beta))
        pm.Potential("reports", groups.size @ pt.logaddexp(off, on))
    replicated = groups.size[pattern.sum(axis=1) > 1].sum()
    recovered = (groups.size * (pattern.sum(axis=1) > 1)) @ pattern
    start = [(groups.size @ pattern - recovered + 1) / groups.size.sum(), 1 - (recovered + 1) / (replicated + 2)]
    return model, dict(zip(THETA, [*start, replicated / groups.size.sum()], strict=True))


def rate(name, sample):
    """Effective samples of the worst parameter per CPU second, on the second call."""
    sample(warm=True)
    start = time.process_time()
    trace = sample(warm=False)
    seconds = time.process_time() - start
    posterior = trace["posterior"].to_dataset()
    names = [name for name in THETA if name in posterior]
    ess, rhat = (check(posterior[names]) for check in (az.ess, az.rhat))
    least, worst = min(float(ess[name].min()) for name in names), max(float(rhat[name].max()) for name in names)
    print(f"  {name}: {least / seconds:,.4g} a second ({least:,.0f} in {seconds:.2f} s, R-hat {worst:.3f})", flush=True)
    return least / seconds


def ours(evidence, draws):
    model = ew.build_model(evidence, "paper")

    def sample(warm):
        with model:
            return pm.sample(
                10 if warm else draws, tune=500, chains=4, step=ew.GibbsStep(), var_names=THETA, random_seed=1, **QUIET
            )

    return rate("edgewise", sample)


def speed(arguments):
    """Through `pm.sample`, nutpie compiles the model on each call, from warm caches. Called directly it need not."""
    import nutpie

    for name, evidence in [("The paper's simulation", simulate(random_seed=1).evidence), ("Yeast", ew.read(YEAST))]:
        model, start = summed_out(evidence)
        compiled = nutpie.compile_pymc_model(model, initial_points=start)
        for draws in [arguments.draws] if arguments.draws else [1000, 10_000]:
            print(f"{name}, 4 chains of {draws:,} draws")
            settings = {"tune": 400, "chains": 4}

            def through_pymc(warm, draws=draws, model=model, start=start, settings=settings):
                own = {"nuts_sampler": "nutpie", "model": model, "initvals": start, "random_seed": 1}
                return pm.sample(10 if warm else draws, **settings, **own, **QUIET)

            def directly(warm, draws=draws, compiled=compiled, settings=settings):
                own = {"cores": 1, "seed": 1, "progress_bar": False, "save_warmup": False}
                return nutpie.sample(compiled, draws=10 if warm else draws, **settings, **own)

            own, peers = ours(evidence, draws), [rate("nutpie", through_pymc), rate("nutpie, precompiled", directly)]
            print(f"  ratios {own / peers[0]:.1f} and {own / peers[1]:.1f}")


def stock(_):
    """A Bernoulli for each pair and PyMC's own choice of steps. 500 nodes take too long, so this is 40."""
    evidence = simulate(nodes=40, random_seed=1).evidence
    labels = every_label(evidence)
    with pm.Model() as model:
        alpha, beta = (pm.Beta(name, 1, 1, shape=(len(labels), 1)) for name in THETA[:2])
        edges = pm.Bernoulli("edges", pm.Beta("density", 1, 1), shape=labels.shape[1])
        pm.Bernoulli("reports", pt.where(edges, 1 - beta, alpha), observed=labels)
    start = {"edges": (labels.sum(axis=0) > 1).astype(int), "density": 0.05}
    start |= {name: np.full((len(labels), 1), value) for name, value in zip(THETA, (0.01, 0.15), strict=False)}

    def sample(warm):
        return pm.sample(
            10 if warm else 200, tune=10 if warm else 200, chains=2, model=model, initvals=start, random_seed=1, **QUIET
        )

    print(f"  ratio {ours(evidence, 10_000) / rate('stock PyMC', sample):,.0f}")


def every_label(evidence):
    """Whether each experiment reported each pair."""
    count, reports = len(evidence.nodes), evidence.reports
    labels = np.zeros((len(evidence.experiments), count, count), int)
    labels[reports["experiment"], reports["a"], reports["b"]] = 1
    return labels[:, *np.triu_indices(count, 1)]


def dawid_skene(_):
    """Expectation maximisation gives one estimate and no draws, so whole fits are compared."""
    from crowdkit.aggregation import DawidSkene

    evidence = simulate(random_seed=1).evidence
    table = (
        pd.DataFrame(every_label(evidence))
        .rename_axis(index="worker", columns="task")
        .stack()
        .reset_index(name="label")
    )
    for name, call in [
        ("crowd-kit", lambda: DawidSkene().fit(table)),
        ("edgewise", lambda: ew.fit(evidence, "paper", progressbar=False)),
    ]:
        call()
        start = time.process_time()
        call()
        print(f"  {name}: {time.process_time() - start:.2f} s")


def one_size(share, arguments):
    size = {"nodes": 25_000 // share, "experiments": 40, "small_experiments": 3000 // share - 40}
    evidence = simulate(SCREENS, edges_per_node=8, baits=(0.13, 0.087, 0.044), random_seed=1, **size).evidence
    ew.fit(simulate(nodes=50, random_seed=1).evidence, arguments.model, draws=4, tune=1, cores=1, progressbar=False)
    start = time.perf_counter()
    fit = ew.fit(
        evidence, arguments.model, draws=arguments.draws, tune=arguments.tune, random_seed=1, progressbar=False
    )
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{evidence}: {seconds:.1f} s; peak {peak:.2f} GB; {fit.options['draws']} draws. {fit.verdict}", flush=True)
    return seconds / len(evidence.reports), seconds


def scale(arguments):
    results = []
    for share in (10, 1):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            results.append(pool.submit(one_size, share, arguments).result())
    per_report, whole = np.divide(*results[::-1])
    print(f"ratio {whole:.1f}, or {10 * per_report:.1f} for exactly ten times the reports")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "stock", "dawid-skene", "scale"])
    parser.add_argument("--model", default="paper")
    parser.add_argument("--draws", type=int)
    parser.add_argument("--tune", type=int)
    arguments = parser.parse_args()
    globals()[arguments.what.replace("-", "_")](arguments)

"""The marker models beside BGLR, on the wheat and mouse data in ../shared. Run with one BLAS thread.

python benchmarks/genomics.py speed wheat    effective samples per second, beside BGLR (needs Rscript with BGLR)
python benchmarks/genomics.py accuracy       cross-validation of wheat, beside BGLR's recorded results
python benchmarks/genomics.py defaults mice  whether default settings converge, and in what time
python benchmarks/genomics.py level          false rejections of plain and adjusted tests, with mouse genotypes
python benchmarks/genomics.py memory         the peak memory of the command on 10,000 x 50,000 genotypes
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from edgewise import genomics, graphical

DATA = Path(__file__).parents[2] / "shared" / "data" / "graphical"
SETS = {
    "wheat": ("wheat_markers", "wheat_yield", "env1", []),
    "mice": ("mice_snps", "mice_pheno", "Obesity.BMI", ["GENDER"]),
}
PEER_MODELS = {"ridge": "BRR", "lasso": "BL", "bayesb": "BayesB", "bayesc": "BayesC"}
PEER = """
suppressMessages(library(BGLR)); given <- commandArgs(TRUE); set.seed(1)
table <- as.matrix(read.csv("table.csv")); markers <- readBin("markers.bin", "double", file.size("markers.bin") / 8)
terms <- list(markers = list(X = matrix(markers, nrow(table)), model = given[1]))
if (ncol(table) > 1) terms$fixed <- list(X = table[, -1, drop = FALSE], model = "FIXED")
cat(system.time(fit <- BGLR(table[, 1], ETA = terms, nIter = as.integer(given[2]), burnIn = as.integer(given[3]),
                            thin = 1, verbose = FALSE))[["elapsed"]])
write(fit$yHat, "predictions.dat", 1)
"""

rscript = click.option("--rscript", default="Rscript")
data_set = click.argument("name", type=click.Choice(list(SETS)))
priors = click.option("--prior", "priors", multiple=True, default=list(PEER_MODELS))


def read(name):
    genotypes, phenotypes, trait, covariates = SETS[name]
    marker_map = DATA / "bglr" / "mice_map.csv.gz" if name == "mice" else None
    genotypes = genomics.read_genotypes(DATA / "bglr" / f"{genotypes}.csv.gz", marker_map=marker_map)
    phenotypes = pd.read_csv(DATA / "bglr" / f"{phenotypes}.csv.gz", index_col=0).rename(index=str)
    return genotypes, phenotypes.loc[genotypes.ids], trait, covariates


def effective_size(draws):
    return float(array_stats.ess(np.atleast_2d(draws), method="bulk"))


@click.group()
def main():
    warnings.filterwarnings("ignore", "The chains did not converge")


@main.command()
@data_set
@priors
@click.option("--iterations", default=12000, help="BGLR's, of which a sixth are discarded.")
@click.option("--draws", default=1000, help="Ours, in each chain, after a fifth as many.")
@click.option("--chains", default=4)
@rscript
def speed(name, priors, iterations, draws, chains, rscript):
    """Each side's whole fitting call, with its default priors, its set-up and its discarded draws."""
    genotypes, phenotypes, trait, covariates = read(name)
    options = {"chains": chains, "cores": 1, "random_seed": 1, "progressbar": False}
    small = genomics.simulate(30, 20)
    genomics.fit(small.genotypes, small.phenotypes, "trait", "bayesb", kinship="genomic", draws=4, tune=0, **options)
    with tempfile.TemporaryDirectory() as folder:
        folder = Path(folder)
        table = pd.get_dummies(phenotypes[[trait, *covariates]], drop_first=True, dtype=float)
        for prior in priors:
            start = time.perf_counter()
            fit = genomics.fit(
                genotypes, phenotypes, trait, prior, covariates=covariates, draws=draws, tune=draws // 5, **options
            )
            seconds = time.perf_counter() - start
            peer_seconds = run_peer(rscript, folder, genotypes, table, prior, iterations)
            for component, theirs in peer_draws(folder).items():
                ours = effective_size(fit.trace["posterior"][component].to_numpy())
                theirs = max(effective_size(column[iterations // 6 :]) for column in theirs)
                print(
                    f"{name} {prior:7} {component:18} edgewise {ours:5.0f} in {seconds:5.1f} s, "
                    f"BGLR {theirs:5.0f} in {peer_seconds:5.1f} s: {ours / seconds / (theirs / peer_seconds):6.1f}x",
                    flush=True,
                )


def run_peer(rscript, folder, genotypes, table, prior, iterations):
    """Fit BGLR to the first column of `table`, with the others as covariates, and return its seconds."""
    genotypes.to_frame().to_numpy().T.tofile(folder / "markers.bin")
    table.to_csv(folder / "table.csv", index=False, na_rep="NA")
    (folder / "peer.R").write_text(PEER)
    command = [rscript, "peer.R", PEER_MODELS[prior], str(iterations), str(iterations // 6)]
    return float(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def peer_correlation(rscript, genotypes, trait, folds, prior):
    correlations = []
    with tempfile.TemporaryDirectory() as folder:
        for fold in folds.unique():
            run_peer(rscript, Path(folder), genotypes, trait.mask(folds == fold), prior, 1500)
            predictions = pd.Series(np.loadtxt(Path(folder, "predictions.dat")), trait.index)
            correlations.append(predictions[folds == fold].corr(trait))
    return np.mean(correlations)


def peer_draws(folder):
    """BGLR's counterparts of each of our components. Where there are several, its best counts."""
    (path,) = folder.glob("ETA_markers_*.dat")
    spiked = "Bayes" in path.name
    draws = pd.read_csv(path, sep=r"\s+", header=0 if spiked else None).to_numpy().T
    path.unlink()
    found = {"residual_variance": [np.loadtxt(folder / "varE.dat")], "marker_variance": [draws[-1]]}
    if spiked:
        found["marker_variance"].append(draws[0] * draws[1])
        found["inclusion_rate"] = [draws[0]]
    elif "lambda" in path.name:
        found["marker_variance"].append(found["residual_variance"][0] / draws[0] ** 2)
    return found


@main.command()
@priors
@click.option("--draws", default=250)
@rscript
def accuracy(priors, draws, rscript):
    """The mean correlation over the given folds. BGLR's recorded results hold no BayesC, which is run here."""
    genotypes, phenotypes, _, _ = read("wheat")
    folds = pd.read_csv(DATA / "reference" / "wheat_folds.csv", index_col=0).rename(index=str)["fold"]
    theirs = pd.read_csv(DATA / "reference" / "bglr_wheat_cv.csv").set_index(["trait", "model"])["mean_r"]
    options = {"draws": draws, "tune": 100, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
    for prior in priors:
        for trait in theirs.index.unique("trait"):
            ours = genomics.cross_validate(genotypes, phenotypes, trait, prior, folds=folds, **options)
            peer = theirs.get((trait, PEER_MODELS[prior]))
            if peer is None:
                peer = peer_correlation(rscript, genotypes, phenotypes[trait], folds, prior)
            print(
                f"{trait} {prior:7} edgewise {ours.correlation:.4f} BGLR {peer:.4f} difference "
                f"{ours.correlation - peer:+.4f} coverage {ours.folds['coverage'].mean():.3f}",
                flush=True,
            )


@main.command()
@data_set
@priors
@click.option("--trait", "other_trait")
@click.option("--cores", default=1)
def defaults(name, priors, other_trait, cores):
    """The verdict on a fit with default settings."""
    genotypes, phenotypes, trait, covariates = read(name)
    for prior in priors:
        start = time.perf_counter()
        options = {"covariates": covariates, "cores": cores, "random_seed": 1, "progressbar": False}
        fit = genomics.fit(genotypes, phenotypes, other_trait or trait, prior, **options)
        print(
            f"{name} {prior:7} {time.perf_counter() - start:5.1f} s, {fit.trace['posterior'].sizes['draw']} draws, "
            f"heritability {fit.heritability:.3f}. {fit.verdict}",
            flush=True,
        )


@main.command()
@click.option("--replicates", default=12)
def level(replicates):
    """Traits of heritability 0.5 from all markers on odd chromosomes, tested at the markers on even ones."""
    genotypes = read("mice")[0]
    chromosome = pd.to_numeric(genotypes.markers["chromosome"], errors="coerce")
    polygenes = genotypes.select(chromosome.index[chromosome % 2 == 1]).to_frame()
    kinships = {"plain": None, "adjusted": "genomic", "adjusted, odd only": genomics.genomic_kinship(polygenes)}
    rng, rows = np.random.default_rng(1), []
    for _ in range(replicates):
        genetic = polygenes @ rng.normal(size=polygenes.shape[1])
        phenotypes = pd.DataFrame({"trait": genetic / genetic.std() + rng.normal(size=len(genetic))})
        for test, kinship in kinships.items():
            data = genomics.learning_data(genotypes, phenotypes, kinship=kinship)
            null = data[["trait", *chromosome.index[chromosome % 2 == 0]]]
            p_values = graphical.association_scan(null, "trait", types="continuous")["p_value"]
            rows.append({"test": test} | {alpha: (p_values < alpha).mean() for alpha in (0.05, 0.01, 0.001)})
    print(pd.DataFrame(rows).groupby("test").agg(["mean", "sem"]).round(5))


@main.command()
@priors
@click.option("--individuals", default=10_000)
@click.option("--markers", default=50_000)
@click.argument("options", nargs=-1)
def memory(priors, individuals, markers, options):
    """The whole command on one core, from a PLINK file. Further OPTIONS, after --, are passed to it."""
    from bed_reader import to_bed

    population = genomics.simulate(individuals, markers, causal=200, random_seed=1)
    with tempfile.TemporaryDirectory() as folder:
        calls = np.floor_divide(population.genotypes.codes, 100, out=population.genotypes.codes).view(np.int8).T
        to_bed(Path(folder, "calls.bed"), calls, {"iid": population.genotypes.ids}, num_threads=1)
        population.phenotypes.to_csv(Path(folder, "traits.csv"))
        del population, calls
        for prior in priors:
            line = f"predict calls.bed traits.csv --trait trait --covariate sex -o out --cores 1 -q --prior {prior}"
            start = time.perf_counter()
            process = subprocess.Popen(
                [Path(sys.executable).with_name("edgewise"), *line.split(), *options], cwd=folder
            )
            _, status, usage = os.wait4(process.pid, 0)
            gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
            print(f"{prior}: status {status}, peak {gigabytes:.2f} GB, {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()

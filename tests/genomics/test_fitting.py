from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

from edgewise import genomics
from edgewise.errors import InputError, InputWarning
from edgewise.genomics import inference

INTERVALS = ["prediction", "lower", "upper", "genetic_value", "genetic_lower", "genetic_upper"]


def test_the_planted_truth_is_found(fitted, population):
    assert fitted.verdict.converged
    assert fitted.effects["inclusion_probability"].idxmax() == population.effects.abs().idxmax()
    for name, truth in {"heritability": 0.6, "sex=m": 0.5}.items():
        assert abs(fitted.parameters.loc[name, "mean"] - truth) < 3 * fitted.parameters.loc[name, "sd"]
    unseen = fitted.predictions[fitted.predictions["observed"].isna()]
    assert len(unseen) == fitted.account["individuals_without_phenotype"] == 40
    assert unseen["genetic_value"].corr(population.genetic_values) > 0.9


def test_intervals_cover_new_measurements(quick):
    population = genomics.simulate(2300, 100, causal=30, random_seed=2)
    fit = genomics.fit(population.genotypes, population.phenotypes[:800], "trait", covariates="sex", **quick)
    new = population.phenotypes[800:]
    unsexed = fit.predictions[800:]
    sexed = fit.predict(population.genotypes, population.phenotypes)[800:]
    for table in (sexed, unsexed):  # the error is binomial, and that of a variance estimated from 800
        assert new["trait"].between(table["lower"], table["upper"]).mean() == pytest.approx(0.95, abs=3.5 * 0.008)
    assert (unsexed["upper"] - unsexed["lower"] > sexed["upper"] - sexed["lower"]).all()


def test_one_seed_gives_one_result_whatever_the_cores_and_the_order_of_phenotypes(population, phenotypes, quick):
    first = genomics.fit(population.genotypes, phenotypes, "trait", "bayesb", **quick)
    second = genomics.fit(population.genotypes, phenotypes[::-1], "trait", "bayesb", **quick | {"cores": 2})
    xr.testing.assert_equal(first.trace["posterior"], second.trace["posterior"])
    pd.testing.assert_frame_equal(first.predictions, second.predictions)


@pytest.mark.parametrize("prior", ["ridge", "lasso"])
def test_the_traits_units_do_not_matter(population, phenotypes, quick, prior):
    plain = genomics.fit(population.genotypes, phenotypes, "trait", prior, **quick)
    moved = genomics.fit(population.genotypes, phenotypes[["trait"]] * 1e-6 + 100, "trait", prior, **quick)
    assert moved.heritability == pytest.approx(plain.heritability, abs=0.03)
    np.testing.assert_allclose(
        (moved.predictions["prediction"] - 100) * 1e6, plain.predictions["prediction"], atol=0.15
    )


def test_chains_are_continued_until_they_converge(population, phenotypes, monkeypatch):
    monkeypatch.setattr(inference, "DRAWS", 150)
    fit = genomics.fit(population.genotypes, phenotypes, "trait", "lasso", random_seed=1, progressbar=False)
    assert fit.trace["posterior"].sizes["draw"] > 150
    assert fit.verdict.converged or fit.trace["posterior"].sizes["draw"] >= 7 * 150


def test_a_first_batch_far_from_convergence_is_discarded(population, phenotypes, monkeypatch):
    monkeypatch.setattr(inference, "DRAWS", 4)
    monkeypatch.setattr("edgewise.steps.sampling.LONGEST", 2)
    fit = genomics.fit(population.genotypes, phenotypes, "trait", "bayesc", tune=0, random_seed=1, progressbar=False)
    assert fit.trace["posterior"].sizes["draw"] == 2 * 4
    draws = fit.predictor.arrays["effect_draws"]
    np.testing.assert_allclose(draws.mean("sample"), fit.predictor.arrays["effect"], atol=1e-6)


def test_short_chains_are_not_called_converged(population, phenotypes, quick):
    assert not genomics.fit(population.genotypes, phenotypes, "trait", **quick).verdict.converged


def test_the_step_runs_in_plain_pymc(population, phenotypes):
    with genomics.build_model(population.genotypes, phenotypes, "trait", "bayesc"):
        options = {"chains": 1, "random_seed": 1, "quiet": True, "compute_convergence_checks": False}
        trace = pm.sample(100, tune=100, step=genomics.MarkerStep(), **options)
    effects = trace["posterior"]["effects"].mean(["chain", "draw"]).to_series()
    assert effects.abs().idxmax() == population.effects.abs().idxmax()


def test_missing_calls_and_monomorphic_markers_are_counted(population, phenotypes, quick):
    dosages = population.genotypes.to_frame().iloc[:, :20].assign(fixed=2.0, uncalled=np.nan)
    dosages.iloc[50:55, 0] = np.nan
    fit = genomics.fit(dosages, phenotypes, "trait", **quick)
    assert (fit.account["markers_monomorphic"], fit.account["missing_calls"]) == (2, 205)
    assert fit.effects.loc[["fixed", "uncalled"], ["effect", "monomorphic"]].to_numpy().tolist() == [[0, True]] * 2
    assert fit.predictions["missing_calls"].sum() == 5
    assert np.isfinite(fit.predictions[INTERVALS]).all(axis=None)


def test_an_individual_with_no_calls_gets_the_spread_of_the_population(fitted, population):
    dosages = population.genotypes.to_frame().add_suffix("_G")
    dosages.iloc[0] = np.nan
    blank = fitted.predict(dosages, population.phenotypes).iloc[0]
    assert blank["genetic_value"] == 0
    assert blank["genetic_upper"] == pytest.approx(1.96 * population.genetic_values.std(), rel=0.3)


def test_new_genotypes_are_aligned_by_marker_and_allele(fitted, population):
    genotypes, flip = population.genotypes, np.arange(150) % 3 == 0
    markers = genotypes.markers.copy()
    markers.loc[flip, ["counted_allele", "other_allele"]] = "A", "G"
    codes = np.where(flip[:, None], 200 - genotypes.codes, genotypes.codes)
    turned = replace(genotypes, markers=markers[::-1], codes=codes[::-1, ::-1], ids=genotypes.ids[::-1])
    table = turned.to_frame().rename(columns=lambda name: f"{name}_{markers.loc[name, 'counted_allele']}") - 1
    for source in (turned, table):
        predictions = fitted.predict(source, population.phenotypes)[::-1]
        np.testing.assert_allclose(predictions[INTERVALS], fitted.predictions[INTERVALS], atol=1e-5)


def test_a_table_of_0_and_1_is_read_in_the_models_coding(population, phenotypes, quick):
    table = population.genotypes.to_frame() - 1
    table.iloc[0] = table.iloc[0].abs()
    table = table.add_suffix("_G")  # or those frequencies would look flipped
    fit = genomics.fit(table, phenotypes, "trait", **quick)
    np.testing.assert_allclose(fit.predict(table[:1])[INTERVALS], fit.predictions[INTERVALS][:1], atol=1e-5)


def test_what_cannot_be_aligned_is_named(fitted, population):
    genotypes, covariates = population.genotypes, population.phenotypes
    markers = genotypes.markers.copy()
    markers.loc["snp2", ["counted_allele", "other_allele"]] = "C", "T"
    with pytest.warns(InputWarning, match=r"1 are absent \('snp1'\) and 1 have other alleles.*'snp2'"):
        predictions = fitted.predict(replace(genotypes, markers=markers).select(markers.index[1:]), covariates)
    assert (predictions["missing_calls"] == 2).all()
    with pytest.raises(InputError, match="too few to predict from"):
        fitted.predict(genotypes.select(markers.index[:50]), covariates)
    with pytest.warns(InputWarning, match="only the model or only this file names the alleles"):
        fitted.predict(genotypes.to_frame(), covariates)
    with pytest.warns(InputWarning, match="240 individuals have no value that the model knows for 'sex'"):
        fitted.predict(genotypes)


def test_a_model_with_a_kinship_matrix_predicts_new_relatives(population, phenotypes, quick):
    kinship, dosages = genomics.genomic_kinship(population.genotypes), population.genotypes.to_frame().iloc[:, :5]
    whole = genomics.fit(dosages, phenotypes, "trait", kinship=kinship, **quick)
    part = genomics.fit(dosages[40:], phenotypes[40:], "trait", kinship=kinship.iloc[40:, 40:], **quick)
    new = part.predict(dosages[:40], kinship=kinship)
    np.testing.assert_allclose(new[INTERVALS], whole.predictions[INTERVALS][:40], atol=1e-3)
    with pytest.raises(InputError, match="has a kinship effect"):
        part.predict(dosages[:40])
    with pytest.raises(InputError, match="not the one that the model used"):
        part.predict(dosages[:40], kinship=2 * kinship)

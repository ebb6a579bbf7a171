import numpy as np
import pandas as pd
import pytest
from scipy import stats

from edgewise import genomics
from edgewise.errors import InputError, InputWarning


def p_values(data, trait):
    """Of the ordinary correlation test, which knows nothing of the adjustment."""
    markers = data.drop(columns=trait)
    tests = stats.pearsonr(markers.to_numpy(), data[[trait]].to_numpy(), axis=0)
    return pd.Series(tests.pvalue, markers.columns)


def test_a_plain_test_of_adjusted_data_is_the_mixed_models_test(population):
    data = genomics.learning_data(population.genotypes, population.phenotypes, covariates="sex")
    share, size = data.attrs["account"]["kinship_share"], len(population.phenotypes)
    kinship, trait = (
        genomics.genomic_kinship(population.genotypes).to_numpy(),
        population.phenotypes["trait"].to_numpy(),
    )
    fixed = np.column_stack([np.ones(size), population.phenotypes["sex"] == "M"])

    def regress(design, share):
        covariance = share * kinship + (1 - share) * np.eye(size)
        weighted = np.linalg.solve(covariance, design)
        information = design.T @ weighted
        coefficients = np.linalg.solve(information, weighted.T @ trait)
        errors, degrees = trait - design @ coefficients, size - design.shape[1]
        noise = errors @ np.linalg.solve(covariance, errors) / degrees
        deviance = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1] + degrees * np.log(noise)
        return 2 * stats.t.sf(
            abs(coefficients[-1]) / np.sqrt(noise * np.linalg.inv(information)[-1, -1]), degrees
        ), deviance

    assert regress(fixed, share)[1] < min(regress(fixed, share + move)[1] for move in (-0.002, 0.002))
    found = p_values(data, "trait")
    for marker in [found.idxmin(), *found.index[:4]]:
        design = np.column_stack([fixed, population.genotypes.to_frame()[marker]])
        assert found[marker] == pytest.approx(regress(design, share)[0], rel=1e-3)


def test_a_table_is_adjusted_as_files_are(population):
    table = population.phenotypes[["trait"]].join(population.genotypes.to_frame())
    kinship = genomics.genomic_kinship(population.genotypes).iloc[::-1]
    adjusted = genomics.adjust_for_kinship(table, kinship, ["trait"], population.phenotypes[["sex"]][::-1])
    data = genomics.learning_data(population.genotypes, population.phenotypes, covariates="sex")
    np.testing.assert_allclose(adjusted[data.columns].corr(), data.corr(), atol=1e-3)
    with pytest.raises(InputError, match="'trait' lacks some"):
        genomics.adjust_for_kinship(table.assign(trait=np.nan), kinship)


def test_without_kinship_or_covariates_the_values_are_as_given(cases):
    data = genomics.learning_data(cases / "20_genotypes.bed", kinship=None)
    np.testing.assert_array_equal(data.T, [[0, 1, 2, np.nan], [2, 2, 1, np.nan]])
    assert not data.attrs["adjusted"]


def test_traits_that_one_adjustment_cannot_serve_get_a_warning(population):
    noise = np.random.default_rng(1).normal(size=240)
    traits = pd.DataFrame({"inherited": population.genetic_values, "noise": noise})
    traits.iloc[:3, 1] = np.nan
    with (
        pytest.warns(InputWarning, match="3 individuals have some of the traits"),
        pytest.warns(InputWarning, match="to 99% of the traits' variance"),
    ):
        genomics.learning_data(population.genotypes, traits)


def test_a_marker_that_a_covariate_explains_becomes_constant(population):
    genotypes = population.genotypes.to_frame().assign(on_y=2.0 * (population.phenotypes["sex"] == "M"))
    assert not genomics.learning_data(genotypes, population.phenotypes, covariates="sex")["on_y"].any()


def test_adjusted_tests_hold_their_level_in_mice_where_plain_ones_do_not(bglr):
    """The polygenes lie on odd chromosomes, so every rejection on an even one is false."""
    genotypes = genomics.read_genotypes(bglr / "mice_snps.csv.gz", marker_map=bglr / "mice_map.csv.gz")
    chromosome = pd.to_numeric(genotypes.markers["chromosome"], errors="coerce")
    dosages, rng = genotypes.to_frame()[::3], np.random.default_rng(1)
    polygenes, null = dosages.loc[:, chromosome % 2 == 1], dosages.loc[:, chromosome % 2 == 0].iloc[:, ::5]
    kinships, rates = [genomics.genomic_kinship(markers) for markers in (dosages, polygenes)], []
    for _ in range(8):
        genetic = polygenes @ rng.normal(size=polygenes.shape[1])
        table = null.assign(trait=genetic / genetic.std() + rng.normal(size=len(genetic)))
        tables = [table, *(genomics.adjust_for_kinship(table, kinship, ["trait"]) for kinship in kinships)]
        rates.append([(p_values(data, "trait") < 0.05).mean() for data in tables])
    plain, adjusted, adjusted_exactly = (np.mean(rates, axis=0) - 0.05) / stats.sem(rates)
    assert plain > 5
    assert adjusted < 3
    assert abs(adjusted_exactly) < 4

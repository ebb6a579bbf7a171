import numpy as np
import pandas as pd
import pytest

from edgewise import genomics
from edgewise.errors import InputError, InputWarning
from edgewise.genomics.shapes import SHAPES

pytestmark = pytest.mark.filterwarnings("ignore:The chains did not converge")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_folds_phenotypes_play_no_part_in_its_predictions(population, phenotypes, quick, shape):
    folds = pd.Series(np.arange(240) % 2, phenotypes.index)[::-1]
    options = quick | {"folds": folds, "shape": shape, "covariates": "sex"}
    result = genomics.cross_validate(population.genotypes, phenotypes, "trait", **options)
    assert result.correlation > 0.5
    assert (result.folds["markers"] < 20).all() == (shape != "all")
    assert list(result.predictions.index) == list(phenotypes.index[40:])

    inside = result.predictions["fold"] == "0"
    changed = phenotypes.copy()
    changed.loc[inside.index[inside], "trait"] += 7 + 3 * population.genotypes.to_frame()["snp9"]
    other = genomics.cross_validate(population.genotypes, changed, "trait", **options)
    same = other.predictions["prediction"] == result.predictions["prediction"]
    assert same.equals(inside)


def test_an_empty_blanket_scores_zero(population, quick):
    noise = population.phenotypes.assign(trait=np.random.default_rng(1).normal(size=240))
    options = quick | {"folds": 2, "shape": "blanket", "selection": {"alpha": 1e-9}}
    result = genomics.cross_validate(population.genotypes, noise, "trait", **options)
    assert (result.correlation, result.folds["markers"].sum()) == (0, 0)


def test_random_folds_are_even_and_a_fit_with_folds_predicts_everyone(population, phenotypes, quick):
    with pytest.warns(InputWarning, match="did not converge in the folds '1', '2', '3'"):
        fit = genomics.fit(population.genotypes, phenotypes, "trait", folds=3, **quick)
    assert fit.predictions["fold"].value_counts().to_dict() == {"1": 67, "2": 67, "3": 66, "": 40}
    assert fit.predictions["prediction"].notna().all()
    alone = genomics.cross_validate(population.genotypes, phenotypes, "trait", folds=3, **quick)
    pd.testing.assert_frame_equal(alone.predictions, fit.predictions[40:])


def test_bad_folds_are_refused(population, phenotypes):
    for folds, cause in [
        (1, "from 2 to 200"),
        (pd.Series(1, phenotypes.index), "at least two groups"),
        (pd.Series([1, 2], ["x", "y"]), "ids do not match"),
    ]:
        with pytest.raises(InputError, match=cause):
            genomics.cross_validate(population.genotypes, phenotypes, "trait", folds=folds)


def test_ridge_matches_bglr_on_wheat(bglr):
    reference = bglr.parent / "reference"
    theirs = pd.read_csv(reference / "bglr_wheat_cv.csv").set_index(["model", "trait"])["mean_r"]["BRR"]
    genotypes = genomics.read_genotypes(bglr / "wheat_markers.csv.gz")
    options = {"folds": reference / "wheat_folds.csv", "draws": 200, "cores": 1, "random_seed": 1, "progressbar": False}
    for trait, correlation in theirs.items():
        ours = genomics.cross_validate(genotypes, bglr / "wheat_yield.csv.gz", trait, **options)
        assert ours.correlation > correlation - 0.01

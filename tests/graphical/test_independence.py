import numpy as np
import pandas as pd
import pytest
from scipy import stats

from edgewise import InputError
from edgewise.graphical import association_scan, independence_test, read_measurements, tails
from edgewise.graphical.independence import DISCRETE_TESTS, GAUSSIAN_TESTS


def assert_level(scan, *, exact=True):
    """The share of rejections at 5% is within four standard errors of it, or for a conservative test below that."""
    rate, margin = (scan["p_value"] <= 0.05).mean(), 4 * np.sqrt(0.05 * 0.95 / len(scan))
    assert rate < 0.05 + margin
    assert rate > 0.05 - margin or not exact


def null_genotypes(rows, strata, tests, seed=0):
    """Markers and a trait that depend on the stratum alone."""
    rng = np.random.default_rng(seed)
    stratum = rng.integers(strata, size=rows)
    frequency = rng.uniform(0.3, 0.7, size=strata)[stratum, None]
    codes = (rng.random((rows, tests + 1), "f") < frequency).astype("i1") + (
        rng.random((rows, tests + 1), "f") < frequency
    )
    return pd.DataFrame(codes).assign(z1=stratum % 10, z2=stratum // 10 % 10, z3=stratum // 100)


def scan(data, test):
    return association_scan(data, 0, ["z1", "z2", "z3"], test=test, types="ordered")


def test_tails_match_scipy():
    for degrees in (1, 2, 3, 7, 50, 199, 200, 1001, 40_000):
        for p_value in (0.999, 0.6, 0.3, 0.05, 1e-4, 1e-12, 1e-100):
            t = stats.t.isf(p_value / 2, degrees)
            assert np.exp(tails.log_chi_square_tail(stats.chi2.isf(p_value, degrees), float(degrees))) == pytest.approx(
                p_value, rel=1e-7, abs=0
            )
            tolerance = 1e-6 if p_value > 1e-50 else 1e-2
            assert np.exp(tails.log_beta_head(degrees / (degrees + t**2), degrees / 2, 0.5)) == pytest.approx(
                p_value, rel=tolerance, abs=0
            )
    assert tails.log_normal_tails(100.0) == pytest.approx(stats.norm.logsf(100) + np.log(2))


@pytest.mark.parametrize("test", [name for name in DISCRETE_TESTS if "perm" not in name])
def test_discrete_tests_hold_their_level(test):
    assert_level(scan(null_genotypes(1000, 4, 2000), test), exact="sh" not in test)


@pytest.mark.parametrize("test", ["mi-adf", "x2-adf", "mi", "x2", "jt"])
@pytest.mark.parametrize(("rows", "strata", "tests"), [(1000, 45, 2000), (100_000, 4000, 200)])
def test_level_holds_in_sparse_strata(test, rows, strata, tests):
    data = null_genotypes(rows, strata, tests)
    results = scan(data, test)
    assert (results["status"] == "tested").all()
    assert_level(results, exact=False)


@pytest.mark.parametrize("test", ["jt", "mi-perm", "x2-perm"])
def test_level_holds_with_about_one_row_in_a_stratum(test):
    results = scan(null_genotypes(100, 81, 2000 if test == "jt" else 300), test)
    assert (results["status"] == "tested").all()
    assert_level(results, exact=test == "jt")


def test_trend_test_holds_its_level_in_one_stratum_of_100_000_rows():
    assert_level(scan(null_genotypes(100_000, 1, 300), "jt"))


@pytest.mark.parametrize("test", ["mi-perm", "x2-perm"])
def test_permutations_agree_with_the_exact_distribution(test):
    data = pd.DataFrame({"x": list("a" * 14 + "b" * 14), "y": list("u" * 10 + "v" * 4 + "u" * 5 + "v" * 9)})
    exact = stats.fisher_exact([[10, 4], [5, 9]]).pvalue
    found = independence_test(data, "x", "y", test=test, permutations=20_000).p_value
    assert found == pytest.approx(exact, abs=4 * np.sqrt(exact / 20_000))


@pytest.mark.parametrize("test", GAUSSIAN_TESTS)
def test_gaussian_tests_hold_their_level(test):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(200, 1))
    strength = 1 if test == "rank" else 3  # normal scores adjust only approximately: see the docs
    data = pd.DataFrame(strength * shared + rng.normal(size=(200, 2000)))
    data = pd.concat([data, pd.DataFrame({"z": shared[:, 0]})], axis=1)
    assert_level(
        association_scan(np.exp(data) if test == "rank" else data, 0, ["z"], test=test), exact="sh" not in test
    )


@pytest.mark.parametrize("effect", [[0, 1, 1], [0, 0, 1]], ids=["dominant", "recessive"])
def test_trend_test_has_more_power_than_pearson(effect):
    rng = np.random.default_rng(0)
    trait = np.repeat([0, 1, 2], 100)
    chances = stats.binom.pmf([0, 1, 2], 2, 0.5) * np.exp(0.35 * np.outer(trait - 1, effect))
    limits = (chances / chances.sum(axis=1, keepdims=True)).cumsum(axis=1)
    data = pd.DataFrame((rng.random((300, 8000, 1)) > limits[:, None, :2]).sum(axis=2))
    data = pd.concat([data, pd.DataFrame({"trait": trait})], axis=1)
    trend, pearson = ((association_scan(data, "trait", test=test)["p_value"] < 0.05).mean() for test in ("jt", "x2"))
    assert trend > pearson + 4 * np.sqrt(0.5 / 8000)


def test_a_label_against_a_number_is_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"group": rng.choice(list("abcd"), 60), "value": rng.normal(size=60)})
    expected = stats.f_oneway(*(group for _, group in data.groupby("group")["value"])).pvalue
    assert independence_test(data, "group", "value").p_value == pytest.approx(expected)
    assert independence_test(data, "value", "group").p_value == pytest.approx(expected)


def test_each_test_uses_the_rows_it_has(cases):
    data = read_measurements(cases / "16_missing.csv")
    for other, correlation in (("g2", 0.9456), ("g3", 0.9614)):
        result = independence_test(data, "g1", other)
        assert (result.rows, round(result.statistic, 4)) == (13, correlation)
    result = independence_test(data, "g2", "g3")
    assert (result.rows, result.status) == (2, "untestable")
    assert np.isnan(result.p_value)


def test_missing_labels_are_left_out():
    data = null_genotypes(700, 3, 1).astype(float)
    gappy = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    assert independence_test(gappy, 0, 1, "z1") == independence_test(gappy[[0, 1, "z1"]].dropna(), 0, 1, "z1")


def test_no_degrees_of_freedom(cases):
    data = read_measurements(cases / "19_zero_df.csv")
    for arguments in (("snp1", "trait", ["snp2"]), ("mono", "trait"), ("snp1", "mono", ["trait"])):
        for test in (None, "x2", "jt", "mi-perm", "mi-sh", "cor"):
            result = independence_test(data, *arguments, test=test)
            assert (result.statistic, result.degrees_of_freedom, result.p_value, result.status) == (
                0,
                0,
                1,
                "uninformative",
            )
    result = independence_test(data, "snp1", "trait")
    assert (round(result.statistic, 4), result.degrees_of_freedom, round(result.p_value, 4)) == (5.8221, 2, 0.0544)


@pytest.mark.parametrize("test", [*DISCRETE_TESTS, *GAUSSIAN_TESTS])
def test_too_few_rows_are_untestable(test):
    data = pd.DataFrame({"x": [0, 1, 1], "y": [1, 0, 1], "z": [0, 0, 1]})
    assert independence_test(data, "x", "y", ["z"], test=test).status == "untestable"


def test_many_levels_and_parents_need_little_memory():
    data = pd.DataFrame(np.random.default_rng(0).integers(50, size=(2000, 30)))
    for given in (range(2, 20), range(2, 30)):  # 50 ** 18 configurations, and then more variables than are allowed
        assert independence_test(data, 0, 1, given, types="discrete").status == "untestable"


@pytest.mark.parametrize(
    ("arguments", "test", "message"),
    [
        (("x", "w"), None, "'w' .* is not among"),
        (("x", "x"), None, "each column once"),
        (("x", "label"), "mi", "not a test for data with continuous"),
        (("label", "code"), "jt", "needs levels in order"),
    ],
)
def test_refusals(arguments, test, message):
    data = pd.DataFrame({"x": np.linspace(0, 1, 9), "label": list("abcabcabc"), "code": [0, 1, 1] * 3})
    with pytest.raises(InputError, match=message):
        independence_test(data, *arguments, test=test)

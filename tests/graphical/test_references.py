"""Against the values that R's bnlearn and corpcor give."""

import json
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from edgewise import graphical


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data/graphical"


@cache
def read(path, is_discrete):
    if not is_discrete:
        return pd.read_csv(path).select_dtypes("number").astype(float)
    data = pd.read_csv(path, dtype=str, keep_default_na=False)
    orders = json.loads((path.parents[1] / "bnlearn/levels.json").read_text()).get(path.name.split(".csv")[0], {})
    return pd.DataFrame({name: pd.Categorical(data[name], orders.get(name), ordered=True) for name in data})


def run(folder, row, test, is_discrete):
    data = read(folder / row.file, is_discrete)[: row.first_n_rows]
    return graphical.independence_test(data, row.x, row.y, row.z.split(";") if row.z else (), test=test)


def test_gaussian_tests(folder):
    for row in pd.read_csv(folder / "reference/ci_tests_gaussian.csv", keep_default_na=False).itertuples():
        result = run(folder, row, row.test, False)
        assert result.statistic == pytest.approx(row.statistic, rel=1e-8), row
        assert result.degrees_of_freedom == row.df, row
        expected = max(row.p_value, run(folder, row, "mi-g", False).p_value if row.test == "mi-g-sh" else 0)
        assert result.p_value == pytest.approx(expected, rel=1e-6, abs=1e-300), row


def test_discrete_tests(folder):
    table = pd.read_csv(folder / "reference/ci_tests_discrete.csv", keep_default_na=False).query("test != 'jt'")
    same_p_values = 0
    for row in table.itertuples():
        result = run(folder, row, row.test, True)
        assert result.degrees_of_freedom == float(row.df), row
        if row.test.endswith("-adf") and row.statistic == 0:  # where R has too few rows, it reports independence
            assert result.status == "untestable" or result.p_value < 0.05, row
            continue
        assert result.statistic == pytest.approx(row.statistic, abs=1e-6), row
        same_p_values += result.p_value == pytest.approx(row.p_value, rel=1e-6, abs=1e-300)
        assert result.status == "untestable" or result.p_value >= row.p_value * (1 - 1e-6), row
    assert same_p_values >= 65  # the others are untestable, corrected for small cells, or raised to the unshrunken p


def test_trend_test(folder):
    for row in pd.read_csv(folder / "reference/jt_independent_check.csv", keep_default_na=False).itertuples():
        assert run(folder, row, "jt", True).statistic == pytest.approx(row.z_correct, abs=1e-9), row


def test_scores(folder):
    names = {"bic": "bic", "bic-g": "bic", "bde": "bdeu", "bge": "bge"}
    table = pd.read_csv(folder / "reference/scores_true_dags.csv", keep_default_na=False)
    for row in table[table["score"].isin(names) & ~table["args"].str.contains("prior")].itertuples():
        arcs = row.file.replace("timing", "networks").replace("_5000", "").replace(".csv.gz", ".edges.csv")
        network = nx.DiGraph(pd.read_csv(folder / arcs, dtype=str).to_numpy().tolist())
        data = read(folder / row.file, row.score in ("bic", "bde"))
        imaginary_rows = 10 if row.args == "iss=10" else 1
        scores = graphical.network_score(network, data, names[row.score], imaginary_rows=imaginary_rows)
        assert scores.sum() == pytest.approx(row.value, abs=1e-6), row


@pytest.mark.parametrize("name", ["ecoli", "arth800"])
def test_shrinkage(folder, name):
    expected = json.loads((folder / "reference/pcor_shrink.json").read_text())[name]
    estimate = graphical.shrink(read(folder / f"genenet/{name}.csv.gz", False))
    assert estimate.intensity == pytest.approx(expected["lambda"], abs=1e-9)
    assert estimate.variance_intensity == pytest.approx(expected["lambda_var"], abs=1e-9)
    assert np.abs(np.triu(estimate.partial_correlations, 1)).sum() == pytest.approx(expected["sum_abs_pcor_upper"])
    for entry in expected["entries"]:
        assert estimate.partial_correlations.loc[entry["a"], entry["b"]] == pytest.approx(entry["pcor"], abs=1e-9)
        assert estimate.correlations.loc[entry["a"], entry["b"]] == pytest.approx(entry["cor_shrink"], abs=1e-9)


@pytest.mark.filterwarnings("ignore:Some columns are determined")
def test_default_learner_halves_the_distance_of_tabu_search(folder):
    total = 0
    for name in ("alarm", "andes", "pigs", "ecoli70", "arth150"):
        file, arcs = (f"bnlearn/{name}", "bnlearn") if name == "alarm" else (f"timing/{name}_5000", "networks")
        data = read(folder / f"{file}.csv.gz", name in ("alarm", "andes", "pigs"))
        truth = nx.DiGraph(pd.read_csv(folder / arcs / f"{name}.edges.csv", dtype=str).to_numpy().tolist())
        total += graphical.structural_hamming_distance(graphical.learn(data), graphical.equivalence_class(truth))
    assert total <= 258 / 2

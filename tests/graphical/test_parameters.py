import networkx as nx
import numpy as np
import pandas as pd
import pytest

from edgewise import InputError
from edgewise.errors import InputWarning
from edgewise.graphical import equivalence_class, fit_parameters, learn, structural_hamming_distance
from tests.graphical.networks import NETWORK, discrete, gaussian


def test_discrete_prediction_matches_the_joint_table():
    data = discrete(rows=300)
    network = fit_parameters(equivalence_class(NETWORK), data)
    operands = [
        part
        for name, table in network.tables.items()
        for part in (table, [ord(n) - 97 for n in (*network.parents[name], name)])
    ]
    joint = np.einsum(*operands, range(8))
    gappy = data[sorted(data)][:40].mask(np.random.default_rng(0).random((40, 8)) < 0.5)
    found = network.probabilities(gappy, "c")
    for row, values in gappy.iterrows():
        chosen = [np.arange(3) if name == "c" or np.isnan(value) else [int(value)] for name, value in values.items()]
        expected = joint[np.ix_(*chosen)].sum(axis=(0, 1, 3, 4, 5, 6, 7))
        np.testing.assert_allclose(found.loc[row], expected / expected.sum())
    assert network.predict(gappy, "c").tolist() == found.to_numpy().argmax(axis=1).tolist()


def test_gaussian_prediction_in_a_complete_network_is_regression():
    data = gaussian(rows=20_000)[["a", "b", "c", "d"]] + 5
    network = fit_parameters(nx.DiGraph((x, y) for x in data for y in data if x < y), data)
    for given in (["a"], ["a", "d"], ["a", "b", "d"]):
        design = data[given].assign(one=1)
        expected = design @ np.linalg.lstsq(design, data["c"])[0]
        np.testing.assert_allclose(network.predict(data[given], "c"), expected, atol=2e-3)
    np.testing.assert_allclose(
        network.parameters("c").loc[["a", "b", "residual_sd"], "c"], [0.7, 0.7, 1], atol=4 / np.sqrt(20_000)
    )


@pytest.mark.parametrize("draw", [gaussian, discrete])
def test_simulated_rows_give_the_network_back(draw):
    graph = learn(draw())
    assert structural_hamming_distance(learn(fit_parameters(graph, draw()).simulate(4000, random_seed=1)), graph) == 0


def test_mixed_networks_predict_and_simulate_labels():
    rng = np.random.default_rng(0)
    tissue = pd.Series(rng.choice(["liver", "None"], 600))
    data = pd.DataFrame({"tissue": tissue, "gene": 6 * (tissue == "liver") + rng.normal(size=600)})
    network = fit_parameters(learn(data), data)
    assert (network.predict(data, "tissue") == tissue).mean() > 0.98
    assert network.simulate(2000, random_seed=0).groupby("tissue")["gene"].mean()["liver"] > 4
    with pytest.warns(InputWarning, match="'brain', which the fit never saw"):
        assert network.predict(pd.DataFrame({"tissue": ["brain"]}), "gene")[0] == pytest.approx(data["gene"].mean())


def test_bif(tmp_path):
    data = pd.DataFrame({"dose (mg)": ["low", "low", "low", "a,b"], "table": ["no", "no", "yes", "yes"]})
    fit_parameters(nx.DiGraph([("dose (mg)", "table")]), data, imaginary_rows=4).to_bif(tmp_path / "network.bif")
    assert " ".join((tmp_path / "network.bif").read_text().split()) == (
        "network edgewise { } variable dose__mg_ { type discrete [ 2 ] { a_b, low }; } "
        "variable table_ { type discrete [ 2 ] { no, yes }; } probability ( dose__mg_ ) { table 0.375, 0.625; } "
        "probability ( table_ | dose__mg_ ) { (a_b) 0.3333333333333333, 0.6666666666666666; (low) 0.6, 0.4; }"
    )


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="discrete networks only"):
        fit_parameters(NETWORK, gaussian()).to_bif(tmp_path / "network.bif")
    with pytest.raises(InputError, match="directed cycle"):
        fit_parameters(nx.cycle_graph("abc", nx.DiGraph), gaussian())
    with pytest.raises(InputError, match="cells"):
        fit_parameters(nx.DiGraph((v, 0) for v in range(1, 40)), pd.DataFrame(np.eye(40, dtype=int)))

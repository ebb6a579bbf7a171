import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from edgewise import InputError
from edgewise.errors import InputWarning
from edgewise.graphical import all_blankets, blanket, independence_test, read_measurements, relevant_nodes
from tests.graphical.networks import NETWORK, discrete, gaussian, random_network


@pytest.mark.parametrize("draw", [gaussian, discrete])
def test_blankets_are_the_moral_graph(draw):
    data, moral = draw(), nx.moral_graph(NETWORK)
    assert nx.utils.edges_equal(all_blankets(data, alpha=0.001).edges, moral.edges)
    assert set(blanket(data, "d", alpha=0.001)["variable"]) == {"c", "e", "f"}
    assert set(blanket(data, "d", covariates=["c"], alpha=0.001)["variable"]) == {"e", "f"}


def test_symmetry_corrections_and_workers():
    data = gaussian(random_network(25, seed=0), rows=60)
    found = all_blankets(data, symmetry=None)
    both = {frozenset(arc) for arc in found.edges if found.has_edge(*arc[::-1])}
    assert set(map(frozenset, all_blankets(data).edges)) == both
    assert set(map(frozenset, all_blankets(data, symmetry="or").edges)) == set(map(frozenset, found.edges)) > both
    assert nx.utils.graphs_equal(all_blankets(data.iloc[:, ::-1], symmetry=None, cores=2), found)


def test_a_wide_table_forms_no_covariance_matrix():
    rng = np.random.default_rng(0)
    markers = rng.binomial(2, 0.3, size=(200, 20_000)).astype("int8")
    trait = markers[:, [5, 777, 19_000]].sum(axis=1) + 0.5 * rng.normal(size=200)
    data = pd.concat([pd.DataFrame(markers), pd.DataFrame({"trait": trait})], axis=1)
    tracemalloc.start()
    members = blanket(data, "trait", alpha=0.001)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(members["variable"]) == {5, 777, 19_000}
    assert peak < 20_000**2 * 8 / 10
    first, *others = members["variable"]
    assert members["statistic"][0] == pytest.approx(independence_test(data, first, "trait", others).statistic)


def test_relevant_nodes_follow_chains_and_leave_noise_out():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 800)))
    data = pd.concat([gaussian(rows=300), noise], axis=1)
    nodes = relevant_nodes(data, "e").set_index("variable")
    assert set(nodes.index) == set(NETWORK) - {"e"}
    assert nodes.loc[["f", "d"], "steps"].tolist() == [1, 2]
    assert set(relevant_nodes(data, ["e"], covariates=["d"])["variable"]) == {"f"}
    assert relevant_nodes(noise[:100], 0).empty


def test_untestable_and_constant_columns(cases):
    with pytest.warns(InputWarning, match="Untestable.*'g3'"):
        members = blanket(read_measurements(cases / "16_missing.csv"), "g2")
    assert members[["variable", "rows"]].to_numpy().tolist() == [["g1", 13]]
    with pytest.raises(InputError, match="'mono' is constant"):
        blanket(read_measurements(cases / "19_zero_df.csv"), "mono")

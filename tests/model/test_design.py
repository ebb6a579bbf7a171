import networkx as nx
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import edgewise as ew
from edgewise.model.part import Weights
from edgewise.model.specification import specification_of


@pytest.fixture(scope="module")
def evidence():
    return ew.Evidence.from_graphs({"x": nx.path_graph(6), "y": nx.cycle_graph(6), "z": nx.star_graph(5)})


def test_pairs_with_the_same_reports_form_one_group(evidence):
    model = ew.build_model(evidence, "paper", false_negative_prior={"y": (2, 8)})
    groups = specification_of(model).data.groups
    patterns = map(tuple, np.split(groups.report_experiment, groups.report_start[1:-1]))
    assert dict(zip(patterns, groups.size, strict=True)) == {(0, 1, 2): 1, (0, 1): 4, (1, 2): 1, (2,): 3, (): 6}
    assert model.coords["experiment"] == ("x", "y", "z")
    assert pm.draw(model["false_negative_rate"], 4000, 1, mode="FAST_COMPILE").mean(axis=0) == pytest.approx(
        [0.5, 0.2, 0.5], abs=0.02
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "other"}, "no model 'other'"),
        ({"false_positive_prior": (0, 1)}, "false_positive_rate needs two positive"),
        ({"false_negative_prior": {"x": (1, np.nan)}}, "false_negative_rate for x"),
        ({"false_negative_prior": {"w": (1, 1)}}, "'w', which is not an experiment"),
        ({"false_negative_prior": lambda: None}, "must declare"),
        ({"false_negative_prior": lambda: pm.Beta("false_negative_rate", 1, 1)}, "dims="),
        ({"pair_density": lambda pairs: pm.Beta("density", 1, 1) / 2}, "cannot declare"),
        ({"density": 1}, "strictly between"),
        ({"density": (1, 2, 3)}, "density needs two"),
        ({"coverage": "some"}, "no coverage rule 'some'"),
        ({"coverage": {"w": "all"}}, "'w', which is not"),
        ({"pair_priors": pd.DataFrame({"a": [0], "b": [9], "probability": [0.5]})}, "no node 9"),
        ({"pair_priors": pd.DataFrame({"a": [0], "b": [0], "probability": [0.5]})}, "itself"),
        ({"pair_priors": pd.DataFrame({"a": [0], "b": [1], "probability": [1.5]})}, "strictly between"),
        ({"pair_priors": pd.DataFrame({"a": [0, 1], "b": [1, 0], "probability": [0.5, 0.6]})}, "differs"),
        ({"pair_priors": pd.DataFrame({"a": [0], "b": [1]})}, "no column 'probability'"),
        ({"pair_density": lambda pairs: 0.5, "modules": True}, "leave out"),
    ],
)
def test_an_impossible_option_is_named(evidence, options, message):
    with pytest.raises(ew.InputError, match=message):
        ew.build_model(evidence, **options)


def test_one_experiment_is_refused():
    with pytest.raises(ew.InputError, match="one experiment"):
        ew.build_model(ew.Evidence.from_graphs({"x": nx.path_graph(6)}))


def test_listing_every_pair_of_a_large_graph_is_refused():
    large = ew.Evidence.from_arrays([0, 0], [1, 2], [0, 1], nodes=20_000, experiments=2)
    with pytest.raises(ew.InputError, match="limit of 5 million"):
        ew.build_model(large, per_pair=True)


def test_the_papers_model_says_that_it_ignores_a_tested_space():
    graphs = {"x": nx.path_graph(3), "y": nx.cycle_graph(6)}
    with pytest.warns(UserWarning, match="tested all pairs"):
        ew.build_model(ew.Evidence.from_graphs(graphs, tested={"x": ew.Tested([0, 1, 2])}), "paper")


@pytest.mark.parametrize(
    ("space", "rule", "expected"),
    [
        (None, "all", [1, 1, 1, 1]),
        (None, "nodes", [1, 1, 0, 0]),
        (None, "baits", [2, 1, 1, 0]),
        (ew.Tested([0, 1, 4], [0, 1, 2, 3]), "auto", [2, 1, 0, 1]),
        (ew.Tested(pairs=[(0, 1), (0, 2), (1, 3), (3, 4)]), "auto", [1, 0, 0, 1]),
    ],
)
def test_an_experiment_tries_the_pairs_of_its_space(space, rule, expected):
    graphs = {"x": nx.DiGraph([(0, 1), (0, 2), (1, 3)]), "y": nx.cycle_graph(6)}
    evidence = ew.Evidence.from_graphs(graphs, tested={"x": space} if space else None)
    estimate = specification_of(ew.build_model(evidence, "paper", coverage={"x": rule}, scores=True)).data
    network = estimate.design.network(Weights(), estimate.parameters(estimate.mode))
    keys = np.array([0 * 6 + 1, 1 * 6 + 2, 1 * 6 + 5, 3 * 6 + 4])
    extra, base, _ = network.exposure(keys)
    assert (extra.toarray() + base)[:, 0].tolist() == expected
    assert network.pair_weights(0, network.signal, keys).tolist() == expected

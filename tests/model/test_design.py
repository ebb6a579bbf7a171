import networkx as nx
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import edgewise as ew
from edgewise.model.build import design_of
from edgewise.model.coverage import choose_coverage
from edgewise.model.dependence import Lineage
from edgewise.model.distributions import partition_logp, partition_random, reports_logp
from edgewise.simulation import simulate


@pytest.fixture(scope="module")
def evidence():
    return ew.Evidence.from_graphs({"x": nx.path_graph(6), "y": nx.cycle_graph(6), "z": nx.star_graph(5)})


def test_pairs_with_the_same_reports_form_one_group(evidence):
    model = ew.build_model(evidence, "paper", false_negative_prior={"y": (2, 8)})
    groups = design_of(model).groups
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


def test_the_automatic_rule_tells_partial_screens_from_whole_ones():
    rng, graph = np.random.default_rng(1), nx.barabasi_albert_graph(400, 3, seed=1)

    def screen(nodes):
        return nx.Graph(edge for edge in graph.subgraph(nodes).edges if rng.random() < 0.7)

    graphs = {f"whole {number}": screen(range(400)) for number in range(3)}
    graphs |= {
        "half": screen(range(0, 400, 2)),
        "tiny": screen(range(8)),
        "baited": nx.DiGraph(list(graph.edges(range(9)))),
    }
    evidence = ew.Evidence.from_graphs(graphs)
    rules = {
        name: space.rule
        for name, space in zip(evidence.experiments.index, choose_coverage(evidence, "auto").spaces, strict=True)
    }
    assert rules == dict.fromkeys(graphs, "all") | {"half": "nodes", "baited": "baits"}
    assert choose_coverage(simulate(random_seed=1).evidence, "auto").complete


@pytest.mark.parametrize(("family", "contains"), [("", []), ("pull-down", [0])])
def test_a_release_of_the_same_family_may_withdraw_a_few_pairs(family, contains):
    b, experiment = np.append(np.arange(1, 101), np.arange(3, 201)), np.repeat([0, 1], [100, 198])
    evidence = ew.Evidence.from_arrays(0 * b, b, experiment, nodes=201, experiments=2, families=[family] * 2)
    assert Lineage.of(evidence).contains[1].tolist() == contains


def test_the_count_of_reports_has_the_distribution_of_a_sum_of_binomials():
    expected = np.convolve(stats.binom.pmf(range(4), 3, 0.7), stats.binom.pmf(range(6), 5, 0.1))
    value = pm.math.constant(np.arange(9))
    assert np.exp(reports_logp(value, 3, 0.7, 5, 0.1).eval(mode="FAST_COMPILE")) == pytest.approx(expected)


def test_partitions_are_drawn_with_their_log_probability():
    draws = partition_random(np.array(1.7), np.random.default_rng(1), (20_000, 3))
    labels, counts = np.unique(draws, axis=0, return_counts=True)
    constant = pm.math.constant
    probability = [
        np.exp(partition_logp(constant(row), constant(np.float64(1.7))).sum().eval(mode="FAST_COMPILE"))
        for row in labels
    ]
    assert sum(probability) == pytest.approx(1)
    assert stats.chisquare(counts, 20_000 * np.array(probability)).pvalue > 1e-4

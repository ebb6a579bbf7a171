import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.errors import InputError
from edgewise.simulation import SCREENS, Design, simulate


def close(values, expected, slack=0.0):
    """Whether the mean is within four standard errors of the expected value."""
    values = np.asarray(values, dtype=float)
    return np.all(np.abs(values.mean(axis=0) - expected) <= 4 * values.std(axis=0) / np.sqrt(len(values)) + slack)


def false_pairs(simulation, experiment):
    keys = simulation.outcomes[experiment].keys
    return set(keys[~simulation.truth.has(keys)])


def missed_pairs(simulation, experiment):
    return set(simulation.truth.keys) - set(simulation.outcomes[experiment].keys)


def test_the_papers_graph_is_one_triangle_with_trees_on_it():
    graph = simulate(random_seed=1).to_networkx()
    assert (len(graph), graph.number_of_edges()) == (500, 500)
    assert nx.is_connected(graph)
    assert [len(cycle) for cycle in nx.cycle_basis(graph)] == [3]


def test_attachment_is_by_degree():
    leaves = [np.mean(simulate(nodes=2000, experiments=1, random_seed=seed).truth.degree == 1) for seed in range(30)]
    assert close(leaves, 2 / 3)  # uniform attachment would give a half


def test_planted_complexes_are_as_dense_as_asked():
    simulation = simulate(graph="complexes", nodes=4000, edges_per_node=0, complex_density=0.6, random_seed=1)
    graph = simulation.to_networkx()
    densities = [nx.density(graph.subgraph(nodes)) for _, nodes in simulation.complexes.groupby("complex")["node"]]
    assert close(densities, 0.6)
    assert simulation.complexes["node"].nunique() == pytest.approx(2000, abs=1)


@pytest.mark.parametrize(
    "graph", [nx.karate_club_graph(), nx.grid_2d_graph(6, 6), nx.DiGraph([(1, "x"), ("x", 1), (2, 2)])]
)
def test_any_graph_is_kept_with_its_labels(graph):
    simulation = simulate(graph=graph, bias=0, false_negative_rate=0, false_discovery_rate=0, random_seed=1)
    assert set(simulation.evidence.nodes) == set(graph)
    reported = {frozenset(pair) for pair in simulation.evidence.to_frame()[["a", "b"]].to_numpy() if pair[1] != ""}
    assert reported == {frozenset(edge) for edge in graph.edges if edge[0] != edge[1]}


FAULTS = [{}, {"coverage": 0.5}, {"sticky": 1.5, "indirect": 0.3}, {"family": "one", "shared_errors": 0.5}]


@pytest.mark.parametrize("faults", FAULTS)
def test_each_experiment_has_its_chosen_rates_whatever_the_faults(faults):
    design = Design(experiments=2, false_negative_rate=(0.1, 0.6), false_discovery_rate=(0.5, 0.2), bias=0, **faults)
    tables = [simulate(design, nodes=1000, random_seed=seed).experiments for seed in range(60)]
    assert close([table["false_negative_rate"] for table in tables], [0.1, 0.6])
    assert close([table["false_discovery_rate"] for table in tables], [0.5, 0.2])


@pytest.mark.parametrize("bias", [1, 200])
def test_bias_correlates_misses_as_its_beta_distribution_says(bias):
    runs = [simulate(experiments=2, bias=bias, random_seed=seed) for seed in range(150)]
    mean, correlation = 76 / 502, 1 / (502 / bias + 1)
    assert close([len(missed_pairs(run, 0)) / 500 for run in runs], mean)
    both = [len(missed_pairs(run, 0) & missed_pairs(run, 1)) / 500 for run in runs]
    assert close(both, mean**2 + correlation * mean * (1 - mean))
    assert close([len(false_pairs(run, 0)) for run in runs], 76)


def test_bias_repeats_false_reports_as_its_beta_distribution_says():
    bias = 5000
    runs = [simulate(experiments=2, bias=bias, random_seed=seed) for seed in range(200)]
    first, total = 76 / bias, 124_252 / bias
    expected = 124_250 * first * (first + 1) / (total * (total + 1))
    assert expected > 2  # against 0.05 without bias
    assert close([len(false_pairs(run, 0) & false_pairs(run, 1)) for run in runs], expected)


def test_bias_keeps_unequal_rates_apart():
    design = Design(experiments=2, false_negative_rate=(0.1, 0.7), bias=100)
    assert close([simulate(design, random_seed=seed).rates[1] for seed in range(80)], [0.1, 0.7])


def test_errors_are_shared_within_a_family_only():
    simulation = simulate(nodes=3000, experiments=3, family=("x", "x", "y"), shared_errors=0.8, bias=0, random_seed=1)
    assert simulation.evidence.experiments["family"].tolist() == ["x", "x", "y"]
    for errors in (false_pairs, missed_pairs):
        first, same, other = (errors(simulation, position) for position in range(3))
        assert len(first & same) / len(first) > 0.55
        assert len(first & other) / len(first) < 0.25


def test_a_gold_standard_shares_errors_only_if_biased():
    for gold_bias in (False, True):
        simulation = simulate(nodes=3000, family="x", shared_errors=0.8, gold_bias=gold_bias, random_seed=1)
        false = false_pairs(simulation, 0)
        assert (len(false & set(simulation.gold_standards[0].keys)) / len(false) > 0.3) == gold_bias


def test_sticky_nodes_collect_the_false_reports():
    def share_of_top_nodes(sticky):
        ends = np.divmod(list(false_pairs(simulate(nodes=3000, sticky=sticky, random_seed=1), 0)), 3000)
        return np.sort(np.bincount(np.ravel(ends)))[-30:].sum() / np.size(ends)

    assert share_of_top_nodes(0) < 0.12 < 0.2 < share_of_top_nodes(2)


def test_indirect_reports_are_two_steps_apart():
    simulation = simulate(indirect=1, bias=0, random_seed=1)
    graph, nodes = simulation.to_networkx(), simulation.truth.nodes
    steps = {nx.shortest_path_length(graph, nodes[key // 500], nodes[key % 500]) for key in false_pairs(simulation, 0)}
    assert steps == {2}


def test_reports_start_from_baits_and_study_bias_picks_hubs():
    simulation = simulate(nodes=3000, baits=0.2, study_bias=1, random_seed=1)
    reports, baits = simulation.evidence.reports.query("experiment == 0"), simulation.outcomes[0].baits
    assert len(baits) == 600
    assert (reports["a_is_bait"] | reports["b_is_bait"]).all()
    assert (reports["a_is_bait"] & reports["b_is_bait"]).any()
    assert set(reports["a"][reports["a_is_bait"]]) | set(reports["b"][reports["b_is_bait"]]) <= set(baits)
    assert simulation.truth.degree[baits].mean() > 1.3 * simulation.truth.degree.mean()
    assert simulation.experiments["tested_pairs"][0] == 600 * 2400 + 600 * 599 // 2


def test_failed_baits_find_nothing_true():
    design = Design(nx.cycle_graph(4000), experiments=1, baits=1, failed_baits=0.4, false_negative_rate=0, bias=0)
    reports = simulate(design, false_discovery_rate=0, random_seed=1).evidence.reports
    found = np.bincount([*reports["a"][reports["a_is_bait"]], *reports["b"][reports["b_is_bait"]]], minlength=4000)
    assert set(found) == {0, 2}
    assert close(found == 0, 0.4)


def test_scores_are_higher_for_true_reports():
    simulation = simulate(nodes=4000, experiments=2, scores=(1.5, 0), random_seed=1)
    scored, plain = simulation.outcomes
    true, logs = simulation.truth.has(scored.keys), np.log(scored.score)
    assert close((logs[~true] - logs[true].mean()) / logs[true].std(), -1.5, slack=0.1)
    assert np.isnan(plain.score).all()


def test_cost_follows_the_edges():
    simulation = simulate(nodes=200_000, experiments=2, random_seed=1)  # 20 billion pairs
    assert simulation.experiments["reports"].tolist() == pytest.approx([200_000] * 2, rel=0.01)


def test_the_seed_decides_everything_and_is_recorded():
    first = simulate(SCREENS, nodes=200)
    assert first.evidence.equals(simulate(SCREENS, nodes=200, random_seed=first.seed).evidence)
    assert not first.evidence.equals(simulate(SCREENS, nodes=200, random_seed=first.seed + 1).evidence)
    assert pickle.loads(pickle.dumps(first)).evidence.equals(first.evidence)


def test_saved_evidence_reads_back_the_same(tmp_path):
    simulation = simulate(SCREENS, nodes=300, random_seed=1)
    simulation.save(tmp_path)
    assert ew.read(tmp_path / "evidence.tsv").equals(simulation.evidence)
    assert simulation.is_edge(pd.read_csv(tmp_path / "truth.tsv", sep="\t")).all()


shares = st.floats(0, 1)


@given(st.integers(20, 60), shares, shares, st.floats(0.5, 1), st.floats(0, 5), st.floats(0, 0.99), st.integers(0, 99))
def test_the_stated_rates_match_the_evidence(nodes, baits, shared, coverage, sticky, discovery, seed):
    design = replace(SCREENS, nodes=nodes, baits=baits, shared_errors=shared, coverage=coverage, sticky=sticky)
    simulation = simulate(design, false_discovery_rate=discovery, small_experiments=5, random_seed=seed)
    frame = simulation.evidence.to_frame().query("b != ''")
    assert not frame.duplicated(["a", "b", "experiment"]).any()
    false = pd.Series(~simulation.is_edge(frame)).groupby(frame["experiment"].to_numpy()).mean()
    table = simulation.experiments.set_index("experiment")
    assert table["false_discovery_rate"].tolist() == pytest.approx(false[table.index].tolist())
    assert table.filter(like="rate").stack().between(0, 1).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"false_negative_rate": (0.1, 15)}, "between 0 and 0.999, not 15"),
        ({"coverage": float("nan")}, "coverage"),
        ({"nodes": 10.5}, "whole number"),
        ({"sticky": ()}, "no values"),
        ({"graph": "ring"}, "graph must be"),
        ({"graph": nx.empty_graph(5)}, "at least one edge"),
        ({"shared_errors": 0.5}, "give family"),
        ({"experiments": 0}, "at least one experiment"),
        ({"nodes": 10**6, "edges_per_node": 50}, "at most"),
        ({"nodes": 20_000, "experiments": 5000}, "The limit is"),
    ],
)
def test_bad_designs_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        simulate(**settings)

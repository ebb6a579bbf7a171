"""What the parts are for."""

import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import edgewise as ew
from benchmarks.kinds import simulate_kinds
from edgewise import evaluation
from edgewise.posterior.results import KIND_COLUMNS
from edgewise.simulation import SCREENS, simulate

QUICK = {"random_seed": 1, "progressbar": False, "cores": 1, "draws": 150, "tune": 80, "chains": 2}


def brier(simulation, *model, evidence=None, **options):
    fit = ew.fit(evidence or simulation.evidence, *model, **QUICK, **options)
    return evaluation.score(fit, simulation.reference).brier_score


def test_it_halves_the_error_on_flawed_screens():
    simulation = simulate(SCREENS, nodes=400, small_experiments=0, failed_baits=0, shared_errors=0, random_seed=1)
    assert brier(simulation) < brier(simulation, "paper") / 2


def test_a_family_shares_what_it_learns_of_sticky_nodes():
    simulation = simulate(SCREENS, nodes=600, small_experiments=0, failed_baits=0, indirect=0, random_seed=1)
    assert brier(simulation) < 0.95 * brier(simulation, dependence=False)


@pytest.fixture(scope="module")
def kinds():
    evidence, truth, rates = simulate_kinds(1200, 1)
    return ew.fit(evidence, **QUICK), truth, rates


@pytest.mark.parametrize("kind", ["any", "complex", "direct"])
def test_everything_can_follow_each_probability(kinds, kind):
    whole, truth, _ = kinds
    fit, column = whole.of_kind(kind), KIND_COLUMNS[kind]
    assert (whole.edges[column] <= whole.edges["probability"] + 1e-12).all()
    assert fit.edges["probability"].tolist() == sorted(whole.edges[column], reverse=True)
    true = np.array([truth[kind].has_edge(*pair) for pair in fit.edges[["a", "b"]].to_numpy()])
    assert np.mean((fit.edges["probability"] - true) ** 2) < 0.6 * true.var()
    cut, row = fit.at_false_discovery_rate(0.1), fit.edges.iloc[len(fit.edges) // 10]
    assert fit.to_networkx(false_discovery_rate=0.1).number_of_edges() == len(cut)
    assert expit(fit.explain(row["a"], row["b"]).contributions["log_odds"].sum()) == pytest.approx(
        row[column], abs=1e-6
    )
    sizes = [graph.number_of_edges() for graph in fit.sample_graphs(20, random_seed=1)]
    assert np.mean(sizes) == pytest.approx(fit.edges["probability"].sum() + fit.unreported_edges, rel=0.05)
    assert fit.suggest_pairs(3)["probability"].between(0.1, 0.9).all()


def test_a_lower_ceiling_shows_what_depends_on_it(kinds):
    assert ew.fit(simulate(nodes=100, random_seed=1).evidence, **QUICK).size_dependence is None
    tight, tighter = (ew.fit(kinds[0].evidence, edges_per_node=size, **QUICK) for size in (4, 2))
    assert "at most 4 edges" in tight.size_dependence
    both = tight.edges.merge(tighter.edges, on=["a", "b"])
    foreseen, real = (both["probability_x"] - both[name] for name in ("probability_at_half_size_x", "probability_y"))
    assert foreseen.corr(real) > 0.7


def test_genetic_networks_have_no_complexes():
    rows = simulate(nodes=60, random_seed=1).evidence.to_frame().assign(type="genetic")
    fit = ew.fit(ew.read(rows, interaction_type="genetic"), **QUICK | {"draws": 10})
    assert not {"complex_probability", "direct_probability"} & set(fit.edges)
    with pytest.raises(ew.InputError, match="no complex_probability"):
        fit.of_kind("complex")


def test_hubs_help_where_a_few_nodes_have_most_edges():
    rng, pull = np.random.default_rng(0), 1 / np.arange(1, 41)
    graph = nx.Graph((int(hub), target) for target in range(40, 400) for hub in rng.choice(40, 2, p=pull / pull.sum()))
    simulation = simulate(graph=graph, experiments=4, false_negative_rate=0.4, false_discovery_rate=0.4, random_seed=1)
    assert brier(simulation, "paper", hubs=True) < 0.8 * brier(simulation, "paper")


def test_it_costs_little_where_the_paper_is_right():
    simulations = [simulate(experiments=3, random_seed=seed) for seed in range(2)]
    assert sum(map(brier, simulations)) < 1.1 * sum(brier(simulation, "paper") for simulation in simulations)


@pytest.mark.parametrize("extra", [0, 150])
def test_a_copy_or_a_later_release_is_no_replication(extra):
    simulation = simulate(nodes=300, experiments=3, false_discovery_rate=0.4, random_seed=1)
    table = simulation.evidence.to_frame()[["a", "b", "experiment"]]
    first = table[table["experiment"] == "screen1"]
    new = pd.DataFrame(np.random.default_rng(1).choice(simulation.evidence.nodes, (extra, 2)), columns=["a", "b"])
    evidence = ew.read(pd.concat([table, pd.concat([first, new]).assign(experiment="screen1 again")]))
    alone = list(
        first[~first.set_index(["a", "b"]).index.isin(table.drop(first.index).set_index(["a", "b"]).index)][
            ["a", "b"]
        ].to_numpy()
    )
    before, after = (ew.fit(each, **QUICK) for each in (simulation.evidence, evidence))
    assert after.probability(alone).mean() == pytest.approx(before.probability(alone).mean(), abs=0.04)
    assert after.experiments.set_index("experiment").loc["screen1 again", "contains"] == "screen1"
    assert ew.fit(evidence, "paper", **QUICK).probability(alone).mean() > 0.9


@pytest.fixture(scope="module")
def planted():
    """Twelve complexes of eight, in three pull-downs. One prey sticks in the first, and one true pair is never seen."""
    rng, graphs = np.random.default_rng(1), {}
    for name in "xyz":
        baits = np.flatnonzero(rng.random(200) < 0.6)
        arcs = [(u, v) for u in baits[baits < 96] for v in range(u // 8 * 8, u // 8 * 8 + 8) if rng.random() < 0.6]
        arcs += [(u, rng.integers(200)) for u in baits] + [
            (u, 199) for u in baits if name == "x" and rng.random() < 0.5
        ]
        graphs[name] = nx.DiGraph((int(u), int(v)) for u, v in arcs if {u, v} != {0, 1})
    return ew.fit(ew.Evidence.from_graphs(graphs), **QUICK)


def test_planted_complexes_are_found(planted):
    found = planted.modules.query("probability > 0.5").groupby("module")["node"].agg(frozenset)
    assert {members for members in found if len(members) > 3} == {frozenset(range(u, u + 8)) for u in range(0, 96, 8)}
    assert planted.probability([(0, 1)])[0] > 20 * planted.probability([(0, 9)])[0]
    assert (planted.predicted["a"] // 8 == planted.predicted["b"] // 8)[:5].all()


def test_the_sticky_prey_is_listed(planted):
    assert planted.sticky[["experiment", "node", "role"]].to_numpy().tolist() == [["x", 199, "prey"]]
    assert planted.edges.query("b == 199")["probability"].mean() < 0.05
    assert set(planted.experiments["coverage"]) == {"auto"}


def test_untested_is_not_negative_and_a_reciprocal_hit_counts_for_more():
    rng, truth = np.random.default_rng(1), nx.gnm_random_graph(80, 200, seed=1).to_directed()
    arcs = {
        name: [arc for arc in truth.edges if rng.random() < 0.6] + rng.integers(80, size=(60, 2)).tolist()
        for name in "xyz"
    }
    arcs["x"] += [(80, 81), (81, 80), (82, 83), (84, 85)]
    baits = {"x": range(86), "y": range(84), "z": range(84)}
    evidence = ew.Evidence.from_graphs(
        {name: nx.DiGraph(own) for name, own in arcs.items()},
        tested={name: ew.Tested(list(own)) for name, own in baits.items()},
    )
    fit = ew.fit(evidence, "paper", coverage="auto", **QUICK)
    reciprocal, missed_by_others, untested_by_others = fit.probability([(80, 81), (82, 83), (84, 85)])
    assert min(reciprocal, untested_by_others) > 2 * missed_by_others
    assert fit.contributions(84, 85)["outcome"].tolist() == ["prior", "reported", "untested", "untested"]


def test_scores_help_whatever_their_scale_and_direction():
    simulation = simulate(
        nodes=400, experiments=3, false_negative_rate=0.5, false_discovery_rate=0.5, scores=2, random_seed=1
    )
    reports = simulation.evidence.reports
    rescaled = replace(
        simulation.evidence, reports=reports.assign(score=reports["score"] ** -(1.0 + reports["experiment"]))
    )
    scored = brier(simulation, "paper", scores=True)
    assert scored < 0.7 * brier(simulation, "paper")
    assert brier(simulation, "paper", evidence=rescaled, scores=True) == pytest.approx(scored, rel=0.1)


def test_hundreds_of_tiny_experiments_do_not_empty_the_graph():
    simulation = simulate(nodes=200, experiments=3, random_seed=1)
    tiny = simulation.edges.sample(600, replace=True, random_state=1).assign(experiment=np.arange(600) // 2)
    fit = ew.fit(ew.read(simulation.evidence, tiny.astype(str)), **QUICK | {"draws": 20, "tune": 30})
    assert evaluation.score(fit, simulation.reference).brier_score < 0.05


def test_the_untested_preys_of_a_hub_are_not_predicted_to_interact():
    simulation = simulate(baits=0.2, false_negative_rate=0.3, false_discovery_rate=0.3, study_bias=1, random_seed=2)
    assert len(ew.fit(simulation.evidence, **QUICK).predicted) < 10


def test_small_experiments_borrow_strength():
    simulation = simulate(nodes=300, experiments=0, small_experiments=150, small_baits=2, random_seed=1)
    errors = []
    for hierarchy in (False, True):
        rates = ew.fit(simulation.evidence, hierarchy=hierarchy, **QUICK).experiments["false_discovery_rate"]
        errors.append(np.mean((rates - simulation.experiments["false_discovery_rate"]) ** 2))
    assert errors[1] < 0.8 * errors[0]


def test_yeast(shared, tmp_path):
    """The references guided the model's form, so this guards against regression and is no validation."""
    fit = ew.fit(ew.read(shared / "data/yeast/physical.tsv.gz"), random_seed=1, progressbar=False)
    fit.save(tmp_path, report=False)
    judged = subprocess.run([sys.executable, shared / "score.py", "yeast", tmp_path], capture_output=True, text=True)
    assert judged.returncode == 0, judged.stdout

    modules = fit.modules.query("probability >= 0.5").groupby("module")["node"].agg(set)
    rpb5, largest_subunits, remodellers = (
        "YBR154C",
        ["YOR341W", "YDL140C", "YOR116C"],
        ["YGL150C", "YDR334W", "YOR244W"],
    )
    assert all(any({rpb5, own} <= members for members in modules) for own in largest_subunits)
    assert all(len(members & set(apart)) <= 1 for members in modules for apart in (largest_subunits, remodellers))


def test_older_screens_hardly_count_against_a_new_screens_novel_hits(shared):
    folder = shared / "data/panel/new_screen"
    evidence = ew.read(shared / "data/yeast/physical.tsv.gz", folder / "filtered.tsv")
    fit = ew.fit(evidence, false_positive_prior={"lab": (1, 1e7)}, **QUICK | {"draws": 40})
    novel = pd.read_csv(folder / "novel.tsv", sep="\t").query("label == 1")[["a", "b"]].to_numpy()
    assert np.median([fit.contributions(*pair).query("outcome == 'missed'")["log_odds"].sum() for pair in novel]) > -0.5
    assert np.mean(fit.probability(novel) > 0.5) > 0.9

"""What the parts are for."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import edgewise as ew
from edgewise import evaluation
from edgewise.posterior.overlap import check_overlap
from edgewise.simulation import SCREENS, simulate

QUICK = {"random_seed": 1, "progressbar": False, "cores": 1, "draws": 150, "tune": 120, "chains": 2}


def brier(simulation, *model, evidence=None, **options):
    fit = ew.fit(evidence or simulation.evidence, *model, **QUICK, **options)
    return evaluation.score(fit, simulation.reference).brier_score


def test_it_halves_the_error_on_flawed_screens():
    simulation = simulate(SCREENS, nodes=400, small_experiments=0, failed_baits=0, shared_errors=0.1, random_seed=1)
    assert brier(simulation) < brier(simulation, "paper") / 2


@pytest.fixture(scope="module")
def shared_errors():
    simulation = simulate(SCREENS, nodes=800, small_experiments=0, failed_baits=0, indirect=0, random_seed=1)
    return simulation, ew.fit(simulation.evidence, **QUICK)


def test_what_only_one_family_repeats_is_not_taken_for_an_edge(shared_errors):
    simulation, fit = shared_errors
    naive = ew.fit(simulation.evidence, dependence=False, **QUICK)
    gaps = []
    for edges in (fit.edges, naive.edges):
        repeated = edges.query("support > 1 and 0.2 < probability < 0.95")
        gaps.append(repeated["probability"].mean() - simulation.is_edge(repeated).mean())
    assert abs(gaps[0]) < 0.1
    assert gaps[1] > 0.3
    assert fit.options["hubs"]


def test_replicates_repeat_artefacts_as_the_data_do(shared_errors):
    pairs = check_overlap(shared_errors[1]).pairs
    pull_downs = pairs[pairs["alone"] & pairs[["first", "second"]].isin([f"screen{n}" for n in "1357"]).all(axis=1)]
    assert pull_downs["expected"].sum() == pytest.approx(pull_downs["observed"].sum(), rel=0.15)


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
    assert set(planted.experiments["coverage"]) == {"baits"}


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
    assert min(reciprocal, untested_by_others) > 5 * missed_by_others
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
    simulation = simulate(nodes=300, experiments=3, small_experiments=80, small_baits=2, random_seed=1)
    errors = []
    for hierarchy in (False, True):
        rates = ew.fit(simulation.evidence, "paper", coverage="auto", hierarchy=hierarchy, **QUICK).experiments
        rates = rates.query("nodes < 20")["false_negative_rate"]
        errors.append(rates.std())
    assert errors[1] < errors[0] / 1.5


def test_yeast(shared):
    evidence = ew.read(shared / "data/yeast/physical.tsv.gz")
    fit = ew.fit(evidence, **QUICK | {"draws": 30, "tune": 60})
    scores = evaluation.score(fit, evaluation.read_complexes(shared / "data/yeast/complexes.tsv.gz"))
    assert scores.average_precision >= 0.88
    assert scores.brier_score <= 0.064

"""The default model on inputs that defeat simpler ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise.simulation import SCREENS, simulate

QUICK = {"random_seed": 1, "progressbar": False, "cores": 1, "draws": 200, "chains": 2}


def table(cases, name):
    return pd.read_csv(cases / f"{name}.tsv", sep="\t")


def with_truth(edges, truth):
    return edges.merge(truth.assign(true=True), how="left").fillna({"true": False}).astype({"true": bool})


def change(first, second):
    both = first.edges.merge(second.edges, on=["a", "b"])
    return (both["probability_x"] - both["probability_y"]).abs().set_axis(both["a"] + both["b"])


def test_an_experiment_that_nothing_can_check_is_middling_and_named(cases):
    rows = table(cases, "50_lone_experiment")
    fit = ew.fit(ew.read(rows), **QUICK)
    lone = fit.edges.query("experiments == 'h0'")["probability"]
    assert lone.min() > 0.2
    assert 0.3 < lone.mean() < 0.8
    assert fit.experiments.set_index("experiment")["prior_dominated"].to_dict() == {
        "h0": True,
        "y0": False,
        "y1": False,
        "y2": False,
    }
    assert "'h0'" in fit.identifiability
    assert change(fit, ew.fit(ew.read(rows.query("experiment != 'h0'")), **QUICK)).max() < 0.2


def test_a_release_that_differs_by_one_row(cases):
    first, second = (ew.fit(ew.read(cases / f"51_release_{share}.tsv"), **QUICK) for share in (98, 99))
    assert (change(first, second) > 0.2).sum() <= 1
    assert first.edges.query("experiments == 's0|s0 release 2'")["probability"].mean() < 0.5
    assert first.experiments.set_index("experiment").loc["s0 release 2", "contains"] == "s0"


def test_a_giant_hub_is_not_taken_for_a_sticky_protein(cases):
    edges = ew.fit(ew.read(cases / "52_giant_hub.tsv"), **QUICK).edges
    of_hub = (edges[["a", "b"]] == edges[["a", "b"]].stack().mode()[0]).any(axis=1)
    assert edges[of_hub].query("support > 1")["probability"].min() > 0.9


def test_edges_that_only_one_assay_can_see(cases):
    edges = with_truth(ew.fit(ew.read(cases / "53_binary_edges.tsv"), **QUICK).edges, table(cases, "53_truth"))
    binary, single = edges.query("experiments == 'y0|y1|y2'"), edges.query("support == 1")
    assert binary["probability"].min() > 0.9
    assert binary["direct_probability"].mean() > 0.9 > 0.2 > binary["complex_probability"].mean()
    assert single["probability"].mean() == pytest.approx(single["true"].mean(), abs=0.06)


def test_each_small_paper_counts(cases):
    rows = table(cases, "54_single_bait_papers")
    fit = ew.fit(ew.read(rows), **QUICK)
    papers = rows.groupby([rows[["a", "b"]].min(axis=1), rows[["a", "b"]].max(axis=1)])["pmid"].nunique()
    probability = pd.Series(fit.probability(papers.index)).groupby(papers.to_numpy().clip(max=3)).mean()
    assert probability.is_monotonic_increasing
    assert probability[2] > 0.9
    preys = rows[~rows["b"].isin(rows["a"])].groupby("b")["pmid"].agg(set)
    apart = preys.index[preys.map(preys.iloc[0].isdisjoint)][0]
    assert fit.contributions(preys.index[0], apart)["outcome"].tolist() == ["prior", "untested"]


def test_hundreds_of_tiny_studies_alone():
    simulation = simulate(nodes=200, random_seed=1)
    rng = np.random.default_rng(1)
    rows = simulation.edges.sample(600, replace=True, random_state=1).assign(experiment=rng.integers(300, size=600))
    edges = ew.fit(ew.read(rows.astype(str)), **QUICK | {"draws": 30}).edges
    assert edges.query("support >= 3")["probability"].min() > 0.9


def test_idle_baits_change_little(cases):
    fits = [
        ew.fit(ew.read(cases / "55_idle_baits.tsv", tested=tested), **QUICK)
        for tested in (None, cases / "55_tested.tsv")
    ]
    sure_but_false = [
        len(with_truth(fit.edges, table(cases, "55_truth")).query("probability > 0.9 and not true")) for fit in fits
    ]
    assert sure_but_false[1] <= sure_but_false[0] + 3
    assert change(*fits).mean() < 0.05


@pytest.mark.parametrize("name", ["56_one_family", "56_one_bait"])
def test_one_family_measures_reproducibility(cases, name):
    fit = ew.fit(ew.read(cases / f"{name}.tsv"), **QUICK)
    assert "`probability` measures reproducibility in affinity purification" in fit.identifiability
    assert fit.edges.query("support == 3")["probability"].min() > 0.5


def moved_by_one_row(seed, **settings):
    """How far each other pair moves, and whether it shares a node with the row."""
    rows = simulate(SCREENS, small_experiments=2, random_seed=seed, **settings).evidence.to_frame()
    rows = rows.dropna(subset=["a", "b", "experiment"]).query("b != '' and experiment != ''")
    a, b = (dropped := rows.iloc[np.random.default_rng(seed).integers(len(rows))])[["a", "b"]]
    moved = change(*(ew.fit(ew.read(own), **QUICK) for own in (rows, rows.drop(dropped.name))))
    moved = moved.drop(a + b, errors="ignore")
    return moved, moved.index.str.contains(f"{a}|{b}")


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_one_row_moves_no_other_pair_far(seed):
    assert moved_by_one_row(seed, nodes=400)[0].max() < 0.2


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_in_scant_data_one_row_moves_only_its_neighbours_far(seed):
    moved, beside = moved_by_one_row(seed, nodes=120, experiments=4)
    assert moved[~beside].max() < 0.2

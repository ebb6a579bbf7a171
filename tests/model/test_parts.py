"""Covariates, parts of a user's own, and the plan."""

import json
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from click.testing import CliRunner

import edgewise as ew
from edgewise.cli.main import main
from edgewise.simulation import simulate

QUICK = {"random_seed": 1, "progressbar": False, "cores": 1, "draws": 150, "tune": 80, "chains": 2}


def world(nodes, detection=0.0, prior=0.0):
    """Four screens of a random graph, with a number for each node and for each pair."""
    rng, (a, b) = np.random.default_rng(1), np.triu_indices(nodes, 1)
    abundance, expression = (stats / stats.std() for stats in (rng.normal(size=nodes), rng.normal(size=len(a))))
    edge = rng.random(len(a)) < 4 / nodes * np.exp(prior * expression)
    rate = edge * 0.8 * np.exp(detection * (abundance[a] + abundance[b])) + 0.6 / nodes
    experiment, pair = np.nonzero(rng.poisson(rate, (4, len(a))))
    evidence = ew.Evidence.from_arrays(a[pair], b[pair], experiment, nodes, 4)
    return (
        evidence,
        pd.DataFrame({"node": range(nodes), "abundance": abundance}),
        pd.DataFrame({"a": a, "b": b, "expression": expression}),
    )


def test_simulated_coefficients_are_recovered():
    evidence, by_node, by_pair = world(700, detection=0.4, prior=0.8)
    posterior = ew.fit(evidence, node_covariates=by_node, pair_covariates=by_pair, **QUICK).trace.posterior
    for name, true in [("node_coefficient", 0.4), ("pair_coefficient", 0.8)]:
        assert float(posterior[name].mean()) == pytest.approx(true, abs=4 * float(posterior[name].std()))
        assert float(posterior[name].std()) < 0.05


@pytest.mark.parametrize("listed", ["all", "a tenth", "the reported", "the repeated"])
def test_noise_moves_nothing_however_it_is_listed(listed):
    evidence, by_node, by_pair = world(600)
    pairs = {"the reported": evidence.pairs, "the repeated": evidence.pairs.query("support > 1")}
    by_pair = by_pair.merge(pairs[listed][["a", "b"]]) if listed in pairs else by_pair[:: 1 if listed == "all" else 10]
    covariates = {"node_covariates": by_node, "pair_covariates": by_pair.assign(expression=by_pair["expression"] + 5)}
    plain, noisy = (
        ew.fit(evidence, **QUICK, **options).probability(evidence.pairs[["a", "b"]].to_numpy())
        for options in ({}, covariates)
    )
    assert np.mean(np.abs(plain - noisy) > 0.2) < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"node_covariates": pd.DataFrame({"node": [0, 1]})}, "at least one column of numbers"),
        ({"node_covariates": pd.DataFrame({"node": [0, 1], "x": ["high", "low"]})}, "'x'.*finite numbers"),
        ({"node_covariates": pd.DataFrame({"node": [0, 1], "x": [2, 2]})}, "'x'.*does not vary"),
        ({"pair_covariates": pd.DataFrame({"a": ["p"], "b": ["q"], "x": [1]})}, "No row"),
        ({"parts": [object()]}, "edgewise.Part"),
        ({"edges_per_node": 0}, "positive number"),
        ({"model": "paper", "edges_per_node": 5}, "no ceiling"),
        ({"plan": {"assay": {"x": "other"}}}, "assay of 'x' cannot be 'other'"),
        ({"plan": {"copies": {"x": ["w"]}}}, "copies of 'x'"),
        ({"plan": {"assays": {"x": "binary"}}}, "no topic 'assays'"),
    ],
)
def test_a_faulty_option_is_named(options, message):
    evidence = ew.Evidence.from_graphs({"x": nx.path_graph(6), "y": nx.cycle_graph(6), "z": nx.star_graph(5)})
    with pytest.raises(ew.InputError, match=message):
        ew.build_model(evidence, **options)


@dataclass
class Abundance(ew.Part):
    values: np.ndarray
    prior: object = pm.Normal
    own_update: bool = False

    def declare(self, terms):
        terms.add_to_detection(self.prior("slope", 0, 1), self.values)

    def update(self, model):
        return pm.Slice([model["slope"]], model=model) if self.own_update else None


@pytest.mark.parametrize("options", [{}, {"prior": pm.Laplace}, {"own_update": True}], ids=["step", "NUTS", "own"])
def test_a_part_of_ones_own_is_sampled_exactly(options, no_compiler):
    evidence, by_node, _ = world(25, detection=0.4)
    model = ew.build_model(evidence, "paper", parts=[Abundance(by_node["abundance"].to_numpy(), **options)])
    assert model.plan.parts == ["abundance"]
    assert ew.check_exact(model, draws=100)["passed"].all()


def test_a_fit_with_a_part_of_ones_own_is_saved_whole(tmp_path):
    evidence, by_node, _ = world(100, detection=0.5)
    fit = ew.fit(evidence, parts=[Abundance(by_node["abundance"].to_numpy())], **QUICK)
    fit.save(tmp_path, report=False)
    loaded, pairs = ew.load(tmp_path), [(0, node) for node in range(1, 100)]
    assert "slope" in fit.verdict.parameters.index
    assert loaded.probability(pairs) == pytest.approx(fit.probability(pairs))
    with pytest.raises(ew.InputError, match="parts was given as data or code"):
        ew.influence(loaded, progressbar=False)


def test_the_plan_is_shown_saved_and_overridden(tmp_path):
    evidence = simulate(nodes=60, experiments=3, family=("pull-down", "two-hybrid", ""), random_seed=1).evidence
    evidence.to_frame().to_csv(table := tmp_path / "evidence.tsv", sep="\t", index=False)
    pd.DataFrame({"Gene": evidence.nodes, "length": range(60)}).to_csv(lengths := tmp_path / "lengths.csv", index=False)
    command = ["fit", str(table), "-q", "--no-report", "--draws", "10", "--node-covariates", str(lengths), "-o"]
    printed = CliRunner().invoke(main, [*command, str(tmp_path / "first"), "--edges-per-node", "7"]).stdout
    assert "at most 7 edges" in printed
    assert "Assay (complex): screen1\nAssay (binary): screen2\nAssay (unknown): screen3" in printed

    record = json.loads((tmp_path / "first/run.json").read_text())
    record["plan"]["choices"]["assay"]["screen3"] = "binary"
    record["plan"]["choices"]["copies"]["screen1"] = ["screen2"]
    (tmp_path / "edited.json").write_text(json.dumps(record))
    CliRunner().invoke(main, [*command, str(tmp_path / "second"), "--plan", str(tmp_path / "edited.json")])
    second = ew.load(tmp_path / "second")
    assert second.plan.choices == record["plan"]["choices"]
    assert second.trace.posterior["echo"].values.tolist() == ["screen1 of screen2"]
    assert ew.build_model(evidence, plan=ew.load(tmp_path / "first").plan).plan.edges_per_node == 7

"""The structured model's step against exact answers, from a dense implementation that shares no code with it."""

import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import sparse, stats

import edgewise as ew
from edgewise.model.likelihood import Outcomes, evaluate
from edgewise.model.specification import specification_of
from edgewise.simulation import SCREENS, simulate
from edgewise.steps import collapsed_chain
from edgewise.steps.collapsed_chain import CollapsedChain, approximate
from tests.steps.test_paper import CASE_14, LIMIT, PAIRS, distance

QUICK = {"random_seed": 1, "progressbar": False, "cores": 1}


def draw_prior(priors, shapes, rng, size=()):
    return {
        name: rng.normal(prior.a, prior.b, size + shapes[name])
        if np.isinf(prior.upper).all()
        else prior.lower + (prior.upper - prior.lower) * rng.beta(prior.a, prior.b, size + shapes[name])
        for name, prior in priors.items()
    }


@pytest.fixture(scope="module")
def every_part():
    """Seven nodes, with roles, scores, a pool, a copy, a stated miss and both kinds of covariate."""
    rng = np.random.default_rng(1)
    rows = [
        (a, b, name, method, name == "x", rng.random() if name == "y" else None)
        for name, method in [("x", "AP-MS"), ("y", "Y2H"), ("z", "AP-MS")]
        for a, b in itertools.permutations("ABCDEFG", 2)
        if rng.random() < (0.5 if max(a, b) < "E" else 0.1)
    ]
    screens = pd.DataFrame(rows, columns=["a", "b", "experiment", "method", "a_is_bait", "score"])
    papers = pd.DataFrame({"a": list("AAAE"), "b": list("BBCF"), "pmid": [1, 2, 3, 4], "method": "Y2H"})
    missed = pd.DataFrame({"a": ["F"], "b": ["H"], "experiment": ["y"], "method": "Y2H", "negative": [True]})
    return ew.build_model(
        ew.read(pd.concat([screens, missed]), papers),
        per_pair=True,
        edges_per_node=3,
        hierarchy=True,
        plan={"copies": {"z": ["x"]}},
        node_covariates=pd.DataFrame({"node": list("ABCDEFG"), "abundance": rng.normal(size=7)}),
        pair_covariates=pd.DataFrame({"a": list("AABCD"), "b": list("BGCFE"), "expression": rng.normal(size=5)}),
    )


def test_the_collapsed_density_is_the_declared_one_summed_over_all_graphs(every_part):
    estimate, rng = specification_of(every_part).data, np.random.default_rng(1)
    names = list(estimate.priors)
    logp = pm.model.transform.conditioning.remove_value_transforms(every_part).compile_logp(mode="FAST_COMPILE")
    pairs, states = len(estimate.groups.rows.size), np.eye(5, dtype=int)
    density, gaps = estimate.density(estimate.priors, estimate.mode), []
    for _ in range(3):
        position = density.coordinates(estimate.mode) + 0.3 * rng.normal(size=len(density.free))
        values, (height, gradient, result) = density.values(position), density(position)
        values = {name: values[name] for name in names}

        # Given the parameters the pairs are independent, so the sum over all graphs is a product over pairs.
        empty = logp(values | {"edges": states[np.zeros(pairs, int)]})
        odds = np.exp(
            [
                [logp(values | {"edges": states[kind * (np.arange(pairs) == pair)]}) - empty for kind in range(5)]
                for pair in range(pairs)
            ]
        )
        assert result.posterior == pytest.approx(odds[:, 1:] / odds.sum(axis=1, keepdims=True), rel=1e-4, abs=1e-12)
        steps = 1e-6 * np.eye(len(position))
        jacobian = [
            np.subtract(*(estimate.predictors.pack(density.values(position + s)) for s in (step, -step)))
            for step in steps
        ]
        gaps.append(height - empty - np.log(odds.sum(axis=1)).sum() - np.linalg.slogdet(np.array(jacobian) / 2e-6)[1])
        slopes = [(density(position + step)[0] - density(position - step)[0]) / 2e-6 for step in steps]
        assert gradient == pytest.approx(slopes, abs=1e-5)
    assert np.ptp(gaps) < 1e-4


def test_a_fit_finds_the_posterior_of_every_graph_on_four_nodes(cases):
    """With every pair tested and one kind, the model is the paper's, except that false events fall on edges too."""
    evidence, rng = ew.read(cases / "14_exact_posterior.tsv"), np.random.default_rng(1)
    fit = ew.fit(evidence, "paper", hierarchy=True, draws=1500, **QUICK, **CASE_14)
    reported = np.zeros((6, 3), bool)
    for row in evidence.reports.itertuples():
        reported[PAIRS.index((evidence.nodes[row.a], evidence.nodes[row.b])), row.experiment] = True
    graphs = np.array(list(itertools.product((False, True), repeat=6)))
    alpha, beta = rng.beta(1, 9, (400_000, 1)), rng.beta(2, 4, (400_000, 1))
    likelihood, miss_rate = np.where(graphs, 0.3, 0.7).prod(axis=1), []
    for own in reported.T:  # given the graph, the experiments are independent
        counts = [(graphs & own), (graphs & ~own), (~graphs & own), (~graphs & ~own)]
        missed = beta * (1 - alpha)
        weight = np.exp(np.log(np.hstack([1 - missed, missed, alpha, 1 - alpha])) @ np.sum(counts, axis=2))
        likelihood = likelihood * weight.mean(axis=0)
        miss_rate.append((beta * weight).sum(axis=0) / weight.sum(axis=0))
    posterior = likelihood / likelihood.sum()
    error = np.hypot(fit.edges["monte_carlo_error"].max(), 0.001)
    assert fit.probability(PAIRS) == pytest.approx(posterior @ graphs, abs=LIMIT * error)
    assert distance(fit.trace.posterior["false_negative_rate"], np.array(miss_rate) @ posterior) < LIMIT
    assert distance(fit.trace.posterior["edge_count"], posterior @ graphs.sum(axis=1)) < LIMIT


def geweke_scores(model, replicates):
    """Geweke's test: steps from a draw of the prior, on data from that draw, keep the joint distribution."""
    estimate, rng = specification_of(model).data, np.random.default_rng(1)
    rows, shapes = estimate.groups.rows, estimate.predictors.shapes
    pairs, count = len(rows.size), shapes["false_positive_rate"][0]
    signal, background = rng.gamma(2, 0.5, (2, pairs, count)).astype(np.float32)
    counted = np.arange(count) == count - 1
    density = estimate.density(estimate.priors, estimate.mode)
    approximation = approximate(density, density.coordinates(estimate.mode))
    differences = []
    for _ in range(replicates):
        values = draw_prior(estimate.priors, shapes, rng)
        parameters = estimate.parameters(values)
        odds = np.c_[np.ones(pairs), np.exp(rows.offset + rows.features @ parameters.prior)]
        edges = rng.multinomial(1, odds / odds.sum(axis=1, keepdims=True))
        true = (
            edges[:, 1:]
            @ np.exp(parameters.log_signal).T
            * signal
            * np.exp(rows.covariates @ parameters.detection)[:, None]
        )
        events = rng.poisson(true + background * np.exp(parameters.log_background[:count]))
        pair, experiment = np.nonzero(events)
        hit, ones = np.arange(len(pair)), np.ones(len(pair))
        false_rates = sparse.csr_array(
            (background[pair, experiment].astype(float), (hit, experiment)), (len(hit), count + 1)
        )
        papers = events[pair, experiment] * counted[experiment]
        table = estimate.groups._replace(
            rows=rows._replace(
                exposure=sparse.csr_array(signal * (events == 0)),
                hits=sparse.csr_array((ones, (pair.astype(np.int32), hit.astype(np.int32))), (pairs, len(hit))),
            ),
            outcomes=Outcomes(
                experiment,
                papers,
                signal[pair, experiment].astype(float),
                ones,
                ones,
                rows.covariates[pair],
                false_rates,
            ),
            base_exposure=np.zeros(count),
            background_exposure=np.append((background * (events == 0)).sum(axis=0, dtype=float), 0),
        )
        chain = CollapsedChain(replace(estimate, groups=table), values, estimate.priors, approximation)
        chain.step_size, chain._tuned = 0.3, 3
        chain.advance(3, rng, tuning=False)
        before, after = (
            np.r_[
                position := density.coordinates(state),
                np.abs(position),
                graph.sum(axis=0),
                (events > 0).T @ graph[:, 0],
            ]
            for state, graph in [(values, edges), (chain.values, chain.values["edges"])]
        )
        differences.append(after - before)
    return stats.ttest_1samp(differences, 0).statistic


def test_geweke(every_part):
    assert np.abs(geweke_scores(every_part, 1500)).max() < LIMIT


def test_the_harness_passes_on_every_part(every_part):
    assert ew.check_exact(every_part, draws=300)["passed"].all()


def test_the_harness_passes_on_groups_of_pairs():
    evidence = simulate(SCREENS, nodes=60, experiments=4, small_experiments=0, scores=1, random_seed=1).evidence
    assert ew.check_exact(ew.build_model(evidence), draws=300)["passed"].all()


def test_these_checks_reject_a_sampler_that_halves_the_silence(every_part, monkeypatch):
    def careless(table, parameters):
        return evaluate(table._replace(background_exposure=table.background_exposure / 2), parameters)

    monkeypatch.setattr("edgewise.model.density.evaluate", careless)
    assert np.abs(geweke_scores(every_part, 400)).max() > LIMIT
    assert not ew.check_exact(every_part, draws=300)["passed"].all()


def test_experiments_outside_the_coupled_ones_are_sampled_exactly(every_part, monkeypatch):
    monkeypatch.setattr(collapsed_chain, "COUPLED_EXPERIMENTS", 1)
    assert ew.check_exact(every_part, draws=300, random_seed=1)["passed"].all()


def test_groups_leave_the_posterior_where_the_pairs_put_it():
    evidence = simulate(SCREENS, nodes=600, small_experiments=0, random_seed=1).evidence
    estimate = specification_of(ew.build_model(evidence)).data
    grouped, whole = (
        own.density(estimate.priors, estimate.mode) for own in (estimate, replace(estimate, groups=estimate.pairs))
    )
    normal = approximate(grouped, grouped.coordinates(estimate.mode))
    assert len(estimate.groups.rows.size) < len(estimate.pairs.rows.size) / 20
    assert np.abs(normal.pull_back(whole(normal.centre)[1])).max() < 0.5  # standard deviations


def test_pair_density_beside_parts():
    graphs = {"x": nx.path_graph(8), "y": nx.cycle_graph(8), "z": nx.wheel_graph(8)}

    def by_distance(pairs):
        return np.where(pairs["b"] - pairs["a"] == 1, 0.9, 1e-6)

    fit = ew.fit(ew.Evidence.from_graphs(graphs), pair_density=by_distance, draws=50, **QUICK)
    assert fit.probability([(2, 3), (0, 4), (2, 5)]).round(1).tolist() == [1, 0, 0]

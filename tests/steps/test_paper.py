"""The paper's model and its step against exact answers."""

import itertools

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from scipy.special import betaln, expit, logit

import edgewise as ew
from edgewise.model.arguments import own_priors
from edgewise.model.density import Prior
from edgewise.model.groups import find_patterns
from edgewise.model.specification import specification_of
from edgewise.simulation import simulate
from edgewise.steps import paper, paper_chain
from edgewise.steps.draws import sample_beta, sample_binomial, sample_kinds
from edgewise.steps.paper import compute_posterior, count_errors
from edgewise.steps.paper_chain import THETA, PaperChain, run_paper_chain
from edgewise.steps.shortcuts import Shortcuts

LIMIT = 4.5  # standard errors
CASE_14 = {"density": 0.3, "false_positive_prior": (1, 9), "false_negative_prior": (2, 4)}
PAIRS = list(itertools.combinations("ABCD", 2))
EDGES_14 = [0.9876, 0.8771, 0.0190, 0.0190, 0.2296, 0.3133]
RATES_14 = {"false_positive_rate": [0.1329, 0.0834, 0.1309], "false_negative_rate": [0.2679, 0.3022, 0.3798]}
QUIET = {"cores": 1, "quiet": True, "compute_convergence_checks": False}


@pytest.fixture(scope="module")
def tiny(cases):
    return ew.read(cases / "14_exact_posterior.tsv")


def distance(draws, expected):
    """How far the mean of `draws` (chain, draw, ...) is from `expected`, given to four places, in standard errors."""
    draws = np.asarray(draws, float)
    error = az.mcse(az.from_dict({"posterior": {"x": draws}}))["x"].to_numpy()
    return np.max(np.abs(draws.mean(axis=(0, 1)) - expected) / np.hypot(error, 5e-5))


def enumerate_graphs(evidence, log_prior):
    """Every graph on four nodes with its posterior probability, the rates of case 14 integrated out."""
    reported = np.zeros((3, 6), int)
    for row in evidence.reports.itertuples():
        reported[row.experiment, PAIRS.index((evidence.nodes[row.a], evidence.nodes[row.b]))] = 1
    graphs = np.array(list(itertools.product((0, 1), repeat=6)))
    hit, false = graphs @ reported.T, (1 - graphs) @ reported.T
    size = graphs.sum(axis=1, keepdims=True)
    log_weight = (betaln(1 + false, 9 + 6 - size - false) + betaln(2 + size - hit, 4 + hit)).sum(axis=1)
    weight = np.exp(log_weight + log_prior(graphs))
    return graphs, weight / weight.sum()


def distance_from_case_14(evidence):
    with ew.build_model(evidence, "paper", per_pair=True, **CASE_14):
        posterior = pm.sample(5000, step=ew.GibbsStep(), random_seed=1, **QUIET).posterior
    return max(distance(posterior[name], expected) for name, expected in (RATES_14 | {"edges": EDGES_14}).items())


def test_the_step_finds_the_exact_posterior(tiny):
    assert distance_from_case_14(tiny) < LIMIT


def test_a_fit_finds_the_exact_posterior(tiny):
    fit = ew.fit(tiny, "paper", draws=5000, random_seed=1, progressbar=False, **CASE_14)
    assert fit.probability(PAIRS) == pytest.approx(EDGES_14, abs=LIMIT * fit.edges["monte_carlo_error"].max())
    assert fit.edges["monte_carlo_error"].max() < 0.006
    assert max(distance(fit.trace.posterior[name], expected) for name, expected in RATES_14.items()) < LIMIT
    graphs, weight = enumerate_graphs(tiny, lambda graphs: graphs.sum(axis=1) * logit(0.3))
    sizes = [[graph.number_of_edges() for graph in fit.sample_graphs(2000, random_seed=1)]]
    assert distance(sizes, weight @ graphs.sum(axis=1)) < LIMIT
    assert distance(np.square(sizes), weight @ graphs.sum(axis=1) ** 2) < LIMIT
    assert fit.unreported_edges == pytest.approx(0.038, abs=0.004)


def test_any_shortcuts_keep_the_exact_posterior(tiny):
    own = pd.DataFrame({"a": ["A"], "b": ["D"], "probability": [0.8]})
    patterns, rng = find_patterns(tiny, own_priors(tiny, own)), np.random.default_rng(1)
    priors = dict(zip(THETA, (Prior(1, 9), Prior(2, 4), Prior(2, 3)), strict=True))
    chain = PaperChain(patterns, {}, priors)
    chain.start(rng)
    chain.shortcuts = Shortcuts(np.ones(7, bool), np.array([-0.5, -0.2, -0.4, 0.3, 0.5, 0, 1]), -1.0, 1.0)
    chain.small_groups = 2
    drawn = chain.advance(40_000, rng, tuning=False)

    def log_prior(graphs):
        free = np.delete(graphs, PAIRS.index(("A", "D")), axis=1).sum(axis=1)
        return betaln(2 + free, 8 - free) + graphs[:, 2] * logit(0.8)

    graphs, weight = enumerate_graphs(tiny, log_prior)
    assert distance(expit(drawn["log_odds"][None, :, patterns.group_of]), (weight @ graphs)[[0, 1, 2, 4, 5]]) < LIMIT
    assert distance(drawn["density"][None], weight @ (2 + graphs.sum(axis=1) - graphs[:, 2]) / 10) < LIMIT


def test_the_conditionals_follow_the_models_log_probability():
    model = ew.build_model(
        simulate(nodes=30, random_seed=1).evidence, "paper", false_negative_prior=(2, 5), density=(1, 7)
    )
    groups, rng = specification_of(model).data.groups, np.random.default_rng(1)
    logp = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    count = len(model.coords["experiment"])
    theta, edges = rng.uniform(0.05, 0.4, 2 * count + 1), rng.binomial(groups.size - 1, 0.3)

    def at(theta, edges):
        parts = (logit(theta[:count]), logit(theta[count:-1]), logit(theta[-1]))
        return logp({f"{name}_logodds__": value for name, value in zip(THETA, parts, strict=True)} | {"edges": edges})

    log_odds = compute_posterior(groups, theta[:count], theta[count:-1], theta[-1])
    for group, more in enumerate(np.eye(len(edges), dtype=int)):
        ways = np.log((groups.size[group] - edges[group]) / (edges[group] + 1))
        assert at(theta, edges + more) - at(theta, edges) == pytest.approx(log_odds[group] + ways, abs=1e-6)

    prior = np.array([(1, 1)] * count + [(2, 5)] * count + [(1, 7)], float)
    draws = np.array([sample_beta(prior + count_errors(groups, edges, count), rng) for _ in range(2000)])
    for index in range(len(theta)):  # three points of the log-probability fix the two parameters of a Beta
        values = np.array([0.1, 0.3, 0.6])
        heights = [at(np.where(np.arange(len(theta)) == index, value, theta), edges) for value in values]
        a, b, _ = np.linalg.solve(np.column_stack([np.log(values), np.log1p(-values), np.ones(3)]), heights)
        assert stats.kstest(draws[:, index], stats.beta(a + 1, b + 1).cdf).pvalue > 1e-5


@pytest.mark.parametrize("size", [1, 3, 40, 5000, 10**8])
@pytest.mark.parametrize("log_odds", [-17.0, -6.0, -0.3, 2.5])
def test_a_groups_edges_are_binomial(size, log_odds):
    rng = np.random.default_rng(1)
    edges = sample_binomial(np.full(100_000, size), np.full(100_000, log_odds), rng)
    binomial = stats.binom(size, expit(log_odds))
    values, position = np.unique(edges, return_inverse=True)
    uniform = binomial.cdf(values)[position] - rng.random(len(edges)) * binomial.pmf(values)[position]
    assert stats.kstest(uniform, "uniform").pvalue > 1e-5


@pytest.mark.parametrize("size", [1, 40])
def test_a_groups_kinds_are_multinomial(size):
    chance = np.array([0.35, 0.05, 0.3, 0.2, 0.1])
    counts = sample_kinds(np.full(20_000, size), np.tile(chance[1:], (20_000, 1)), np.random.default_rng(1))
    assert (counts.sum(axis=1) == size).all()
    assert stats.chisquare(counts.sum(axis=0), 20_000 * size * chance).pvalue > 1e-5


def calibration_p_value(replicates=300):
    """Simulation-based calibration: the rank of a true rate among its posterior draws is uniform."""
    rng, ranks = np.random.default_rng(1), []
    priors = dict(zip(THETA, (Prior(2, 60), Prior(5, 7), Prior(4, 30)), strict=True))
    a, b = np.triu_indices(25, 1)
    for _ in range(replicates):
        alpha, beta, density = (rng.beta(*priors[name][:2], size) for name, size in zip(THETA, (3, 3, 1), strict=True))
        graph = rng.random(len(a)) < density
        experiment, pair = np.nonzero(rng.random((3, len(a))) < np.where(graph, 1 - beta[:, None], alpha[:, None]))
        evidence = ew.Evidence.from_arrays(a[pair], b[pair], experiment, nodes=25, experiments=3)
        chain = PaperChain(find_patterns(evidence), {}, priors)
        chain.start(rng)
        chain.advance(200, rng, tuning=True)
        drawn = chain.advance(9 * 30, rng, tuning=False)
        truth = (alpha[0], beta[0], density[0])
        ranks.append(
            [(drawn[name].reshape(270, -1)[::30, 0] < true).sum() for name, true in zip(THETA, truth, strict=True)]
        )
    return min(stats.chisquare(np.bincount(column, minlength=10)).pvalue for column in np.transpose(ranks))


def test_the_posterior_is_calibrated():
    assert calibration_p_value() > 1e-4


def test_these_checks_reject_a_sampler_that_counts_only_replicated_edges(tiny, monkeypatch):
    def forgetful(groups, edges, count):
        return count_errors(groups, edges * (np.diff(groups.report_start) > 1), count)

    monkeypatch.setattr(paper_chain, "_run", paper_chain._run.py_func)
    monkeypatch.setattr(paper_chain, "cycle", paper.cycle.py_func)
    monkeypatch.setattr(paper, "count_errors", forgetful)
    assert distance_from_case_14(tiny) > LIMIT
    assert calibration_p_value(60) < 1e-4


def test_no_seed_gives_the_mirror_solution_of_case_12(cases):
    evidence = ew.read(cases / "12_label_flip.tsv")
    well_supported = evidence.pairs["support"].to_numpy() >= 3
    assert well_supported.sum() == 25
    for seed in range(200):
        estimate = run_paper_chain(evidence, draws=200, tune=100, rng=np.random.default_rng(seed))
        assert estimate.probability[well_supported].min() > 0.9
        assert estimate.unreported_probability < 0.01


@pytest.mark.parametrize("experiments", [3, 5, 7, 9, 11])
@pytest.mark.parametrize("density", [2 / 499, 4 / 499, None])
def test_no_seed_gives_the_mirror_solution_of_the_papers_simulation(experiments, density):
    for seed in range(200):
        evidence = simulate(experiments=experiments, random_seed=seed).evidence
        estimate = run_paper_chain(evidence, density=density, draws=20, tune=20, rng=np.random.default_rng(seed))
        assert (estimate.false_positive_rate + estimate.false_negative_rate).max() < 0.5


def test_chains_in_parallel_give_the_draws_of_chains_in_sequence(tiny):
    with ew.build_model(tiny, "paper"):
        first, second = (
            pm.sample(200, step=ew.GibbsStep(), chains=2, random_seed=1, **QUIET | {"cores": cores}) for cores in (1, 2)
        )
    assert first.posterior.to_dataset().equals(second.posterior.to_dataset())
    assert not np.array_equal(*first.posterior["density"])


def test_beside_nuts_a_covariate_of_each_pair_gets_its_exact_posterior(tiny):
    covariate = np.array([1, 1, -1, -1, 0, 0.5])

    def pair_density(pairs):
        assert list(zip(pairs["a"], pairs["b"], strict=True)) == PAIRS
        return pm.math.sigmoid(pm.Normal("slope", 0, 1.5) * covariate - 1)

    options = CASE_14 | {"density": None, "pair_density": pair_density}
    fit = ew.fit(tiny, "paper", draws=1500, chains=2, random_seed=1, progressbar=False, **options)
    slopes = np.linspace(-8, 8, 321)
    log_odds = np.outer(covariate, slopes) - 1

    def joint(graphs):
        return np.exp(graphs @ log_odds - np.logaddexp(0, log_odds).sum(axis=0)) * stats.norm(0, 1.5).pdf(slopes)

    graphs, weight = enumerate_graphs(tiny, lambda graphs: np.log(joint(graphs).sum(axis=1)))
    assert distance(fit.trace.posterior["slope"], weight @ (joint(graphs) @ slopes / joint(graphs).sum(axis=1))) < LIMIT
    assert fit.probability(PAIRS) == pytest.approx(weight @ graphs, abs=LIMIT * fit.edges["monte_carlo_error"].max())


def test_beside_nuts_hierarchical_rates_get_their_exact_posterior(tiny):
    def rates():
        mean = pm.Uniform("mean", 0.1, 0.7)
        pm.Beta("false_negative_rate", 6 * mean, 6 * (1 - mean), dims="experiment")

    with ew.build_model(tiny, "paper", **CASE_14 | {"false_negative_prior": rates}):
        posterior = pm.sample(1500, tune=300, chains=2, step=ew.GibbsStep(), random_seed=1, **QUIET).posterior
    means = np.linspace(0.1, 0.7, 61)[:, None, None]
    means = (means[1:] + means[:-1]) / 2
    reported = np.zeros((6, 3), int)
    for row in tiny.reports.itertuples():
        reported[PAIRS.index((tiny.nodes[row.a], tiny.nodes[row.b])), row.experiment] = 1
    graphs, weight = enumerate_graphs(tiny, lambda graphs: graphs.sum(axis=1) * logit(0.3))
    hit, missed = graphs @ reported, graphs @ (1 - reported)
    change = (
        betaln(6 * means + missed, 6 * (1 - means) + hit)
        - betaln(6 * means, 6 * (1 - means))
        - betaln(2 + missed, 4 + hit)
    )
    density = np.exp(change.sum(axis=2)) @ weight
    assert distance(posterior["mean"], density @ means.ravel() / density.sum()) < LIMIT


def logit_normal_rates():
    pm.LogitNormal("false_positive_rate", -6, 1, dims="experiment")


def test_nuts_can_take_the_rates_without_reaching_the_mirror():
    evidence = simulate(nodes=100, random_seed=1).evidence
    fit = ew.fit(
        evidence,
        "paper",
        false_positive_prior=logit_normal_rates,
        draws=100,
        tune=150,
        chains=2,
        random_seed=1,
        progressbar=False,
    )
    assert fit.experiments["false_positive_rate_high"].max() < 0.02


def test_what_cannot_be_sampled_exactly_is_refused_by_name(tiny):
    with ew.build_model(tiny, "paper", false_positive_prior=logit_normal_rates):
        with pytest.raises(ew.InputError, match=r"'false_positive_rate'.*not Beta"):
            ew.GibbsStep()
        assert [variable.name for variable in ew.GibbsStep(["density"]).vars] == ["density_logodds__", "edges"]
    with ew.build_model(tiny, "paper") as model:
        pm.Binomial("spiked in", 10, 1 - model["false_negative_rate"][0], observed=7)
        with pytest.raises(ew.InputError, match=r"'false_negative_rate'.*'spiked in'"):
            ew.GibbsStep()
        other = pm.Normal("other")
        with pytest.raises(ew.InputError, match="'other'"):
            ew.GibbsStep([other])
        pm.Potential("sparse", -model["edges"].sum())
        with pytest.raises(ew.InputError, match=r"'edges'.*'sparse'"):
            ew.GibbsStep(["density"])

    def tied():
        pm.Beta("false_negative_rate", 1, 1 + pm.modelcontext(None)["false_positive_rate"], dims="experiment")

    with (
        ew.build_model(tiny, "paper", false_negative_prior=tied),
        pytest.raises(ew.InputError, match="'false_positive_rate'"),
    ):
        ew.GibbsStep()
    with pm.Model(), pytest.raises(ew.InputError, match="build_model"):
        ew.GibbsStep([pm.Normal("edges")])


def test_prior_and_posterior_prediction(tiny):
    with ew.build_model(tiny, "paper", per_pair=True, **CASE_14):
        prior = pm.sample_prior_predictive(3000, random_seed=1).prior_predictive
        trace = pm.sample(1500, step=ew.GibbsStep(), chains=2, random_seed=1, **QUIET)
        predicted = pm.sample_posterior_predictive(trace, random_seed=1, progressbar=False).posterior_predictive
    chance = 0.3 * 4 / 6 + 0.7 * 0.1
    assert distance(prior["reports"], chance) < LIMIT
    assert distance(prior["other_reports"], chance * (6 - np.bincount(tiny.reports["experiment"]))) < LIMIT

    graphs, weight = enumerate_graphs(tiny, lambda graphs: graphs.sum(axis=1) * logit(0.3))
    pair = [PAIRS.index((tiny.nodes[a], tiny.nodes[b])) for a, b in tiny.reports[["a", "b"]].to_numpy()]
    same = np.equal.outer(*[tiny.reports["experiment"].to_numpy()] * 2)
    size, hit, false = graphs.sum(axis=1, keepdims=True), graphs[:, pair] @ same, (1 - graphs[:, pair]) @ same
    assert (
        distance(
            predicted["reports"], weight @ np.where(graphs[:, pair], (4 + hit) / (6 + size), (1 + false) / (16 - size))
        )
        < LIMIT
    )

"""Every edit to a model is honoured, or refused by name, in all the package's steps."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import edgewise as ew
from edgewise import genomics
from edgewise.simulation import SCREENS, simulate

QUIET = {"cores": 1, "chains": 1, "quiet": True, "compute_convergence_checks": False, "random_seed": 1}
pytestmark = pytest.mark.usefixtures("no_compiler")


@pytest.fixture(scope="module")
def evidence():
    return simulate(SCREENS, nodes=60, experiments=4, small_experiments=0, random_seed=1).evidence


@pytest.fixture(params=["paper", "structured"])
def model(request, evidence):
    return ew.build_model(evidence, request.param)


def potential(name, variable):
    def edit(model):
        with model:
            pm.Potential(name, -1000 * model[variable].sum())
        return model

    return edit


def fix(name, value):
    return lambda model: pm.do(model, {name: np.full_like(pm.draw(model[name]), value)})


def observe(name, value):
    return lambda model: pm.observe(model, {name: np.full_like(pm.draw(model[name]), value)})


def count_edges(model):
    with model:
        edges = pm.sample(60, tune=60, step=ew.GibbsStep(), **QUIET).posterior["edges"]
    return float((edges.drop_sel(state="none") if "state" in edges.dims else edges).sum() / 60)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        *((potential(name, "edges"), f"'edges'.*'{name}'") for name in ("scores", "silence", "penalty")),
        (potential("scores", "false_negative_rate"), "'false_negative_rate'.*'scores'"),
        (observe("reports", 0), "'reports'"),
        (fix("reports", 0), "'reports'"),
        (fix("edges", 0), "'edges'"),
        (observe("edges", 0), "'edges'"),
        (
            lambda model: pm.do(model, {"false_positive_rate": model["false_negative_rate"] / 100}),
            "'false_negative_rate'",
        ),
    ],
)
def test_an_edit_that_cannot_be_honoured_is_refused_by_name(model, edit, named):
    with edit(model), pytest.raises(ew.InputError, match=named):
        ew.GibbsStep()


@pytest.mark.parametrize("edit", [fix, observe])
@pytest.mark.parametrize(("name", "fewer", "more"), [("density", 1e-6, 0.05), ("false_positive_rate", 0.05, 1e-9)])
def test_a_given_value_is_honoured(model, edit, name, fewer, more):
    assert count_edges(edit(name, fewer)(model)) < 0.9 * count_edges(edit(name, more)(model))


@pytest.mark.parametrize("name", ["complex_level", "indirect_share", "hub_strength", "visibility", "bridging"])
def test_each_part_can_be_given_its_values(evidence, name):
    assert ew.check_exact(fix(name, 0.02)(ew.build_model(evidence)), draws=200)["passed"].all()


def test_new_data_reach_a_step_that_was_made_earlier(evidence):
    with ew.build_model(evidence, "paper", density=1e-9):
        step = ew.GibbsStep()
        pm.set_data({"density": 0.3})
        assert pm.sample(20, tune=20, step=step, **QUIET).posterior["edges"].sum("group").mean() > 200


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (potential("trait_penalty", "marker_variance"), "'marker_variance'.*'trait_penalty'"),
        (fix("marker_variance", 1), "'marker_variance'"),
        (observe("inclusion_rate", 0.5), "'inclusion_rate'"),
        (fix("effects", 0), "'effects'"),
        (fix("trait", 0), "'trait'"),
    ],
)
def test_the_marker_step_refuses_by_name_too(edit, named):
    rng = np.random.default_rng(1)
    individuals = [f"i{number}" for number in range(30)]
    genotypes = pd.DataFrame(rng.integers(3, size=(30, 8)), individuals, list("stuvwxyz"))
    model = genomics.build_model(
        genotypes, pd.DataFrame({"height": rng.normal(size=30)}, individuals), "height", "bayesc"
    )
    with edit(model), pytest.raises(ew.InputError, match=named):
        genomics.MarkerStep()


def test_the_standard_workflow(model):
    with model:
        trace = pm.sample(20, tune=20, step=ew.GibbsStep(), **QUIET)
        predicted = pm.sample_posterior_predictive(trace, random_seed=1, progressbar=False)
        prior = pm.sample_prior_predictive(5, random_seed=1)
        with pytest.raises(ew.InputError, match=r"fit\.log_likelihood"):
            pm.compute_log_likelihood(trace, progressbar=False)
    total = sum(float(own.sum()) for own in predicted["posterior_predictive"].data_vars.values()) / 20
    assert total == pytest.approx(float(trace["observed_data"]["reports"].sum()), rel=0.2)
    assert prior["prior_predictive"]["reports"].std("draw").max() > 0
    assert {"jumped", "acceptance_rate"} & set(trace["sample_stats"].data_vars)


@pytest.mark.parametrize("name", ["paper", "structured"])
def test_arviz_sums_up_a_fit_that_keeps_its_edges(evidence, name):
    fit = ew.fit(evidence, name, keep_edges=True, draws=20, tune=10, random_seed=1, progressbar=False)
    assert any(label.startswith("edges[") for label in az.summary(fit.trace, kind="stats").index)

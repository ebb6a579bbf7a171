import itertools

import arviz as az
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import edgewise as ew
from edgewise.cli.main import main
from edgewise.simulation import SCREENS, simulate
from edgewise.workflow.forecast import log_forecast

QUICK = {"random_seed": 1, "progressbar": False, "cores": 1, "draws": 100, "tune": 100, "chains": 2}


@pytest.fixture(scope="module")
def fits():
    evidence = simulate(SCREENS, nodes=150, small_experiments=0, random_seed=1).evidence
    return {model: ew.fit(evidence, model, **QUICK) for model in ("paper", "structured")}


def test_held_out_reports_prefer_the_model_that_made_them(fits):
    table = ew.compare(fits, progressbar=False, cores=1)
    assert table["model"].tolist() == ["structured", "paper"]
    assert set(table["method"]) == {"held-out reports"}
    assert table["difference"][1] < -3 * table["standard_error"][1] < 0


@pytest.mark.parametrize("model", ["paper", "structured"])
def test_a_forecast_is_a_distribution_over_the_unreported_pairs(fits, model):
    fit = fits[model]
    for experiment in (0, 1):
        reported = set(map(tuple, fit.evidence.reports.query("experiment == @experiment")[["a", "b"]].to_numpy()))
        pairs = [pair for pair in itertools.combinations(range(len(fit.evidence.nodes)), 2) if pair not in reported]
        rows = pd.DataFrame(pairs, columns=["a", "b"]).assign(experiment=experiment)
        assert np.exp(log_forecast(fit, rows)).sum() == pytest.approx(1, abs=0.01)
        assert log_forecast(fit, rows[:5]) == pytest.approx(log_forecast(fit, rows)[:5])


def test_leave_one_out_is_used_where_pairs_are_independent():
    evidence = simulate(nodes=200, experiments=4, random_seed=1).evidence
    settings = QUICK | {"draws": 1000}
    fits = {
        "right": ew.fit(evidence, "paper", **settings),
        "wrong": ew.fit(evidence, "paper", false_negative_prior=(600, 400), **settings),
    }
    table = ew.compare(fits, progressbar=False)
    assert (table["model"].tolist(), table["method"][0]) == (["right", "wrong"], "leave-one-out")
    # It lies below the log likelihood of the patterns' own frequencies, by about one for each of the 15 patterns.
    counts = fits["right"].edges["experiments"].value_counts().to_numpy()
    counts = np.append(counts, 200 * 199 // 2 - counts.sum())
    assert 0 < counts @ np.log(counts / counts.sum()) - table["log_score"][0] < 25


def test_arviz_ranks_models_by_their_pointwise_log_likelihood(fits):
    table = az.compare({name: fit.log_likelihood() for name, fit in fits.items()})
    assert table.index.tolist() == ["structured", "paper"]
    assert abs(table["elpd_diff"].iloc[1]) > 3 * table["dse"].iloc[1]


def test_all_models_score_the_same_observations():
    """Roles and scores are not part of them, so a model that differs in nothing else scores as the paper's does."""
    evidence = simulate(nodes=200, experiments=4, baits=1, bias=0, scores=0.001, random_seed=1).evidence
    paper, scored = (
        ew.fit(evidence, "paper", **QUICK, **parts).log_likelihood()["log_likelihood"]["reports"].sum("block").mean()
        for parts in ({}, {"scores": True, "coverage": "baits"})
    )
    assert float(scored) == pytest.approx(float(paper), rel=0.02)


def test_fits_of_different_evidence_are_refused(fits):
    other = ew.fit(fits["paper"].evidence.without("screen1"), "paper", **QUICK)
    with pytest.raises(ew.InputError, match="different evidence"):
        ew.compare({"whole": fits["paper"], "part": other})


def test_a_useless_experiment_has_no_influence():
    evidence = simulate(nodes=200, experiments=4, false_negative_rate=(0.3, 0.3, 0.3, 0.99), random_seed=1).evidence
    change = ew.influence(ew.fit(evidence, "paper", **QUICK), progressbar=False).set_index("experiment")["total_change"]
    assert change[["screen1", "screen2", "screen3"]].min() > 5 * change[["screen4", "(none)"]].max()


def test_the_commands(fits, tmp_path):
    for name, fit in fits.items():
        fit.save(tmp_path / name, report=False)
    run = CliRunner().invoke
    result = run(main, ["compare", str(tmp_path / "paper"), str(tmp_path / "structured"), "-q", "--cores", "1"])
    assert result.stdout.splitlines()[1].startswith(str(tmp_path / "structured"))
    assert (
        run(main, ["influence", str(tmp_path / "paper"), "screen1", "-q"])
        .stdout.splitlines()[1]
        .startswith("screen1\t")
    )
    result = run(main, ["influence", str(tmp_path / "paper"), "nothing", "-q"])
    assert (result.exit_code, "nothing" in result.stderr) == (2, True)

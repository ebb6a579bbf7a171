import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from edgewise.errors import InputError, InputWarning
from edgewise.simulation import SCREENS, Design, studies, study

QUIET = {"cores": 1, "progressbar": False}
SMALL = {"design": Design(nodes=100), "vary": {"experiments": [2, 3]}, "replicates": 6, "progressbar": False}


@pytest.fixture(scope="module")
def paper():
    methods = ["naive", "lee", "lycett", "paper", "lee_retuned"]
    return study(replicates=300, methods=methods, random_seed=1, **QUIET).losses.set_index(["method", "experiments"])


def test_naive_matches_the_authors_within_two_percent(paper):
    naive = paper.loc["naive"]
    assert naive["root_loss_edges"].tolist() == pytest.approx([0.2565, 0.2212, 0.2033, 0.1931, 0.1868], rel=0.02)
    assert naive["root_loss_non_edges"].tolist() == pytest.approx(
        [0.0143, 0.01105, 0.00936, 0.00827, 0.00748], rel=0.02
    )
    assert naive["root_loss_rates"].isna().all()


@pytest.mark.parametrize(
    ("loss", "authors", "rounding"),
    [
        ("edges", {3: 0.2233, 5: 0.0424, 7: 0.0162, 9: 0.0015, 11: 0.0002}, 5e-5),
        ("non_edges", {5: 0.00120, 7: 0.00087, 9: 0.00007, 11: 0.00001}, 5e-6),
        ("rates", {3: 0.00592, 5: 0.00148, 7: 0.00114, 9: 0.00102, 11: 0.00100}, 5e-6),
    ],
)
def test_gibbs_matches_or_beats_the_authors(paper, loss, authors, rounding):
    ours = paper.loc["paper"].loc[list(authors)]
    assert (ours[f"root_loss_{loss}"] - 4 * ours[f"root_loss_{loss}_error"] <= pd.Series(authors) + rounding).all()


def test_with_three_experiments_gibbs_matches_the_authors_over_all_pairs(paper):
    """Their sampler rules out unreported edges, which moves some loss from the non-edges to the edges."""
    ours = paper.loc["paper", 3]
    edges, non_edges = (
        ours[f"root_loss_{loss}"] - 4 * ours[f"root_loss_{loss}_error"] for loss in ("edges", "non_edges")
    )
    assert 500 * edges**2 + 124_250 * non_edges**2 <= 500 * 0.2233**2 + 124_250 * 0.00484**2


def test_gold_standards_leave_the_rate_loss_at_nine_percent(paper):
    for method in ("lee", "lycett"):
        rows = paper.loc[method]
        assert ((rows["root_loss_rates"] - 0.090).abs() < 0.0005 + 4 * rows["root_loss_rates_error"]).all()
        assert (paper.loc["paper", "root_loss_rates"] < rows["root_loss_rates"] / 10).all()


def test_the_papers_qualitative_findings(paper):
    edges, non_edges = (paper[f"root_loss_{loss}"].unstack("method") for loss in ("edges", "non_edges"))
    assert (edges["paper"] < edges["naive"]).all()
    assert edges["paper"].is_monotonic_decreasing
    assert (edges.loc[7:, ["lee", "lycett", "paper"]] < 0.025).all(axis=None)
    assert (non_edges["paper"] < non_edges["lycett"]).all()
    assert non_edges["lee"].is_monotonic_increasing
    assert paper.loc["lee", "sd_loss_non_edges"].is_monotonic_increasing
    assert paper.loc["paper", "root_loss_rates"].iloc[:3].is_monotonic_decreasing


def test_lee_worsens_only_because_its_threshold_stays_fixed(paper):
    assert paper.loc[("lee_retuned", 11), "root_loss_non_edges"] < paper.loc[("lee", 11), "root_loss_non_edges"] / 10


def test_results_do_not_depend_on_workers_or_on_the_other_methods():
    alone = study(**SMALL, random_seed=3, cores=1)
    pd.testing.assert_frame_equal(study(**SMALL, random_seed=3, cores=2).replicates, alone.replicates, check_exact=True)
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = study(**SMALL, random_seed=3, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(remote.replicates, alone.replicates, check_exact=True)
    only = study(**SMALL, methods=["paper"], random_seed=3, cores=1).replicates
    assert only["loss_edges"].tolist() == alone.replicates.query("method == 'paper'")["loss_edges"].tolist()


def test_a_killed_study_resumes_with_its_own_seed(tmp_path, monkeypatch):
    settings = {"design": Design(experiments=3), "replicates": 800, "methods": ["naive"], **QUIET}
    arguments = ["study", "--experiments", "3", "--replicates", "800", "--methods", "naive", "--cores", "1", "-q", "-o"]
    with subprocess.Popen(
        [sys.executable, "-c", "from edgewise.cli.main import main; main()", *arguments, tmp_path]
    ) as run:
        while run.poll() is None and sum(path.read_text().count("}") for path in tmp_path.glob(".*.jsonl")) < 2:
            time.sleep(0.005)
        run.kill()
    (checkpoint,) = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-20])  # as if it died while writing
    finished = checkpoint.read_text().count("}")

    calls, run_batch = [], studies._run_batch
    monkeypatch.setattr(studies, "_run_batch", lambda *a, **k: calls.append(1) or run_batch(*a, **k))
    study(**settings | {"design": Design(experiments=2), "replicates": 1}, output=tmp_path)  # must not disturb it
    resumed = study(**settings, output=tmp_path)
    assert len(calls) - 1 == 8 - finished < 8
    assert not checkpoint.exists()
    whole = study(**settings, random_seed=json.loads((tmp_path / "run.json").read_text())["seed"])
    pd.testing.assert_frame_equal(resumed.losses, whole.losses, check_exact=True)


def test_any_grid_and_many_small_experiments():
    design = Design(graph="complexes", nodes=200, experiments=2, gold_standards=0)
    vary = {"small_experiments": [0, 150], "false_negative_rate": [0.3, (0.3, 0.6)]}
    result = study(design, vary, replicates=4, random_seed=1, **QUIET)
    table = result.losses.set_index(["method", "false_negative_rate", "small_experiments"])["average_precision"]
    assert set(result.losses["method"]) == {"naive", "paper"}
    assert table["naive", "0.3,0.6", 150] > table["naive", "0.3,0.6", 0]
    assert len(result.plot().axes) == 8
    assert np.isfinite(table).all()


def test_the_structured_model_joins_on_request_and_its_verdict_is_heard():
    design = replace(SCREENS, nodes=80, experiments=3, small_experiments=0)
    methods = ["structured", "shared_neighbours", "paper_learned"]
    with pytest.warns(InputWarning, match="1 of 1 structured fits did not converge"):
        result = study(design, replicates=1, methods=methods, draws=8, tune=8, random_seed=1, **QUIET)
    assert result.losses["root_loss_edges"].notna().tolist() == [True, False, True]
    assert (result.losses["average_precision"] > 0.2).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": {"screens": [1]}}, "no setting 'screens'"),
        ({"vary": {"nodes": 100}}, "as a list"),
        ({"vary": {"nodes": []}}, "between 1 and"),
        ({"replicates": 10**9}, "between 1 and"),
        ({"methods": ["best"]}, "no method 'best'"),
        ({"design": Design(gold_standards=0), "methods": ["lee"]}, "needs gold_standards"),
        ({"random_seed": -1}, "random_seed"),
    ],
)
def test_bad_studies_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        study(**arguments, **QUIET)

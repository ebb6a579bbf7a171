import subprocess
import sys

import arviz_stats
import numpy as np
import pytest
import xarray as xr

from edgewise.convergence import judge


def posterior(**variables):
    return xr.Dataset({name: (("chain", "draw", "experiment")[: v.ndim], v) for name, v in variables.items()})


@pytest.fixture
def healthy():
    return np.random.default_rng(1).normal(size=(4, 1000))


def test_figures_are_those_of_arviz():
    rng = np.random.default_rng(2)
    data = posterior(
        walk=rng.normal(size=(3, 201, 5)).cumsum(axis=1),
        ties=rng.poisson(2, size=(3, 201, 5)),
        spread=rng.normal(size=(3, 201, 5)) * np.array([1, 1, 5])[:, None, None],
    )
    ours = judge(data).parameters
    for name in data:
        rows = ours[ours["variable"] == name].sort_values("position")
        np.testing.assert_allclose(rows["r_hat"], arviz_stats.rhat(data)[name])
        np.testing.assert_allclose(rows["ess_bulk"], arviz_stats.ess(data, method="bulk")[name])


def test_constants_are_skipped(healthy):
    verdict = judge(posterior(rate=healthy, density=np.full_like(healthy, 0.004)))
    assert verdict.converged
    assert verdict.worst == ["rate"]
    assert str(verdict).startswith("Converged")


@pytest.mark.parametrize("stuck", [[0.0], [0.0, 1, 2, 3], [np.nan], [np.inf]])
def test_stuck_or_broken_chains_are_not(healthy, stuck):
    broken = healthy.copy()
    broken[: len(stuck)] = np.array(stuck)[:, None]
    verdict = judge(posterior(fine=healthy, broken=broken))
    assert not verdict.converged
    assert not verdict.close
    assert "broken" in verdict.message


def test_close_is_not_converged_and_names_the_experiment(healthy):
    rates = np.stack([healthy, healthy + np.array([0.45, 0, 0, 0])[:, None]], axis=-1)
    verdict = judge(posterior(rate=rates).assign_coords(experiment=["good", "slow"]))
    assert 1.01 < verdict.max_rhat < 1.05
    assert (verdict.converged, verdict.close) == (False, True)
    assert verdict.message.startswith("Close, but not converged: rate[slow]")


def test_too_little_to_judge(healthy):
    assert not judge(posterior(rate=np.tile(healthy[0, :30], (4, 2)))).converged
    assert "2 chains" in judge(posterior(rate=healthy[:1])).message
    assert not judge(posterior(rate=np.zeros((4, 1000)))).converged


def test_pymc_is_not_imported():
    code = "import sys, edgewise.convergence; sys.exit('pymc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

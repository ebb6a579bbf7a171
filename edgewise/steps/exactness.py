"""Check a model's samplers against the log probability that it declares."""

import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from edgewise.steps.gibbs import choose_steps
from edgewise.steps.sampling import Recorder, Sampling, sample

LIMIT = 4.5  # standard errors


def check_exact(model: pm.Model, *, draws: int = 500, random_seed: int = 0) -> pd.DataFrame:
    """Sample a small model as `edgewise.fit` would, and test the draws by Stein's identities.

    Under the true posterior, the slope g of the log probability in any continuous variable x has mean 0, and
    g (x - mean x) has mean -1. PyMC works the slopes out from the model's terms, with no code of the step's.

    Returns
    -------
    DataFrame
        For each element of each variable, how far the two means are off in Monte Carlo errors (`location`, `spread`),
        and whether both `passed` a limit of 4.5.
    """
    sampling = Sampling(draws, None, 4, random_seed)
    points = sample(model, choose_steps(model), sampling, (draws, 200), Recorder((), lambda *_: {}, {})).points
    names = [value.name for value in model.continuous_value_vars]
    slope = model.compile_dlogp(
        [model.values_to_rvs[value] for value in model.continuous_value_vars], mode="FAST_COMPILE"
    )
    slopes = [slope({name: column[index] for name, column in points.items()}) for index in np.ndindex(4, draws)]
    values = np.concatenate([points[name].reshape(4, draws, -1) for name in names], axis=2)
    first = np.reshape(slopes, values.shape)
    tests = {"location": first, "spread": 1 + first * (values - values.mean(axis=(0, 1)))}
    means = xr.Dataset({name: (("chain", "draw", "element"), own) for name, own in tests.items()})
    table = (means.mean(("chain", "draw")) / arviz_stats.mcse(means)).to_pandas()
    table.index = [f"{name}[{index}]" for name in names for index in range(points[name][0, 0].size)]
    return table.assign(passed=(table.abs() < LIMIT).all(axis=1))

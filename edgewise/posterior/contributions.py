"""What each experiment adds to the log odds of a pair."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import logit

from edgewise.model.pairs import find, pair_keys, pair_positions
from edgewise.steps.chain import RATES

if TYPE_CHECKING:
    from edgewise.posterior.result import Fit

CERTAIN = 0.01


def contributions(fit: "Fit", first: Hashable, second: Hashable) -> pd.DataFrame:
    evidence, latent = fit.evidence, fit.latent
    a, b = pair_positions(evidence.nodes, [(first, second)])
    key, count = pair_keys(a, b, len(evidence.nodes)), len(evidence.experiments)
    listed = find(latent.keys, key)[0]
    rows = np.flatnonzero(fit.report_pair == listed)
    extra_experiment, extra_keys = fit.extra_trials
    trials = np.bincount(extra_experiment[extra_keys == key], minlength=count)
    inside = np.array([space.trials_of(a, b)[0] for space in latent.coverage.spaces])
    trials += inside

    states = latent.states[:: max(1, len(latent.states) // 200)]
    log_odds = trials * np.mean([latent.silence(state).log_experiment for state in states], axis=0)
    idle = latent.coverage.by_node.idle * (2 - inside) @ np.mean([np.log(state[RATES[1]]) for state in states], axis=0)
    reporting = evidence.reports["experiment"].to_numpy()[rows]
    log_odds[reporting] += latent.means["report_log_factor"].to_numpy()[rows]
    outcome = np.where(trials > 0, "missed", "untested").astype(object)
    outcome[reporting] = "reported"
    prior = float(latent.means["prior"][listed]) if listed >= 0 else np.nan
    probability = latent.probability(a, b)[0]
    if not np.isnan(prior):
        prior_log_odds = logit(prior) + idle
    elif fit.options["modules"] and CERTAIN < probability < 1 - CERTAIN:
        # Whether the two share a module is itself uncertain, and a mean over both cases would describe neither.
        prior_log_odds = logit(probability) - log_odds.sum()
    else:
        prior_log_odds = np.mean([logit(latent.prior(state, a, b)) for state in states]) + idle
    return pd.DataFrame(
        {
            "source": ["prior", *evidence.experiments.index],
            "outcome": ["prior", *outcome],
            "log_odds": [prior_log_odds, *(log_odds + 0.0)],
        }
    )

"""How well a fit predicts reports that it has not seen."""

import numpy as np
import pandas as pd

from edgewise.model.coverage import rows_by_experiment
from edgewise.model.dependence import contexts
from edgewise.model.pairs import adjacency, distinct, find, pair_keys
from edgewise.posterior.predictive import echo_rates, node_weights
from edgewise.posterior.result import Fit

SURPRISE = 0.01  # the share of every forecast that is spread over all pairs, since a coverage rule can be wrong


def log_forecast(fit: Fit, held_out: pd.DataFrame) -> np.ndarray:
    """For each row (`experiment`, `a`, `b`), the log probability that the experiment's next report is that pair.

    Each pair that the experiment has not reported gets a share in proportion to the rate at which it would report it,
    from true edges, the background and echoes, at the posterior means. Every variant thus forecasts the same thing.
    """
    latent, count, hits = fit.latent, len(fit.evidence.nodes), fit.hits
    experiment_count, pair_count = len(latent.coverage.spaces), count * (count - 1) // 2
    mean = {str(name): array.to_numpy().mean(axis=0) for name, array in latent.snapshots.items()}
    # Pairs that are neither listed nor often in one module all get their average probability.
    keys = distinct(latent.keys, pair_keys(*latent.together[:2], count))
    probability, pairs = latent.probability(*np.divmod(keys, count)), adjacency(*np.divmod(keys, count), count)
    expected = float(latent.means["probability"].sum() + latent.means["unlisted_degree"].sum() / 2)
    usual = max(expected - probability.sum(), 0) / max(pair_count - len(keys), 1)

    trial = hits.trials(find(keys, pair_keys(hits.bait, hits.prey, count)))
    own_trials = [trial[rows] for rows in rows_by_experiment(hits.experiment, experiment_count)]
    if "echo_by_artefacts" in latent.means:  # to a forecast, a repeated artefact is one more echo
        mean["echo_rate"] = mean["echo_rate"] + latent.means["echo_by_artefacts"].to_numpy()
    rates = echo_rates(fit, mean)
    echoing = contexts(fit.lineage, latent.coverage, pairs, own_trials) if rates.any() else ()
    echoes = {index: (tried[context > 0] >> 1, context[context > 0]) for index, tried, context, _ in echoing}
    stated_experiment, stated_keys = fit.extra_trials

    result = np.empty(len(held_out))
    held_keys = pair_keys(held_out["a"].to_numpy(), held_out["b"].to_numpy(), count)
    for index, rows in enumerate(rows_by_experiment(held_out["experiment"].to_numpy(), experiment_count)):
        if len(rows) == 0:
            continue
        space, reported, (bait, prey) = (
            latent.coverage.spaces[index],
            fit.reported_keys[index],
            node_weights(fit, index),
        )
        sensitivity, alpha = 1 - mean["false_negative_rate"][index], mean["false_positive_rate"][index]
        stated = np.sort(stated_keys[stated_experiment == index])
        echo_pair, echo_context = echoes.get(index, (keys[:0], keys[:0]))
        echo = np.bincount(echo_pair, rates[index, echo_context], len(keys) + 1)  # the last is for all other pairs

        wanted = np.concatenate([held_keys[rows], reported])
        (a, b), place, outside = np.divmod(wanted, count), find(keys, wanted), find(stated, wanted) >= 0
        products = np.array([bait[a] * prey[b], bait[b] * prey[a]])
        exposure = (products.sum(axis=0) if space.directed else products.max(axis=0)) + outside
        on_edges = (space.trials_of(a, b) + outside) * np.where(place >= 0, probability[place], usual)
        rate = sensitivity * on_edges + alpha * exposure + echo[place]

        tried = np.append(space.trials_among(pairs) >> 1, find(keys, stated))
        all_trials = space.trial_count(count) + len(stated)
        total = sensitivity * (probability[tried].sum() + usual * (all_trials - len(tried))) + echo.sum()
        if space.directed or space.square:
            all_trials = (bait.sum() * prey.sum() - bait @ prey) / (1 if space.directed else 2) + len(stated)
        left = max(total + alpha * all_trials - rate[len(rows) :].sum(), rate[: len(rows)].sum(), np.finfo(float).tiny)
        result[rows] = np.log((1 - SURPRISE) * rate[: len(rows)] / left + SURPRISE / (pair_count - len(reported)))
    return result

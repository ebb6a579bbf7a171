"""Confidence in each edge, by the bootstrap and by Bayesian averaging over structures."""

from collections import Counter
from functools import partial
from typing import Unpack

import networkx as nx
import numpy as np
import pandas as pd

from edgewise.errors import InputError
from edgewise.graphical.averaging import arc_probabilities
from edgewise.graphical.learning import Options, Task, prepare, run
from edgewise.parallel import available_cores, parallel_map

CHAINS = 4
LEAST_REPORTED = 1e-3


def edge_confidence(
    data: pd.DataFrame,
    method: str | None = None,
    *,
    by: str = "bootstrap",
    replicates: int = 200,
    random_seed: int | None = None,
    cores: int | None = None,
    scheduler: str | None = None,
    progressbar: bool = False,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """How sure each edge is. `method` and `options` are those of `learn`.

    Parameters
    ----------
    by
        "bootstrap": the share of networks, learned from resampled rows, that have the edge. "bayes": its posterior
        probability, averaged over orders of the variables by MCMC (Friedman and Koller 2003).
    replicates
        The number of resamples, or of sweeps in each of four chains.
    cores, scheduler
        Worker processes (all by default), or the address of a Dask scheduler. The result does not depend on them.

    Returns
    -------
    edges
        A row for each pair above 0.001, surest first: `a`, `b`, `confidence`, its `monte_carlo_error`, and
        `direction`, the share of that confidence for a -> b. An open edge counts half each way.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.normal(size=(2, 500))
    >>> data = pd.DataFrame({"a": a, "b": b, "c": a + b + rng.normal(size=500)})
    >>> edge_confidence(data, by="bayes", cores=1).query("confidence > 0.9")[["a", "b"]].to_numpy().tolist()
    [['a', 'c'], ['b', 'c']]
    """
    if by not in ("bootstrap", "bayes"):
        raise InputError(f"Confidence is by 'bootstrap' or 'bayes', not {by!r}.")
    if replicates < 2:
        raise InputError(f"replicates must be at least 2, not {replicates}.")
    task = prepare(data, "order" if by == "bayes" and method is None else method, options)
    if by == "bayes" and task.method not in ("order", "hc", "tabu"):
        raise InputError(f"Bayesian averaging needs the method 'order', 'hc' or 'tabu', not {task.method!r}.")
    seeds = np.random.SeedSequence(random_seed or 0).spawn(CHAINS if by == "bayes" else replicates)
    spread = partial(parallel_map, cores=cores, scheduler=scheduler, progressbar=progressbar, description="Confidence")
    if by == "bayes":
        chains = np.array(list(spread(partial(arc_probabilities, task, replicates), seeds)))
        forward = chains.mean(axis=0, dtype=float).T
        error = (chains + chains.transpose(0, 2, 1)).std(axis=0, ddof=1) / np.sqrt(CHAINS)
    else:
        shares = min(replicates, 50 if scheduler else 10 * available_cores(cores))
        forward = np.zeros((len(task.dataset.names),) * 2)
        for counts in spread(partial(_resample, task), [seeds[share::shares] for share in range(shares)]):
            for arc, count in counts.items():
                forward[arc] += count
        forward /= replicates
        error = np.sqrt(np.abs((forward + forward.T) * (1 - forward - forward.T)) / replicates)

    total = forward + forward.T
    leads = (forward > forward.T) | np.triu(forward == forward.T)
    a, b = np.nonzero(leads & (total >= LEAST_REPORTED))
    names = task.dataset.names
    table = {
        "a": [names[variable] for variable in a],
        "b": [names[variable] for variable in b],
        "confidence": np.minimum(total[a, b], 1).round(6),
        "monte_carlo_error": error[a, b],
        "direction": forward[a, b] / total[a, b],
    }
    return pd.DataFrame(table).sort_values("confidence", ascending=False, kind="stable", ignore_index=True)


def add_confidence(graph: nx.Graph, confidence: pd.DataFrame) -> None:
    """Give each edge of a learned network its `confidence`, and each arc its share of it as `direction`."""
    found = {}
    for a, b, value, direction in confidence[["a", "b", "confidence", "direction"]].itertuples(index=False):
        found[a, b], found[b, a] = (value, direction), (value, 1 - direction)
    for a, b, attributes in graph.edges(data=True):
        attributes["confidence"], direction = found.get((a, b), (0.0, 0.5))
        if graph.is_directed():
            attributes["direction"] = direction


def _resample(task: Task, seeds: list[np.random.SeedSequence]) -> dict[tuple[int, int], float]:
    halves: Counter[tuple[int, int]] = Counter()
    for rng in map(np.random.default_rng, seeds):
        resampled = task.take(rng.integers(task.dataset.rows, size=task.dataset.rows))
        for a, b, directed in run(resampled, rng).pattern.edges():
            halves.update([(a, b), (a, b) if directed else (b, a)])
    return {arc: count / 2 for arc, count in halves.items()}

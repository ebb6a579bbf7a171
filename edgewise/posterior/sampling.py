"""One way to call `pm.sample` with a custom step, for every model of the package."""

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from multiprocessing.util import register_after_fork
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from tqdm import tqdm

from edgewise.errors import InputError
from edgewise.parallel import available_cores, exit_with_parent


class _Interrupted(Exception):
    """Carries an interrupt past `pm.sample`, which would swallow it and return the draws so far."""


def choose_seed(random_seed: int | None) -> int:
    """The seed given, once checked, or a fresh one that can be recorded."""
    if random_seed is None:
        return secrets.randbits(32)
    if not isinstance(random_seed, int | np.integer) or random_seed < 0:
        raise InputError(f"random_seed must be a whole number from 0 up, not {random_seed!r}.")
    return int(random_seed)


def sample(
    model: pm.Model,
    step: Any,
    *,
    draws: int,
    tune: int,
    chains: int,
    cores: int | None,
    random_seed: int | None,
    progressbar: bool,
    var_names: Sequence[str] | None = None,
    initvals: Any = None,
    on_draw: Callable[[int, int, dict[str, Any]], None] | None = None,
) -> xr.DataTree:
    """Run all chains to their end, or raise `KeyboardInterrupt`.

    `on_draw(chain, draw, point)` sees every kept draw whole, with the variables that `var_names` leaves out of the
    trace. Variables that `step` does not take go to PyMC's own samplers. `cores=None` uses all cores.
    """
    for name, value, least in [("draws", draws, 4), ("tune", tune, 0), ("chains", chains, 1)]:
        if value < least:
            raise InputError(f"{name} must be at least {least}, not {value}.")
    cores = min(chains, available_cores(cores))
    length = tune + draws
    done = [0] * chains

    def watch(trace: Any, draw: Any) -> None:
        if cores == 1 and draw.chain > 0 and done[draw.chain - 1] < length:
            raise _Interrupted
        if on_draw is not None and not draw.tuning:
            on_draw(draw.chain, draw.draw_idx - tune, draw.point)
        done[draw.chain] += 1
        bar.update()

    # A forked worker holds both ends of its pipe, so it would wait for a killed parent for ever.
    parent = os.getpid()
    register_after_fork(watch, lambda _: exit_with_parent(parent))

    # Recording a custom step's draws needs no compiled graph, and skipping the compiler saves most of the start-up.
    alone = len(step.vars) == len(model.value_vars)
    mode = pytensor.config.change_flags(mode="FAST_COMPILE") if alone else nullcontext()
    with mode, tqdm(total=chains * length, desc="Sampling", unit="draw", disable=not progressbar, leave=False) as bar:
        if cores > 1:  # compile the kernels once, before the workers start
            step.setup_chain(0, tune, draws)
            step.step(model.initial_point())
        try:
            trace = pm.sample(
                draws,
                tune=tune,
                chains=chains,
                cores=cores,
                step=step,
                model=model,
                var_names=var_names,
                initvals=initvals,
                random_seed=random_seed,
                callback=watch,
                quiet=True,
                compute_convergence_checks=False,
            )
        except _Interrupted:
            raise KeyboardInterrupt from None
        except ValueError as error:
            if "Not enough samples" in str(error):  # how PyMC ends when interrupted during tuning
                raise KeyboardInterrupt from None
            raise
    if min(done) < length:
        raise KeyboardInterrupt
    return trace

"""Sample a marker model until it converges, and total the effects as they come, since their draws would fill memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from edgewise.genomics.step import MarkerStep
from edgewise.posterior.convergence import judge
from edgewise.posterior.sampling import sample

DRAWS, TUNE = 1000, 200
MOST_BATCHES = 8
KEPT_DRAWS = 400
"""How many whole draws of the effects are kept, for the intervals of predictions."""

_CELLS_FOR_WORKERS = 200_000  # with fewer genotypes, passing draws between processes costs more than making them


@dataclass(frozen=True)
class Sampling:
    """How to sample. Without `draws`, batches of `DRAWS` are added until the chains converge, up to `MOST_BATCHES`."""

    draws: int | None
    tune: int | None
    chains: int
    random_seed: int
    cores: int | None = 1
    progressbar: bool = False


class EffectTotals:
    """Sums over all draws of the effects, some evenly spaced whole draws, and each chain's last point."""

    def __init__(self, chains: int, markers: int, draws: int) -> None:
        self.sums, self.squares, self.included = np.zeros((3, chains, markers))
        self.counts = np.zeros(chains, int)
        self.kept: dict[tuple[int, int], np.ndarray] = {}
        self.last: list[Any] = [None] * chains
        self._spacing = max(1, chains * draws // KEPT_DRAWS)

    def clear(self) -> None:
        """Forget the draws so far, but not where the chains are."""
        for total in (self.sums, self.squares, self.included, self.counts):
            total.fill(0)
        self.kept.clear()

    def add(self, chain: int, draw: int, point: dict[str, np.ndarray]) -> None:
        """Take in one draw."""
        self.last[chain] = point
        effects = point["included"] * point["slab"] if "slab" in point else point.get("effects")
        if effects is not None:
            self.sums[chain] += effects
            self.squares[chain] += effects**2
            self.included[chain] += effects != 0
        if self.counts[chain] % self._spacing == 0:
            self.kept[chain, int(self.counts[chain])] = np.asarray(() if effects is None else effects, np.float32)
        self.counts[chain] += 1

    def thinned(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of up to `KEPT_DRAWS` draws among those of all chains, end to end, and their effects."""
        keys = sorted(self.kept)
        keys = [keys[at] for at in np.linspace(0, len(keys) - 1, min(len(keys), KEPT_DRAWS)).astype(int)]
        return np.array(keys) @ [self.counts[0], 1], np.array([self.kept[key] for key in keys])


def run_chains(model: pm.Model, sampling: Sampling) -> tuple[xr.DataTree, EffectTotals]:
    """The trace of everything but the effects, with `heritability` added, and the totals of the effects."""
    design = model.marker_design
    draws = DRAWS if sampling.draws is None else sampling.draws
    tune = TUNE if sampling.tune is None else sampling.tune
    small = design.summed_out or design.markers.codes.size < _CELLS_FOR_WORKERS
    totals = EffectTotals(max(1, sampling.chains), len(design.markers.codes), draws)
    names = [
        variable.name for variable in model.free_RVs if "marker" not in model.named_vars_to_dims.get(variable.name, ())
    ]
    batches: list[xr.Dataset] = []
    for number, seed in enumerate(np.random.SeedSequence(sampling.random_seed).generate_state(MOST_BATCHES).tolist()):
        trace = sample(
            model,
            MarkerStep(model=model, disperse=not number),
            draws=draws,
            tune=tune // 4 if number else tune,
            chains=sampling.chains,
            cores=1 if small and sampling.cores is None else sampling.cores,
            random_seed=seed,
            progressbar=sampling.progressbar,
            var_names=names,
            initvals=[_untransformed(model, point) for point in totals.last] if number else None,
            on_draw=totals.add,
        )
        batches.append(trace["posterior"].to_dataset().assign(heritability=trace["sample_stats"]["heritability"]))
        posterior = xr.concat(batches, "draw").assign_coords(draw=np.arange(len(batches) * draws))
        if sampling.draws is not None or sampling.chains < 2 or (verdict := judge(posterior)).converged:
            break
        if not number and not verdict.close:  # the chains may still have been leaving their starting points
            batches.clear()
            totals.clear()
    return xr.DataTree.from_dict({"posterior": posterior}), totals


def _untransformed(model: pm.Model, point: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The step's own variables. A user's others, which may be transformed, start afresh."""
    return {variable.name: point[variable.name] for variable in model.free_RVs if variable.name in point}

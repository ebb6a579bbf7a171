"""Sample a marker model until it converges, and total the effects as they come, since their draws would fill memory."""

from dataclasses import replace

import numpy as np
import pymc as pm
import xarray as xr

from edgewise.genomics.step import MarkerStep
from edgewise.steps.sampling import Recorder, Sampling, sample

DRAWS, TUNE = 1000, 200
KEPT_DRAWS = 400
"""How many whole draws of the effects are kept, for the intervals of predictions."""

_CELLS_FOR_THREADS = 200_000  # with fewer genotypes, chains in threads only wait for one another


class EffectTotals:
    """Sums over all draws of the effects, and some evenly spaced whole draws."""

    def __init__(self, chains: int, markers: int, draws: int) -> None:
        self.sums, self.squares, self.included = np.zeros((3, chains, markers))
        self.counts = np.zeros(chains, int)
        self.kept: dict[tuple[int, int], np.ndarray] = {}
        self._spacing = max(1, chains * draws // KEPT_DRAWS)

    def clear(self) -> None:
        """Forget the draws so far."""
        for total in (self.sums, self.squares, self.included, self.counts):
            total.fill(0)
        self.kept.clear()

    def add(self, chain: int, drawn: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Take in one draw, and give its heritability to the trace."""
        point = {name: column[0] for name, column in drawn.items()}
        effects = point["included"] * point["slab"] if "slab" in point else point.get("effects")
        if effects is not None:
            self.sums[chain] += effects
            self.squares[chain] += effects**2
            self.included[chain] += effects != 0
        if self.counts[chain] % self._spacing == 0:
            self.kept[chain, int(self.counts[chain])] = np.asarray(() if effects is None else effects, np.float32)
        self.counts[chain] += 1
        return {"heritability": drawn["heritability"]}

    def thinned(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of up to `KEPT_DRAWS` draws among those of all chains, end to end, and their effects."""
        keys = sorted(self.kept)
        keys = [keys[at] for at in np.linspace(0, len(keys) - 1, min(len(keys), KEPT_DRAWS)).astype(int)]
        return np.array(keys) @ [self.counts[0], 1], np.array([self.kept[key] for key in keys])


def run_chains(model: pm.Model, sampling: Sampling) -> tuple[xr.DataTree, EffectTotals]:
    """The trace of everything but the effects, with `heritability` added, and the totals of the effects."""
    design = model.marker_design
    if sampling.cores is None and (design.summed_out or design.markers.codes.size < _CELLS_FOR_THREADS):
        sampling = replace(sampling, cores=1)
    totals = EffectTotals(sampling.chains, len(design.markers.codes), sampling.draws or DRAWS)
    by_marker = [name for name, dims in model.named_vars_to_dims.items() if "marker" in dims]
    recorder = Recorder(by_marker, totals.add, {}, totals.clear)
    return sample(model, [MarkerStep(model=model)], sampling, (DRAWS, TUNE), recorder).trace, totals

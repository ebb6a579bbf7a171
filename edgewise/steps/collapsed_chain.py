"""A chain of the structured model: the shared parameters with the graph summed out, and then the graph given them.

The first is a Hamiltonian move (Neal 2011), split so that the posterior's normal approximation is followed exactly and
only the rest is stepped through (Shahbaba et al. 2014). The second is the paper's `sampleG`, with kinds.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from edgewise.model.density import Density, Prior
from edgewise.model.estimation import Estimate
from edgewise.model.part import Values
from edgewise.steps.draws import sample_kinds

COUPLED_EXPERIMENTS = 64  # the largest: the rates of the others are taken to depend on these, but not on one another
TARGET_ACCEPTANCE, MOST_STEPS = 0.8, 64
DURATION = (1.2, 2.0)  # of a trajectory. After pi / 2, a normal variable is independent of its start.
DIVERGENCE = 1000.0  # of the energy


class Approximation(NamedTuple):
    """A normal distribution, as a linear map of standard normal variables.

    The `coupled` coordinates are mixed by a matrix. Each of the `others` has its own `scale`, and `follows` those.
    """

    centre: np.ndarray
    coupled: np.ndarray
    others: np.ndarray
    mixing: np.ndarray
    scale: np.ndarray
    follows: np.ndarray

    def position(self, normal: np.ndarray) -> np.ndarray:
        position, coupled = self.centre.copy(), self.mixing @ normal[self.coupled]
        position[self.coupled] += coupled
        position[self.others] += self.scale * normal[self.others] + self.follows @ coupled
        return position

    def standardise(self, position: np.ndarray) -> np.ndarray:
        normal = position - self.centre
        normal[self.others] = (normal[self.others] - self.follows @ normal[self.coupled]) / self.scale
        normal[self.coupled] = np.linalg.solve(self.mixing, normal[self.coupled])
        return normal

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        """A gradient with respect to the position, as one with respect to the standard variables."""
        pulled = np.empty(len(gradient))
        pulled[self.coupled] = (gradient[self.coupled] + gradient[self.others] @ self.follows) @ self.mixing
        pulled[self.others] = self.scale * gradient[self.others]
        return pulled

    def refit(self, normals: np.ndarray, gradients: np.ndarray) -> "Approximation":
        """Recentre and rescale on some draws. With their gradients, both estimates are exact for a normal density."""
        stretch = ((normals.var(axis=0) + 0.1) / (gradients.var(axis=0) + 0.1)) ** 0.25
        centre = self.position(normals.mean(axis=0) + stretch**2 * gradients.mean(axis=0))
        return self._replace(
            centre=centre, mixing=self.mixing * stretch[self.coupled], scale=self.scale * stretch[self.others]
        )


def approximate(density: Density, start: np.ndarray) -> Approximation:
    """Laplace's approximation around the mode, by differences of the gradient."""
    mode = density.mode(start)
    gradient, curvature, count = density(mode)[1], density.curvature(mode).clip(1), density.paired
    small = np.argsort(-curvature[:count], kind="stable")[COUPLED_EXPERIMENTS:]
    others = np.r_[small, count + small]
    coupled = np.setdiff1d(np.arange(len(mode)), others)
    precision = np.empty((len(mode), len(coupled)))
    for column, index in enumerate(coupled):
        moved, step = mode.copy(), 0.01 / math.sqrt(curvature[index])
        moved[index] += step
        precision[:, column] = (gradient - density(moved)[1]) / step
    follows = -precision[others] / curvature[others, None]
    marginal = (precision[coupled] + precision[coupled].T) / 2 + precision[others].T @ follows
    eigenvalues, vectors = np.linalg.eigh(np.nan_to_num(marginal))
    mixing = (vectors / np.sqrt(np.abs(eigenvalues).clip(0.5))) @ vectors.T
    return Approximation(mode, coupled, others, mixing, 1 / np.sqrt(curvature[others]), follows)


class Phase(NamedTuple):
    """A point in standard variables, with the log density, its gradient, and each group's chance of each kind."""

    normal: np.ndarray
    log_density: float
    gradient: np.ndarray
    posterior: np.ndarray


class CollapsedChain:
    """One chain. `values` holds the variables by name. The graph is sampled, and those that have `priors`."""

    statistics: ClassVar[dict[str, type]] = {
        "accepted": bool,
        "acceptance_rate": float,
        "diverging": bool,
        "n_steps": int,
        "step_size": float,
    }
    block = 1

    def __init__(
        self, estimate: Estimate, values: Values, priors: Mapping[str, Prior], approximation: Approximation
    ) -> None:
        self.estimate, self.values, self.priors, self.approximation = estimate, dict(values), priors, approximation
        self.step_size = 0.5
        self._size = estimate.groups.rows.size.astype(np.int64)
        self._history: list[tuple[np.ndarray, np.ndarray]] = []
        self._tuned, self._window = 0, 40
        self._refresh()

    def _refresh(self) -> None:
        """Take in what other steps have changed."""
        self._density, self._seen = self.estimate.density(self.priors, self.values), self.values
        self._phase = self._at(self.approximation.standardise(self._density.coordinates(self.values)))

    def _at(self, normal: np.ndarray) -> Phase:
        log_density, gradient, result = self._density(self.approximation.position(normal))
        return Phase(normal, log_density, self.approximation.pull_back(gradient), result.posterior)

    def start(self, rng: np.random.Generator, hold: bool = False) -> None:
        """Start from a draw of the approximation, unless the chain is to `hold` its place. Then draw the graph."""
        if not hold:
            spread = rng.standard_normal(len(self._phase.normal))
            candidates = (self._at(spread * share) for share in (1, 0.5, 0))
            self._phase = next((phase for phase in candidates if np.isfinite(phase.log_density)), self._phase)
        self._keep(rng)

    def advance(self, count: int, rng: np.random.Generator, tuning: bool) -> dict[str, np.ndarray]:
        """Take `count` draws, and return them and their statistics with draws along the first axis."""
        if self.values is not self._seen:
            self._refresh()
        drawn = []
        for _ in range(count):
            statistics = self._move(rng)
            if tuning:
                self._tune(statistics["acceptance_rate"])
            self._keep(rng)
            drawn.append(self.values | statistics)
        return {name: np.array([draw[name] for draw in drawn]) for name in ("edges", *self.priors, *self.statistics)}

    def _move(self, rng: np.random.Generator) -> dict[str, Any]:
        duration = rng.uniform(*DURATION)
        steps = min(max(int(duration / self.step_size + rng.random()), 1), MOST_STEPS)
        step = min(duration / steps, 2 * self.step_size) * (0.3 if self._tuned < 3 or rng.random() < 0.02 else 1)
        phase, momentum = self._phase, rng.standard_normal(len(self._phase.normal))
        energy = momentum @ momentum / 2 - phase.log_density
        for _ in range(steps):
            momentum = momentum + step / 2 * (phase.gradient + phase.normal)
            turned = math.cos(step) * momentum - math.sin(step) * phase.normal
            phase = self._at(math.cos(step) * phase.normal + math.sin(step) * momentum)
            momentum = turned + step / 2 * (phase.gradient + phase.normal)
            if not np.isfinite(phase.log_density + momentum.sum()) or np.abs(momentum).max(initial=0) > 1e100:
                error = math.inf
                break
        else:
            error = float(momentum @ momentum / 2 - phase.log_density - energy)
        chance = math.exp(-max(error, 0))
        if accepted := rng.random() < chance:
            self._phase = phase
        return {
            "accepted": accepted,
            "acceptance_rate": chance,
            "diverging": error > DIVERGENCE,
            "n_steps": steps,
            "step_size": step,
        }

    def _tune(self, chance: float) -> None:
        """Adapt the step size, and refit the approximation after windows of doubling length."""
        self._tuned += 1
        self.step_size = min(self.step_size * math.exp((chance - TARGET_ACCEPTANCE) / math.sqrt(self._tuned)), 2)
        self._history.append((self._phase.normal, self._phase.gradient))
        if len(self._history) == self._window:
            position = self.approximation.position(self._phase.normal)
            self.approximation = self.approximation.refit(*np.array(self._history[8:]).swapaxes(0, 1))
            self._phase = self._at(self.approximation.standardise(position))
            self._history, self._window = [], 2 * self._window

    def _keep(self, rng: np.random.Generator) -> None:
        """Draw each group's numbers of pairs of each kind, and of no edge."""
        values = self._density.values(self.approximation.position(self._phase.normal))
        self.values.update(
            {name: values[name] for name in self.priors}, edges=sample_kinds(self._size, self._phase.posterior, rng)
        )

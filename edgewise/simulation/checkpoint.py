"""The finished batches of a study, kept on disk so that a killed run can resume."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

type Batch = tuple[int, int, int]
"""The position of a setting in the grid, the first replicate, and the one after the last."""


class Checkpoint:
    """A file with a line of JSON for each batch. Its name is a digest of the `plan`, so no other study reads it.

    Without a `seed`, it takes that of the run that it resumes, or else a new one. Without a `folder`, nothing is kept.
    """

    def __init__(self, folder: Path | None, plan: Any, seed: int | None) -> None:
        digest = hashlib.sha256(json.dumps([version("edgewise"), plan, seed]).encode()).hexdigest()[:16]
        self.path = folder / f".edgewise-study-{digest}.jsonl" if folder else None
        entries = []
        for line in self.path.read_bytes().splitlines() if self.path and self.path.exists() else []:
            with suppress(ValueError):  # a line that was cut short
                entries.append(json.loads(line))
        if seed is None:
            seed = entries[0]["seed"] if entries else int(np.random.default_rng().integers(2**32))
        self.seed: int = seed
        self.done: dict[Batch, np.ndarray] = {
            tuple(entry["batch"]): np.array(entry["values"]) for entry in entries if entry["seed"] == seed
        }

    def add(self, batch: Batch, values: np.ndarray) -> None:
        self.done[batch] = values
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a") as file:
                file.write("\n" + json.dumps({"seed": self.seed, "batch": batch, "values": values.tolist()}))

    def remove(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)

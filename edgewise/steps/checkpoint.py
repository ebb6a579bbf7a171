"""The draws of a run so far, on disk, so that a killed run can go on from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgewise.output import write_file


@dataclass(frozen=True)
class Checkpoint:
    """A file of draws, which count only for the run that has this `fingerprint`."""

    path: Path
    fingerprint: str

    def load(self) -> dict[str, np.ndarray]:
        """The columns by chain and draw. There are none if the file is missing or from another run."""
        if not self.path.is_file():
            return {}
        with np.load(self.path) as saved:
            if saved["fingerprint"] != self.fingerprint:
                return {}
            return {str(name): saved[f"arr_{index}"] for index, name in enumerate(saved["names"])}

    def save(self, columns: dict[str, np.ndarray]) -> None:
        with write_file(self.path) as temporary, temporary.open("wb") as file:
            np.savez(file, *columns.values(), names=list(columns), fingerprint=self.fingerprint)

"""Files and graphs to `Evidence`."""

from edgewise.evidence.evidence import Evidence
from edgewise.evidence.reading import read
from edgewise.evidence.tested import Tested

__all__ = ["Evidence", "Tested", "read"]

"""Files and graphs to `Evidence`."""

from edgewise.evidence.reading import Evidence, read
from edgewise.evidence.tested import Tested

__all__ = ["Evidence", "Tested", "read"]

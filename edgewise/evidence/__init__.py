"""Files and graphs to `Evidence`."""

from edgewise.evidence.evidence import Evidence, Tested

__all__ = ["Evidence", "Tested"]

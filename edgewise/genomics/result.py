"""`MarkerFit`: the results, which can be plotted, saved and loaded."""

from typing import TYPE_CHECKING

from edgewise.genomics import storage
from edgewise.genomics.results import MarkerResults
from edgewise.output import Place

if TYPE_CHECKING:
    from edgewise.report.figures import Figure


class MarkerFit(MarkerResults):
    __doc__ = MarkerResults.__doc__

    def plot_manhattan(self) -> "Figure":
        """The evidence for each marker, along the genome."""
        from edgewise.genomics.report import plot_manhattan

        return plot_manhattan(self.effects)

    def save(self, folder: Place, *, report: bool = True) -> None:
        """Write the tables, the model, the trace and the report, whole or not at all."""
        storage.save(self, folder, report=report)


def load(folder: Place) -> MarkerFit:
    """Open a saved marker model. This checks its files against their checksums, and runs no code from them."""
    return MarkerFit(*storage.read(folder))

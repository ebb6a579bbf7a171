"""Plots of a fit, and the HTML report."""

from edgewise.lazy import loader

_HOMES = {
    "plot_counting": ".plots",
    "plot_experiments": ".plots",
    "plot_modules": ".structure",
    "plot_network": ".structure",
    "plot_overlap": ".plots",
    "plot_probabilities": ".plots",
    "plot_rank": ".chains",
    "plot_sticky": ".structure",
    "plot_trace": ".chains",
    "write_report": ".document",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)

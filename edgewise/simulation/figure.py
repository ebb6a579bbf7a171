"""The paper's Figure 1, for any study."""

import numpy as np
import pandas as pd

from edgewise.report.figures import Figure, new_figure, plain
from edgewise.simulation.methods import METHODS

MOST_ROWS = 12
_PANELS = {
    "loss_edges": "Root loss on edges",
    "loss_non_edges": "Root loss on non-edges",
    "loss_rates": "Root loss on error rates",
    "average_precision": "Average precision",
}


def plot_losses(losses: pd.DataFrame, varied: list[str]) -> Figure:
    """A row of panels against the first setting that is `varied`, for each combination of the others."""
    across, *others = varied
    rows = list(losses.groupby(others, sort=False)) if others else [((), losses)]
    shown = rows[:MOST_ROWS]
    figure, axes = new_figure(len(shown), len(_PANELS), (13, 0.7 + 3 * len(shown)), squeeze=False, sharey="col")
    values = pd.Index(losses[across].unique())
    places = values.to_numpy() if values.dtype.kind in "if" else np.arange(len(values))
    for panels, (combination, table) in zip(axes, shown, strict=True):
        for panel, (measure, title) in zip(panels, _PANELS.items(), strict=True):
            column = measure if measure in table else f"root_{measure}"
            for method, own in table.sort_values(across).groupby("method", sort=False):
                number = list(METHODS).index(str(method))
                if own[column].notna().any():
                    x, whisker = places[values.get_indexer(own[across])], _spread(own, measure)
                    style = {"color": f"C{number}", "marker": "osD^vP*Xh"[number], "markersize": 4, "capsize": 3}
                    panel.errorbar(x, own[column], whisker, label=method, linewidth=1.2, **style)
            panel.set_xticks(places, [plain(value, 16) for value in values])
            panel.set(xlabel=across.replace("_", " "), ylabel=title)
        label = ", ".join(f"{name} {plain(value)}" for name, value in zip(others, combination, strict=True))
        panels[0].set_title(label, loc="left", fontsize=10)
    for panel in axes[0, :3]:
        panel.set_ylim(bottom=0)
    note = f" The first {len(shown)} of {len(rows)} combinations are shown." if len(rows) > len(shown) else ""
    handles, labels = axes[0, -1].get_legend_handles_labels()
    title = f"Means of {losses['replicates'].iloc[0]:,} replicates. Whiskers are one standard deviation.{note}"
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False, title=title)
    return figure


def _spread(table: pd.DataFrame, measure: str) -> pd.Series:
    error = table[f"{measure}_error" if measure in table else f"root_{measure}_error"]
    return (error * np.sqrt(table["replicates"])).fillna(0)

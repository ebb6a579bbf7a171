"""The Manhattan plot and the report of a marker model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from edgewise.genomics.results import MarkerResults
from edgewise.report.chains import diagnostics
from edgewise.report.figures import BLUE, GREY, Figure, new_figure, plain
from edgewise.report.page import render

_MOST_ROWS = 500
_MOST_LABELS = 40


def evidence(effects: pd.DataFrame) -> pd.Series:
    """Each varying marker's inclusion probability or, under a prior that includes all, its effect over its sd."""
    effects = effects[~effects["monomorphic"]]
    if "inclusion_probability" in effects:
        return effects["inclusion_probability"].rename("Inclusion probability")
    return (effects["effect"].abs() / effects["sd"]).rename("|Effect| / posterior SD")


def plot_manhattan(effects: pd.DataFrame) -> Figure:
    """`evidence` by chromosome and position, or in the file's order where those are not known."""
    heights = evidence(effects)
    places = effects.loc[heights.index]
    groups = dict(list(places.groupby("chromosome")["position"]))
    known = places["position"].fillna(0).to_numpy().any()
    span = sum(np.nan_to_num(group.max() - group.min()) for group in groups.values()) if known else 0
    unit = span / len(places) or 1
    figure, axes = new_figure()
    start, ticks = 0.0, {}
    for number, name in enumerate(sorted(groups, key=_natural)):
        position = groups[name]
        along = position - position.min() if span and position.notna().all() else unit * np.arange(len(position))
        axes.scatter(start + along, heights[position.index], s=9, linewidths=0, color=(BLUE, GREY)[number % 2])
        ticks[start + along.max() / 2] = plain(name.removeprefix("chr") or "?", 8)
        start += along.max() + unit * max(1, len(places) / 150)
    if set(groups) == {""}:
        axes.set_xlabel("Marker, in the file's order")
    else:
        every = 1 + len(ticks) // _MOST_LABELS
        axes.set_xticks(list(ticks)[::every], list(ticks.values())[::every])
        axes.set_xlabel("Chromosome")
    axes.set_ylabel(heights.name)
    axes.set_ylim(0, 1.03 if "inclusion_probability" in effects else None)
    axes.margins(x=0.01)
    return figure


def _natural(name: str) -> tuple[bool, str]:
    return name == "", re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def plot_predictions(predictions: pd.DataFrame) -> Figure:
    """Each phenotype against its prediction."""
    figure, axes = new_figure(size=(5, 4.2))
    axes.scatter(predictions["prediction"], predictions["observed"], s=9, linewidths=0, color=BLUE, alpha=0.6)
    middle = predictions["prediction"].mean()
    axes.axline((middle, middle), slope=1, color=GREY, linewidth=1)
    axes.set(xlabel="Prediction", ylabel="Phenotype")
    return figure


def write_report(fit: MarkerResults, folder: Path) -> None:
    """Write `report.html` and `manhattan.png`."""
    manhattan, predictions = plot_manhattan(fit.effects), fit.predictions
    strongest = fit.effects.loc[evidence(fit.effects).nlargest(_MOST_ROWS).index].drop(columns="monomorphic")
    page = render(
        "genomics/report.html",
        fit=fit,
        manhattan=manhattan,
        scatter=plot_predictions(predictions if fit.folds is None else predictions[predictions["fold"] != ""]),
        parameters=_shown(fit.parameters),
        folds=None if fit.folds is None else _shown(fit.folds),
        markers=_shown(strongest),
        individuals=_shown(predictions.nlargest(_MOST_ROWS, "genetic_value")),
        account=pd.DataFrame(
            [(_heading(name), count) for name, count in fit.account.items() if isinstance(count, int)],
            columns=["What", "Count"],
        ),
        chains=diagnostics(fit),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    (folder / "manhattan.png").write_bytes(manhattan.png())


def _heading(name: str) -> str:
    return "SD" if name == "sd" else name.replace("_", " ").capitalize()


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """With its index, without empty columns, and with headings in words."""
    filled = (table.notna() & (table != "")).any()
    return table.loc[:, filled].reset_index().rename(columns=_heading)

"""The report of a fit: one HTML file that works offline."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import pandas as pd

from edgewise import output
from edgewise.posterior.export import labels
from edgewise.posterior.overlap import OverlapCheck, check_overlap
from edgewise.report import chains, plots, structure
from edgewise.report.notebook import headline, model_name
from edgewise.report.page import number, render

if TYPE_CHECKING:
    from edgewise.posterior.results import Results

MOST_EDGES = 5000
MOST_ROWS = 500
_KINDS = {"In one complex": "complex_probability", "Direct": "direct_probability"}
_MOST_NAMES, _MOST_MEMBERS = 300, 5000  # characters in a cell that lists experiments, or a module's nodes


def write_report(fit: "Results", path: output.Place, check: OverlapCheck | None = None) -> None:
    """Write the report of a fit to `path`. A `check` of its overlaps is made unless one is given."""
    check = check or (check_overlap(fit) if "network" in fit.trace else None)
    page = render(
        "report/templates/fit.html",
        fit=fit,
        name=model_name(fit),
        check=check,
        headline=headline(fit),
        plots=plots,
        structure=structure,
        chains=chains.diagnostics(fit),
        inputs=_inputs(fit),
        experiments=_experiments(fit),
        overlaps=check and _overlaps(check),
        modules=_modules(fit),
        sticky=_sticky(fit),
        edges=_edges(fit),
        options=_options(fit),
    )
    with output.write_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")


def _inputs(fit: "Results") -> pd.DataFrame:
    sources = fit.evidence.account.get("inputs", [])[:MOST_ROWS]
    return pd.DataFrame(
        [(PurePath(s["name"]).name, s["rows"], s["kept"], s["merged"], sum(s["set_aside"].values())) for s in sources],
        columns=["Input", "Rows", "Kept", "Merged as repeats", "Set aside"],
    )


def _experiments(fit: "Results") -> pd.DataFrame:
    table = fit.experiments.nlargest(MOST_EDGES, "reports")
    mean, high, low = 1 - plots.interval(table, "false_negative_rate")

    def shares(*values: Any) -> list[str]:
        return [
            f"{_percent(mean)}% ({_percent(low)} to {_percent(high)})" for mean, low, high in zip(*values, strict=True)
        ]

    shown = pd.DataFrame(
        {
            "Experiment": table["experiment"],
            "Assay": table["experiment"].map(fit.evidence.experiments["family"]),
            "Tested": table["coverage"].replace(
                {
                    "auto": "learned",
                    "all": "all pairs",
                    "nodes": "its own nodes",
                    "baits": "its baits",
                    "given": "as given",
                }
            ),
            "Reports": table["reports"],
            "Sensitivity": shares(mean, low, high),
            "False discovery rate": shares(*plots.interval(table, "false_discovery_rate")),
            "Note": table["prior_dominated"].map({True: "prior dominates", False: ""}),
        }
    )
    return shown.loc[:, (shown != "").any()]


def _percent(share: float) -> str:
    return f"{100 * share:.{0 if share >= 0.0995 else 1 if share >= 0.00995 else 2}f}"


def _overlaps(check: OverlapCheck) -> pd.DataFrame:
    table = check.pairs[check.pairs["flagged"]].drop(columns="flagged")
    table = table.assign(alone=table["alone"].map({False: "all shared", True: "shared alone"}))
    return table.set_axis(
        ["Experiment", "Other experiment", "Pairs", "Observed", "Predicted", "Standard deviations"], axis=1
    )


def _modules(fit: "Results") -> pd.DataFrame:
    if fit.modules.empty:
        return fit.modules
    table = structure.module_table(fit)[:MOST_ROWS]
    table = table.assign(members=table["members"].map(lambda names: _shorten(names, _MOST_MEMBERS)))
    return table.set_axis(["Module", "Nodes", "Density", "Members"], axis=1)


def _sticky(fit: "Results") -> pd.DataFrame:
    table = fit.sticky[["node", "role", "experiment", "reports", "false_positives", "weight"]][:MOST_ROWS]
    table = table.assign(node=labels(fit, table["node"]))
    return table.set_axis(["Node", "Role", "Experiment", "Reports", "Expected false", "Weight"], axis=1)


def _edges(fit: "Results") -> pd.DataFrame:
    table, symbols = fit.edges[:MOST_EDGES], fit.evidence.symbols

    def names(nodes: pd.Series) -> list[str]:
        return [f"{symbols[node]} ({node})" if symbols.get(node, node) != node else str(node) for node in nodes]

    return pd.DataFrame(
        {
            "Node": names(table["a"]),
            "Partner": names(table["b"]),
            "Probability": table["probability"].map("{:.3f}".format),
            **{name: table[column].map("{:.3f}".format) for name, column in _KINDS.items() if column in table},
            "False discovery rate": table["false_discovery_rate"].map("{:.3f}".format),
            "Support": table["support"],
            "Reported by": table["experiments"].str.replace("|", ", ").map(_shorten),
        }
    )


def _shorten(names: str, most: int = _MOST_NAMES) -> str:
    return names if len(names) <= most else names[:most].rsplit(", ", 1)[0] + ", …"


def _options(fit: "Results") -> str:
    def spell(value: Any) -> str:
        return _shorten(str(number(value) if isinstance(value, bool) else value))

    shown = {
        name: value
        for name, value in fit.options.items()
        if name not in ("plain", "coverage_rules", "genetic", "unjudged")
    }
    return "; ".join(f"{name} {spell(value)}" for name, value in shown.items() if value is not None)

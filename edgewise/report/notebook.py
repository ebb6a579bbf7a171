"""A fit in a few lines: in Jupyter, on the command line and at the top of the report."""

from typing import TYPE_CHECKING, Any

from edgewise.report.page import render

if TYPE_CHECKING:
    from edgewise.posterior.results import Results


def headline(fit: "Results") -> dict[str, Any]:
    """The figures that sum a fit up, by their labels."""
    return {
        "Nodes": len(fit.evidence.nodes),
        "Experiments": len(fit.evidence.experiments),
        "Reported pairs": len(fit.edges),
        "Expected true among them": round(fit.edges["probability"].sum()),
        "Edges at 5% false discovery rate": len(fit.at_false_discovery_rate(0.05)),
        "Expected unreported edges": round(float(fit.unreported_edges)),
    }


def model_name(fit: "Results") -> str:
    """The model and the kind of edge, as a sentence names it."""
    name = "the paper's model" if fit.options["model"] == "paper" else f"the {fit.options['model']} model"
    return name + {"any": "", "complex": ", for pairs in one complex", "direct": ", for direct contacts"}[fit.kind]


def fit_html(fit: "Results") -> str:
    """What Jupyter shows for a `Fit`."""
    return render("report/templates/notebook.html", fit=fit, name=model_name(fit), headline=headline(fit))

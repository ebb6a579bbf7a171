"""Save a fit as a folder, and load it again. docs/results.md describes the format."""

from pathlib import Path

import numpy as np

from edgewise import output
from edgewise.evidence import Evidence
from edgewise.posterior import export
from edgewise.posterior.overlap import check_overlap
from edgewise.posterior.result import Fit

KIND = "fit"
REPORT = "report.html"
_TRACE, _EVIDENCE = "posterior.nc", "evidence.npz"


def save(fit: Fit, folder: output.Place, *, report: bool = True) -> None:
    """Write the tables, the network, the trace, the evidence and the report, replacing any earlier fit in `folder`."""
    check = check_overlap(fit) if report else None
    record = {
        **fit.verdict.record(),
        "identifiability": fit.identifiability,
        "overlap_check": check and {"passed": check.passed, "message": check.message},
        "seed": fit.options.get("random_seed"),
        "options": dict(fit.options),
        "account": dict(fit.evidence.account),
    }
    with output.write_folder(folder, KIND, record) as staging:
        output.write_netcdf(fit.trace, staging / _TRACE)
        fit.evidence.save(staging / _EVIDENCE)
        export.write_files(fit, staging)
        if report:
            from edgewise.report import write_report

            write_report(fit, staging / REPORT, check)


def load(folder: output.Place) -> Fit:
    """Open a saved fit. This checks its files against their checksums, and runs no code from them."""
    folder = Path(folder).expanduser()
    record = output.read_record(folder, KIND, needs=[_TRACE, _EVIDENCE])
    with output.interpreting(folder):
        evidence = Evidence.load(folder / _EVIDENCE)
        options, trace = record["options"], output.read_netcdf(folder / _TRACE)
        if record["format_version"] == 1:  # its models had neither hubs nor idle baits
            options["hubs"] = False
            trace["means"] = (
                trace["means"].to_dataset().assign(idle_share=("experiment", np.zeros(len(evidence.experiments))))
            )
        return Fit(evidence=evidence, options=options, trace=trace)

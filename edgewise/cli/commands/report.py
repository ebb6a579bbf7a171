from pathlib import Path

import click

from edgewise.cli import options
from edgewise.cli.saving import open_fit


@click.command()
@click.argument("folder", type=options.saved_folder)
@options.kind
def command(folder: Path, kind: str) -> None:
    """Write report.html again, from a saved fit."""
    from edgewise.output import add_to_folder
    from edgewise.report import write_report
    from edgewise.workflow.storage import KIND, REPORT

    fit = open_fit(folder, kind)
    with add_to_folder(folder, KIND) as staging:
        write_report(fit, staging / REPORT)
    click.echo(f"Wrote {folder / REPORT}.")

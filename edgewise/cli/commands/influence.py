import sys
from pathlib import Path

import click

from edgewise.cli import options
from edgewise.cli.saving import open_fit


@click.command()
@click.argument("folder", type=options.saved_folder)
@click.argument("experiments", nargs=-1)
@options.seed
@options.cores
@options.quiet
def command(folder: Path, experiments: tuple[str, ...], seed: int | None, cores: int | None, quiet: bool) -> None:
    """See what changes when an experiment is left out.

    Fits again without each of the EXPERIMENTS, by default the ten largest, and prints a table.
    """
    from edgewise.tables import write_table
    from edgewise.workflow.variants import influence

    table = influence(open_fit(folder), experiments or None, random_seed=seed or 0, cores=cores, progressbar=not quiet)
    write_table(table, sys.stdout, float_format="%.1f")

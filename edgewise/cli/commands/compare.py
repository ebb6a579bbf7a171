import sys
from pathlib import Path

import click

from edgewise.cli import options
from edgewise.cli.saving import open_fit


@click.command()
@click.argument("folders", nargs=-1, required=True, type=options.saved_folder)
@options.seed
@options.cores
@options.quiet
def command(folders: tuple[Path, ...], seed: int | None, cores: int | None, quiet: bool) -> None:
    """Rank fits of the same evidence, with no reference.

    Prints a table, best first, of how well each model predicts reports that it has not seen.
    """
    from edgewise.tables import write_table
    from edgewise.workflow.variants import compare

    fits = {str(folder): open_fit(folder) for folder in folders}
    write_table(
        compare(fits, random_seed=seed or 0, cores=cores, progressbar=not quiet), sys.stdout, float_format="%.1f"
    )

import sys
from pathlib import Path

import click

from edgewise.cli import options
from edgewise.cli.saving import open_fit


@click.command()
@click.argument("folder", type=options.saved_folder)
@click.option("--pairs", is_flag=True, help="Suggest single pairs instead of baits.")
@click.option("-n", "--count", type=click.IntRange(min=1), default=10, help="How many to suggest.")
@click.option("--like", metavar="EXPERIMENT", help="Plan for this experiment's error rates.  [default: typical ones]")
@options.kind
def command(folder: Path, pairs: bool, count: int, like: str | None, kind: str) -> None:
    """Choose the baits or pairs to test next.

    Prints a table, by expected information in bits.
    """
    from edgewise.posterior.export import with_symbols
    from edgewise.posterior.suggestions import suggest_baits, suggest_pairs
    from edgewise.tables import write_table

    fit = open_fit(folder, kind)
    table = (suggest_pairs if pairs else suggest_baits)(fit, count, like=like)
    write_table(with_symbols(fit, table), sys.stdout, float_format="%.4g")

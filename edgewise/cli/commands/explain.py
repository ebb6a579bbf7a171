from pathlib import Path

import click

from edgewise.cli import options
from edgewise.cli.saving import open_fit


@click.command()
@click.argument("folder", type=options.saved_folder)
@click.argument("a")
@click.argument("b")
@options.kind
def command(folder: Path, a: str, b: str, kind: str) -> None:
    """Say why a pair has its probability.

    Lists who reported the pair A and B, who tested and missed it, and what each adds to its log odds.
    """
    from edgewise.posterior.questions import explain

    click.echo(explain(open_fit(folder, kind), a, b))

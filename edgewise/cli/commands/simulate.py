"""`edgewise simulate`."""

from pathlib import Path
from typing import Any

import click

from edgewise.cli import options
from edgewise.cli.design import DesignCommand, read_design


@click.command("simulate", cls=DesignCommand)
@options.output
@options.seed
def command(output: Path, seed: int | None, **settings: Any) -> None:
    """Simulate a true network and noisy experiments on it.

    Writes evidence.tsv for `edgewise fit` and truth.tsv for `edgewise evaluate`. The screens take values that are
    divided by commas in turn: --experiments 3 --false-negative-rate 0.1,0.2,0.5.
    """
    from edgewise.output import check_folder
    from edgewise.simulation import simulate

    design, varied, inputs = read_design(settings)
    if varied:
        raise click.UsageError(
            f"--{next(iter(varied)).replace('_', '-')} is given twice. `edgewise study` tries several."
        )
    check_folder(output, "simulation", inputs)
    simulation = simulate(design, random_seed=seed)
    simulation.save(output)
    click.echo(f"Wrote {simulation.describe()}, to {output}.")

"""`edgewise study`."""

from pathlib import Path
from typing import Any

import click

from edgewise.cli import options
from edgewise.cli.design import DesignCommand, Values, read_design


@click.command("study", cls=DesignCommand)
@options.output
@click.option("--replicates", type=click.IntRange(min=1), default=5000, help="Simulations of each setting.")
@click.option(
    "--methods",
    type=Values(str),
    help="Any of naive, lee, lycett, paper, lee_retuned, paper_learned, shared_neighbours and structured.  "
    "[default: the first four]",
)
@options.seed
@options.draws
@options.tune
@options.cores
@options.scheduler
@options.quiet
def command(
    output: Path,
    replicates: int,
    methods: tuple[str, ...] | None,
    seed: int | None,
    draws: int | None,
    tune: int | None,
    cores: int | None,
    scheduler: str | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Compare methods on many simulations: by default, the paper's Figure 1.

    Give a setting more than once to try each value, in every combination with the others. Without --experiments or
    --realistic, the study tries 3, 5, 7, 9 and 11 experiments. Run the same command again to resume after a stop.
    """
    from edgewise.output import check_folder
    from edgewise.simulation.studies import PAPER_GRID, study

    design, vary, inputs = read_design(settings)
    check_folder(output, "study", inputs)
    result = study(
        design,
        vary if settings["experiments"] or settings["realistic"] else {**PAPER_GRID, **vary},
        replicates=replicates,
        methods=methods,
        draws=draws,
        tune=tune,
        output=output,
        random_seed=seed,
        cores=cores,
        scheduler=scheduler,
        progressbar=not quiet,
    )
    click.echo(result)

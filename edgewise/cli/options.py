"""Options that mean the same in every command."""

from pathlib import Path

import click

input_file = click.Path(exists=True, dir_okay=False, path_type=Path)
saved_folder = click.Path(exists=True, file_okay=False, path_type=Path)
output_folder = click.Path(file_okay=False, path_type=Path)

output = click.option("-o", "--output", type=output_folder, required=True, help="Folder for the results.")
seed = click.option("--seed", type=click.IntRange(min=0), help="Random seed: the same seed gives the same result.")
cores = click.option("--cores", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler instead of local cores.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress bar.")
draws = click.option("--draws", type=click.IntRange(min=4), help="Draws kept from each chain.")
tune = click.option("--tune", type=click.IntRange(min=0), help="Draws discarded at the start of each chain.")
chains = click.option("--chains", type=click.IntRange(min=2), default=4, help="Number of chains.")
kind = click.option(
    "--kind",
    type=click.Choice(["any", "complex", "direct"], case_sensitive=False),
    default="any",
    help="Which probability to use: of any interaction, of one complex, or of direct contact.",
)

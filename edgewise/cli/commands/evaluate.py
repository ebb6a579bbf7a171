"""`edgewise evaluate`."""

from pathlib import Path

import click

from edgewise.cli import options
from edgewise.errors import InputError


@click.command("evaluate")
@click.argument("folder", type=options.saved_folder)
@click.option("--complexes", type=options.input_file, help="Reference complexes: columns complex and node.")
@click.option("--pairs", type=options.input_file, help="Reference pairs: columns a and b.")
@click.option("--truth", type=options.input_file, help="All true edges, as `simulate` writes them. Adds the losses.")
@click.option("--functions", type=options.input_file, help="Functions to predict: columns node and term.")
@click.option("--gold", type=options.input_file, multiple=True, help="A gold standard of pairs, for Lee and Lycett.")
@click.option("--calibration", is_flag=True, help="Also show the fit's share of true pairs at each probability.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Also write the table here.")
@options.seed
@options.kind
def command(
    folder: Path,
    complexes: Path | None,
    pairs: Path | None,
    truth: Path | None,
    functions: Path | None,
    gold: tuple[Path, ...],
    calibration: bool,
    output: Path | None,
    seed: int | None,
    kind: str,
) -> None:
    """Judge a saved fit, beside the baselines, against a reference.

    A reference judges the reported pairs whose two nodes both occur in it.
    """
    from edgewise import evaluation
    from edgewise.cli.saving import open_fit
    from edgewise.output import check_file, write_file
    from edgewise.tables import write_table

    given = [path for path in (complexes, pairs, truth) if path]
    if len(given) > 1 or not (given or (functions and not calibration)):
        raise click.UsageError("Give one of --complexes, --pairs and --truth, or only --functions.")
    if output:
        check_file(output)
        if output.resolve() in {path.resolve() for path in (*given, functions, *gold) if path}:
            raise InputError(f"{output} is also an input, and would be lost. Choose another name.")
    reference = (evaluation.read_complexes if complexes else evaluation.read_pairs)(given[0]) if given else None
    annotations = evaluation.read_annotations(functions) if functions else None
    estimates = evaluation.with_baselines(
        open_fit(folder, kind), list(map(evaluation.read_pairs, gold)), random_seed=seed
    )
    tables = [evaluation.compare(estimates, reference, annotations=annotations, complete=bool(truth))]
    if calibration and reference:
        judge = reference.covering(estimates["fit"].evidence) if truth else reference
        tables.append(evaluation.calibration(*evaluation.judged_pairs(estimates["fit"], judge)))
    if output:
        with write_file(output) as temporary:
            write_table(tables[0], temporary)
    click.echo("\n\n".join(table.to_string(index=False, na_rep="-", float_format="{:.4f}".format) for table in tables))

from pathlib import Path
from typing import Any

import click

from edgewise.cli import measurements, options

KIND = "learned network"


@click.command()
@measurements.measurement_options
@options.output
@click.option(
    "--method",
    type=click.Choice(["order", "hc", "tabu", "mmhc", "pc", "relevance", "ggm"], case_sensitive=False),
    help="The learner.  [default: order, or pc if over a fifth of the rows have a missing value]",
)
@click.option(
    "--trait", "traits", metavar="NAME", multiple=True, help="A phenotype to include.  [default: all numbers]"
)
@click.option("--ranks", is_flag=True, help="Use the normal scores of continuous columns, for skewed data.")
@click.option("--score", type=click.Choice(["bic", "bdeu", "bge"], case_sensitive=False), help="The network score.")
@click.option("--imaginary-rows", type=float, help="BDeu's imaginary sample size.  [default: 1]")
@click.option("--max-parents", type=int, help="The most parents of a variable.")
@click.option("--effort", type=float, help="Multiplies the length of the order search.")
@measurements.test
@click.option("--alpha", type=float, help="The tests' level, or the false discovery rate.  [default: 0.05]")
@click.option("--max-given", type=int, help="The largest conditioning set.")
@click.option("--max-subsets", type=int, help="The most conditioning sets of each size for an edge.  [default: 30]")
@click.option("--required", type=options.input_file, help="A table of arcs (from, to) that must be there.")
@click.option("--forbidden", type=options.input_file, help="A table of arcs (from, to) that must not.")
@click.option(
    "--tier", "tiers", metavar="NAME,...", multiple=True, help="A tier of variables; give the earliest first."
)
@click.option(
    "--prior", type=click.Path(exists=True, path_type=Path), help="A saved fit, or a table of a, b, probability."
)
@click.option("--edge-probability", type=float, help="The prior probability of any other edge.")
@click.option("--interventions", metavar="NAME", help="The column that says which variable each row intervenes on.")
@click.option("--confidence", type=click.Choice(["bootstrap", "bayes"], case_sensitive=False), help="Add confidence.")
@click.option("--replicates", type=int, default=200, help="Resamples, or sweeps of each chain, for --confidence.")
@click.option("--bif", is_flag=True, help="Fit a discrete network's parameters, and write network.bif.")
@click.option("--no-picture", is_flag=True, help="Write no network.png.")
@options.seed
@options.cores
@options.scheduler
@options.quiet
def command(
    output: Path,
    traits: tuple[str, ...],
    confidence: str | None,
    replicates: int,
    bif: bool,
    no_picture: bool,
    seed: int | None,
    cores: int | None,
    scheduler: str | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Learn a network from expression, signalling or genotype data.

    DATA is a table with a row for each sample and a column for each variable, or a PLINK .bed or VCF file.
    """
    import warnings

    from edgewise import graphical
    from edgewise.errors import InputWarning
    from edgewise.graphical.reading import read_arcs, read_prior
    from edgewise.graphical.saving import write_network
    from edgewise.output import check_folder, write_folder
    from edgewise.tables import write_table

    source = measurements.Source.take(settings)
    readers = {"required": read_arcs, "forbidden": read_arcs, "prior": read_prior}
    inputs = [*source.files, *(settings[name] for name in readers if settings[name])]
    check_folder(output, KIND, inputs)
    read = source.read(traits)
    if read.covariates or (traits and not source.phenotypes):
        raise click.UsageError(
            "--covariate, --factor and --trait need --phenotypes. In a table, every column is a node."
        )
    record = source.record(
        read, settings | {"seed": seed or 0, "confidence": confidence, "replicates": replicates}, inputs
    )
    settings |= {name: reader(settings[name]) for name, reader in readers.items() if settings[name]}
    settings["tiers"] = [[read.column(name.strip()) for name in tier.split(",")] for tier in settings["tiers"]] or None
    settings["interventions"] = settings["interventions"] and read.column(settings["interventions"])
    settings |= {"types": read.types, "random_seed": seed}

    graph = graphical.learn(read.frame, **settings)
    click.echo(read.describe([kind for _, kind in graph.nodes(data="type")]))
    with write_folder(
        output, KIND, record | {name: graph.graph.get(name) for name in ("method", "score", "test")}
    ) as staging:
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # `learn` has given them
            if bif:
                fitted = graphical.fit_parameters(
                    graph, read.frame, types=read.types, interventions=settings["interventions"]
                )
                fitted.to_bif(staging / "network.bif")
            if confidence:
                spread: dict[str, Any] = {"cores": cores, "scheduler": scheduler, "progressbar": not quiet}
                table = graphical.edge_confidence(
                    read.frame, by=confidence, replicates=replicates, **spread, **settings
                )
                graphical.add_confidence(graph, table)
                write_table(table, staging / "confidence.tsv")
        write_network(graph, staging, picture=not no_picture)
    edges = graphical.edge_table(graph)
    click.echo(
        f"Edges found by {graph.graph['method']}: {len(edges):,}, of which {int(edges['directed'].sum()):,} directed."
    )
    click.echo(f"Saved in {output}.")

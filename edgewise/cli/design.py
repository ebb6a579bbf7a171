"""The options of `simulate` and `study`: one for each setting of a `Design`."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgewise.cli.options import input_file

if TYPE_CHECKING:
    from edgewise.simulation import Design


class Values(click.ParamType):
    """One value, or several divided by commas."""

    def __init__(self, kind: type) -> None:
        self.one = click.types.convert_type(kind)
        self.name = f"{self.one.name},..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Any, ...]:
        return tuple(self.one.convert(part.strip(), param, ctx) for part in value.split(","))


class DesignCommand(click.Command):
    """Gains its options only when it is used, which keeps `edgewise --help` quick."""

    complete = False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from edgewise.simulation.design import Design

        if not self.complete:
            self.complete = True
            realistic = "Start from pull-downs, two-hybrid screens and small studies, not from the paper's design."
            self.params.append(click.Option(["--realistic"], is_flag=True, help=realistic))
            for setting in fields(Design):
                kind, default = type(setting.default), setting.default
                several = setting.metadata["each"] or (self.name == "study" and kind is not str)
                option = click.Option(
                    [f"--{setting.name.replace('_', '-')}"],
                    type=Values(kind) if several else kind,
                    multiple=True,
                    help=setting.metadata["meaning"] + (f"  [default: {default}]" if default != "" else ""),
                )
                self.params.append(option)
        return super().get_params(ctx)


def read_design(given: dict[str, Any]) -> tuple["Design", dict[str, list[Any]], list[Path]]:
    """The design, the values of each setting that has several, and the files that were read."""
    from edgewise.evaluation import read_pairs
    from edgewise.simulation.design import GRAPHS, SCREENS, Design

    paths = {name: input_file.convert(name, None, None) for name in given["graph"] if name not in GRAPHS}
    graphs = {name: read_pairs(Path(name)).to_networkx() for name in paths}
    choices = {}
    for setting in fields(Design):
        values = [graphs.get(value, value) if setting.name == "graph" else value for value in given[setting.name]]
        if not setting.metadata["each"]:
            values = [one for value in values for one in (value if isinstance(value, tuple) else [value])]
        if values:
            choices[setting.name] = values
    design = replace(SCREENS if given["realistic"] else Design(), **{name: own[0] for name, own in choices.items()})
    return design, {name: values for name, values in choices.items() if values[1:]}, list(map(Path, paths))

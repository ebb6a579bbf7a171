"""Discrete networks in the Bayesian Interchange Format."""

import re
from collections.abc import Hashable, Iterable, Mapping
from itertools import product
from os import PathLike
from typing import Any

import numpy as np

from edgewise.output import write_file


def write_bif(
    path: str | PathLike[str],
    parents: Mapping[Hashable, list[Hashable]],
    levels: Mapping[Hashable, list[Any]],
    tables: Mapping[Hashable, np.ndarray],
) -> None:
    names = dict(zip(parents, _words(parents), strict=True))
    states = {name: _words(levels[name], integers=True) for name in parents}
    lines = ["network edgewise {", "}"]
    for name, word in names.items():
        lines += [
            f"variable {word} {{",
            f"  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};",
            "}",
        ]
    for name, family in parents.items():
        condition = f" | {', '.join(names[parent] for parent in family)}" if family else ""
        lines.append(f"probability ( {names[name]}{condition} ) {{")
        configurations = product(*(states[parent] for parent in family))
        for configuration, row in zip(configurations, tables[name].reshape(-1, len(states[name])), strict=True):
            label = f"({', '.join(configuration)})" if family else "table"
            lines.append(f"  {label} {', '.join(map(repr, row.tolist()))};")
        lines.append("}")
    with write_file(path) as temporary:
        temporary.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _words(labels: Iterable[Any], integers: bool = False) -> list[str]:
    """BIF has no quoting, so other characters become underscores, with more added until the words differ.

    A word that starts like a number gets an X in front, unless it is one of the `integers` that a state may be.
    """
    words: dict[str, None] = {}
    for label in labels:
        word = re.sub(r"[^A-Za-z0-9_-]", "_", str(label)) or "_"
        if re.match(r"-|\d+($|[-eE])", word) and not (integers and re.fullmatch(r"-?\d+", word)):
            word = f"X{word}"
        while word in words or word in (
            "network",
            "variable",
            "probability",
            "property",
            "type",
            "discrete",
            "table",
            "default",
        ):
            word += "_"
        words[word] = None
    return list(words)

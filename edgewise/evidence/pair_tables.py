"""Prior probabilities of chosen pairs, from a file."""

from os import PathLike

import pandas as pd

from edgewise.errors import InputError
from edgewise.tables import read_table


def read_pair_priors(path: str | PathLike[str]) -> pd.DataFrame:
    """The columns `a`, `b` and `probability` of a table, as `pair_priors` takes them."""
    table = read_table(path, header=lambda keys: bool(keys & {"probability", "prior"}))
    a, b = table.text(table.require("a", "bait", "source")), table.text(table.require("b", "prey", "target"))
    probability = table.numbers(table.require("probability", "prior"))
    if (faulty := ~((probability > 0) & (probability < 1))).any():
        line = table.lines[faulty.argmax()]
        raise InputError(f"{table.name}, line {line}: a prior probability must lie strictly between 0 and 1.")
    return pd.DataFrame({"a": a, "b": b, "probability": probability})

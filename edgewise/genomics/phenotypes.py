"""Tables with a row for each individual: traits, covariates and folds, matched to the genotypes by id."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from edgewise.errors import InputError, InputWarning
from edgewise.genomics.genotypes import as_ids, check_names
from edgewise.tables import MISSING, Table, find_column, key, listing, read_table

type TableSource = pd.DataFrame | pd.Series | str | PathLike[str]

_ID_NAMES = ("id", "iid", "individual", "individualid", "sample", "sampleid", "subject", "subjectname", "gid")
_PLINK_MISSING = -9


def id_position(columns: Sequence[Any], default: int = 0) -> int:
    """Where the ids are: in the column with a usual name for them, or else at `default`."""
    keys = [key(column) for column in columns]
    return next((keys.index(name) for name in _ID_NAMES if name in keys), default)


def as_labels(values: np.ndarray) -> pd.Series:
    """Categories as text, with NaN for none, and whole numbers without a decimal point."""
    text = pd.Series(values).astype(str).str.strip()
    text = text.mask(text.isin(set(MISSING) - {"None"}))  # "None" may well be a treatment
    return text.str.replace(r"^(\d+)\.0+$", r"\1", regex=True)


@dataclass(frozen=True, eq=False)
class Phenotypes:
    """A file or data frame whose columns come out indexed by id.

    `labels` are the columns that hold ids. `cells` is the table as it was given.
    """

    name: str
    ids: pd.Index
    labels: list[str]
    cells: Table | pd.DataFrame

    @classmethod
    def read(cls, source: TableSource, name: str = "The table of phenotypes") -> "Phenotypes":
        """A file's ids are in its `id` column, or else its first. A data frame's are in that column, or its index."""
        cells: Table | pd.DataFrame
        if isinstance(source, pd.DataFrame | pd.Series):
            cells = pd.DataFrame(source).rename(columns=str)
            position = id_position(cells.columns, -1)
            if position < 0 and isinstance(cells.index, pd.RangeIndex) and cells.index.name is None:
                raise InputError(f"{name} has no ids. Put them in its index, or in a column called 'id'.")
            ids = as_ids(cells.index if position < 0 else cells.iloc[:, position])
        else:
            cells = read_table(source)
            name, position = cells.name, id_position(cells.columns)
            ids = as_ids(cells.text(position))
        if ids.empty or len(cells.columns) <= (position >= 0):
            raise InputError(f"{name} needs a row for each individual, with its id and at least one other column.")
        check_names(ids, "individual", name)
        labels = [column for at, column in enumerate(cells.columns) if at == position or key(column) == "fid"]
        return cls(name, ids, labels, cells)

    @property
    def columns(self) -> list[str]:
        """The columns other than ids."""
        return [column for column in self.cells.columns if column not in self.labels]

    def find(self, name: str) -> str:
        """The column with this name, or failing that, with this name in another case or punctuation."""
        column = name if name in self.columns else find_column(self.columns, [name], self.name)
        if column is None:
            raise InputError(f"{self.name} has no column {name!r}. Besides the ids it has {listing(self.columns, 20)}.")
        if self.columns.count(column) > 1:
            raise InputError(f"{self.name} has more than one column called {column!r}.")
        return column

    def is_numeric(self, column: str) -> bool:
        """Whether a column holds measurements, as most of its values are numbers."""
        if isinstance(self.cells, pd.DataFrame):
            return self.cells[column].dtype.kind in "iuf"
        values = self.levels(column).dropna()
        return bool(2 * values.str.fullmatch(r"[+\-\N{MINUS SIGN}]?[\d.,]+(e[+-]?\d+)?").sum() >= max(1, len(values)))

    def numbers(self, column: str) -> pd.Series:
        """A column of measurements, with NaN for none. In a file with PLINK's FID column, -9 means none."""
        if isinstance(self.cells, Table):
            values = self.cells.numbers(column)
            if "fid" in map(key, self.labels):
                values = np.where(values == _PLINK_MISSING, np.nan, values)
        else:
            try:
                values = self.cells[column].to_numpy(dtype=float, na_value=np.nan)
            except (TypeError, ValueError) as error:
                raise InputError(f"{self.name}: {column!r} must hold numbers ({error}).") from error
        if np.isinf(values).any():
            raise InputError(f"{self.name}: {column!r} is infinite for {listing(self.ids[np.isinf(values)])}.")
        return pd.Series(values, self.ids, name=column)

    def levels(self, column: str) -> pd.Series:
        """A column of categories, as text in lower case, with NaN for none."""
        values = self.cells.text(column) if isinstance(self.cells, Table) else self.cells[column].to_numpy(dtype=object)
        return as_labels(values).str.casefold().set_axis(self.ids).rename(column)

    def covariates(self, names: Sequence[str], factors: Sequence[str]) -> pd.DataFrame:
        """The columns `names`, as numbers or as categories by what they hold, and `factors` as categories."""
        categories = [self.find(name) for name in factors]
        columns = dict.fromkeys([*map(self.find, names), *categories])
        return pd.DataFrame(
            {
                column: self.numbers(column)
                if column not in categories and self.is_numeric(column)
                else self.levels(column)
                for column in columns
            },
            index=self.ids,
        )

    def check_match(self, ids: pd.Index, genotypes: str) -> int:
        """The number of individuals that are not among `ids`. They get a warning, or if it is all of them, an error."""
        strangers = self.ids[~self.ids.isin(ids)]
        if strangers.empty:
            return 0
        loosely = {key(label).lstrip("0"): label for label in ids[~ids.isin(self.ids)]}
        alike = [(label, loosely[loose]) for label in strangers if (loose := key(label).lstrip("0")) in loosely]
        hint = f" Ids must be spelt alike: {alike[0][0]!r} is not {alike[0][1]!r}." if alike else ""
        if len(strangers) == len(self.ids):
            sides = f"{self.name} has {listing(self.ids, 3)}. {genotypes} has {listing(ids, 3)}"
            raise InputError(f"The ids do not match. {sides}.{hint}")
        message = (
            f"{self.name}: {len(strangers):,} of {len(self.ids):,} ids match no genotypes, and are left out "
            f"({listing(strangers, 3)}).{hint}"
        )
        warnings.warn(message, InputWarning, stacklevel=2)
        return len(strangers)

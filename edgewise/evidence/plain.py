"""A user's own table of pairs, from a file or a DataFrame."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from edgewise.errors import InputError
from edgewise.evidence.account import warn
from edgewise.evidence.canonical import sorted_groups
from edgewise.evidence.identifiers import spell_publication
from edgewise.evidence.ontology import SYSTEMS, spell_term, type_term
from edgewise.evidence.records import Assay, Records, make_pairs, spread, statements, unpaired
from edgewise.evidence.tested import Tested
from edgewise.tables import MISSING, find_column, key, listing, parse_numbers, parse_table

_NOUNS = ("node", "protein", "gene", "interactor", "orf", "id", "uniprot", "symbol", "name", "partner")
_SUFFIXES = ("", "id", "orf", "uniprot", "protein", "gene", "genename", "symbol", "name")
NODE_COLUMNS = [
    ("a", "b"),
    *((f"bait{suffix}", f"{prey}{suffix}") for suffix in _SUFFIXES for prey in ("prey", "hit")),
    ("baits", "preys"),
    *((f"{noun}{first}", f"{noun}{second}") for noun in _NOUNS for first, second in ("ab", "12")),
    ("source", "target"),
    ("from", "to"),
    ("query", "array"),
]
EXPERIMENT = ("experiment", "experiment name", "experiment id", "experiments", "dataset", "screen", "study")
PUBLICATION = ("pmid", "pubmed", "pubmed id", "pmids", "publication", "doi")
METHOD = ("method", "detection method", "experimental system", "assay")
TYPE = ("type", "interaction type", "selected type")
_TRUE, _FALSE = (
    {"true", "t", "yes", "y", "1", "1.0", "x"},
    {"false", "f", "no", "n", "0", "0.0", *map(str.lower, MISSING)},
)

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|mrz|mär|okt|dez)"
_MANGLED = re.compile(
    rf"\d\d?[-./ ] ?{_MONTH}([-./ ]\d+)?|{_MONTH}[-./ ]\d\d?|\d\d?[-./]\d\d?[-./]\d\d(\d\d)?"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d([.,]\d+)?e\+\d+|#(n/a|name\?|ref!|value!)",
    re.IGNORECASE,
)


def node_columns(keys: set[str]) -> tuple[str, str] | None:
    """The two columns that name nodes."""
    return next((pair for pair in NODE_COLUMNS if keys.issuperset(pair)), None)


class Columns:
    """The columns of a DataFrame, found whatever their spelling. Its index gives the place of a row in messages."""

    def __init__(self, frame: pd.DataFrame, name: str, separator: str = "\t") -> None:
        self.frame, self.name, self.separator = frame, name, separator
        self.unit = "line" if frame.index.name == "line" else "row"

    def get(self, *names: str) -> pd.Series | None:
        """The column with the first of these names that is there."""
        column = find_column(list(self.frame.columns), names, self.name)
        return None if column is None else self.frame[column]

    def place(self, row: int) -> str:
        """A row, for a message."""
        return f"{self.name}, {self.unit} {self.frame.index[row]}"

    def places(self, rows: np.ndarray) -> str:
        """The first few of some rows."""
        shown = ", ".join(map(str, self.frame.index[rows[:5]]))
        return f"{self.unit}{'s' if len(rows) > 1 else ''} {shown}{', ...' if len(rows) > 5 else ''}"

    def words(self, *names: str) -> tuple[np.ndarray, list[str]]:
        """A column as codes and their text, which is empty for a missing value or column."""
        if (column := self.get(*names)) is None:
            return np.zeros(len(self.frame), dtype=np.int64), [""]
        codes, values = pd.factorize(column)
        return codes + 1, ["", *map(as_text, values.tolist())]

    def flags(self, *names: str) -> np.ndarray:
        """A column of true and false."""
        codes, values = self.words(*names)
        for code, value in enumerate(values):
            if value.lower() not in _TRUE | _FALSE:
                raise InputError(
                    f"{self.place(int(np.argmax(codes == code)))}: {names[0]} is {value!r}, not true or false."
                )
        return np.array([value.lower() in _TRUE for value in values])[codes]

    def numbers(self, *names: str) -> np.ndarray:
        """A column of floats, with NaN where there is none."""
        if (column := self.get(*names)) is None:
            return np.full(len(self.frame), np.nan)
        if column.dtype.kind in "fiub":
            return column.to_numpy(dtype=float, na_value=np.nan)
        cells = pa.array(column.astype("str").fillna(""), pa.string())
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return parse_numbers(cells, lambda row: f"{self.place(row)}, column {column.name!r}", self.separator)


def as_text(value: Any) -> str:
    """A cell as text. pandas makes floats of whole numbers in a column with gaps."""
    return (
        str(int(value) if isinstance(value, float) and value.is_integer() else value)
        .replace("\N{NO-BREAK SPACE}", " ")
        .strip()
    )


def is_blank(label: Any) -> bool:
    """Whether a cell names no node."""
    return label is None or label is pd.NA or label != label or (isinstance(label, str) and label in ("", "-"))


def read_plain(stream: IO[bytes], name: str) -> Records:
    """Read a delimited file or a workbook."""
    table = parse_table(stream, name, header=lambda keys: node_columns(keys) is not None)
    return frame_records(table.frame(), name, "table", table.separator)


def frame_records(frame: pd.DataFrame, name: str, kind: str = "DataFrame", separator: str = "\t") -> Records:
    """The records of a table with two node columns."""
    columns = Columns(frame, name, separator)
    if (sides := node_columns(set(map(key, frame.columns)))) is None:
        raise InputError(
            f"{name} needs two columns of nodes, called a and b, bait and prey, or source and target. "
            f"Its columns are {listing(frame.columns)}."
        )
    first, second = (columns.get(side) for side in sides)
    assert first is not None
    assert second is not None
    if first.dtype != second.dtype:
        first, second = first.astype(object), second.astype(object)
    codes, distinct = pd.factorize(pd.concat([first, second], ignore_index=True))
    labels = distinct.tolist()
    blank = np.array([*map(is_blank, labels), True])
    a, b = np.split(codes, 2)

    declares, words = columns.words("declares")
    declaring = np.array([bool(word) for word in words])[declares]
    incomplete = (blank[a] | blank[b]) & ~declaring
    if incomplete.any():
        warn(f"{name}: rows that lack a node were set aside ({columns.places(np.flatnonzero(incomplete))}).")
    if kind == "table":
        _warn_of_dates(columns, labels, a, b)
    rows = np.flatnonzero(~(incomplete | declaring))

    roles_given = columns.get("a_is_bait") is not None or columns.get("b_is_bait") is not None
    choice, choices = _assays(columns, ~(incomplete | declaring))
    pairs = make_pairs(
        len(frame),
        a=a,
        b=b,
        assay=choice,
        a_is_bait=columns.flags("a_is_bait") if roles_given else sides[0].startswith("bait"),
        b_is_bait=columns.flags("b_is_bait"),
        negative=columns.flags("negative", "is negative"),
        score=columns.numbers("score", "combined score"),
    )[rows]
    pairs["row"] = (np.cumsum(~declaring) - 1)[rows]
    pairs, assays = spread(pairs, choices)
    records = Records(name, kind, labels, assays, pairs, unpaired(int((~declaring).sum())))
    for side, nodes in zip("ab", (a, b), strict=True):
        symbols, texts = columns.words(f"{side}_symbol")
        stated = np.flatnonzero((symbols > 0) & ~blank[nodes])
        for row in stated[np.unique(nodes[stated], return_index=True)[1]]:
            if texts[symbols[row]]:
                records.symbols[labels[nodes[row]]] = texts[symbols[row]]
    named = [None if is_blank(label) else label for label in [*labels, None]]
    declared = [
        (row, words[declares[row]], choices[choice[row]][0], named[a[row]], named[b[row]])
        for row in np.flatnonzero(declaring).tolist()
    ]
    _declare(records, columns, declared)
    return records


def _assays(columns: Columns, stating: np.ndarray) -> tuple[np.ndarray, list[list[Assay]]]:
    """For each row, its place in a list of the assays that rows state. Only the `stating` rows must name theirs."""
    database = ("database", "source database", *(() if columns.get("target") is not None else ("source",)))
    names = [EXPERIMENT, PUBLICATION, METHOD, TYPE, ("family", "assay family"), database, ("members",)]
    codes, texts = zip(*(columns.words(*aliases) for aliases in names), strict=True)
    order, starts = sorted_groups(codes)
    choice = np.empty(len(order), dtype=np.int64)
    choice[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    selected = columns.get("selected type") is not None
    choices = []
    for row in order[starts]:
        name, *cells, family, source, members = (text[code[row]] for code, text in zip(codes, texts, strict=True))
        papers, methods, types = ([part.strip() for part in cell.split("|")] for cell in cells)
        papers, methods, types = (
            ["" if part in MISSING else part for part in parts] for parts in (papers, methods, types)
        )
        size = int(members) if name and members.isdecimal() else 1
        choices.append(
            [
                Assay(
                    spell_publication(paper),
                    spell_term(method),
                    type_term(kind) or _type_of_system(method),
                    name,
                    family,
                    source.casefold(),
                    members=size,
                    selected=selected,
                )
                for paper, method, kind in statements(papers, methods, types)
            ]
        )
    nameless = np.array([not (assays[0].name or assays[0].publication) for assays in choices], dtype=bool)[choice]
    if any(texts[0]) and (nameless & stating).any():
        raise InputError(
            f"{columns.place(int(np.argmax(nameless & stating)))}: the experiment is blank. Fill in every row."
        )
    return choice, choices


def _type_of_system(method: str) -> str:
    """A genetic assay's name, such as synthetic lethality, is also its interaction type."""
    term = type_term(method) if key(method) in SYSTEMS else method
    return "" if term == method else term


def _declare(records: Records, columns: Columns, rows: Iterable[tuple[int, str, Assay, Hashable, Hashable]]) -> None:
    """Take in the rows that state a node, an experiment or part of a tested space, and no report."""
    spaces: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row, what, assay, a, b in rows:
        if what == "node" and a is not None:
            records.nodes.append(a)
        elif what == "experiment" and assay.name:
            records.silent.append(assay)
        elif what in ("tested bait", "tested prey") and assay.name and a is not None:
            spaces[assay.name][f"{what.removeprefix('tested ')}s"].append(a)
        elif what == "tested pair" and assay.name and a is not None and b is not None:
            spaces[assay.name]["pairs"].append((a, b))
        else:
            raise InputError(f"{columns.place(row)}: this row cannot declare {what!r}.")
    records.tested = {name: Tested(**parts) for name, parts in spaces.items()}


def _warn_of_dates(columns: Columns, labels: list[str], a: np.ndarray, b: np.ndarray) -> None:
    mangled = [code for code, label in enumerate(labels) if _MANGLED.fullmatch(label)]
    if mangled:
        shown = [
            f"{labels[code]} ({columns.places(np.flatnonzero((a == code) | (b == code)))})" for code in mangled[:30]
        ]
        warn(
            f"{columns.name}: a spreadsheet seems to have turned names into dates or numbers: {'; '.join(shown)}"
            f"{f' and {len(mangled) - 30} more' if mangled[30:] else ''}. "
            "They are kept as they stand: restore them in the file."
        )

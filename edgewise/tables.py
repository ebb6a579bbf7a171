"""The one reader and writer of tables: delimited text, plain or gzipped, and Excel workbooks."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from edgewise.errors import InputError, InputWarning

MAX_BYTES = 2**31 - 2**20
"""The largest table, unpacked."""
MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", ".", "-", "?")
"""Cells that stand for no value, where a number is expected."""
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"

_SEPARATORS = "\t;,| "
_SAMPLE_LINES = 60
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_FORMULA = r"'*[=+\-@]"

type HeaderTest = Callable[[set[str]], bool]


@lru_cache(maxsize=4096, typed=True)
def key(name: Hashable) -> str:
    """A column's name without its letter case, spaces and punctuation.

    >>> key(" A is_Bait ")
    'aisbait'
    """
    return re.sub(r"[\W_]+", "", str(name)).casefold()


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text, without the spaces around them. A column is chosen by its position, or by its name in `columns`.

    Attributes
    ----------
    name
        The file, for messages.
    columns
        The header as spelt. It may hold repeats. A column of row names that has no header cell is called "".
    lines
        The line of the file on which each row starts, counted from 1.
    cells
        All cells, one column after another.
    """

    name: str
    columns: list[str]
    lines: np.ndarray
    cells: pa.Array
    separator: str = "\t"

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is there, whatever its case, spaces and punctuation."""
        return find_column(self.columns, names, self.name)

    def require(self, *names: str) -> str:
        """As `find`, but a table without the column is refused."""
        if (column := self.find(*names)) is None:
            raise InputError(f"{self.name} has no column {names[0]!r}. Its columns are {listing(self.columns)}.")
        return column

    def text(self, column: str | int) -> np.ndarray:
        """One column, as an array of `str` objects."""
        return self._cells([column]).to_numpy(zero_copy_only=False)

    def frame(self) -> pd.DataFrame:
        """All columns as text, indexed by line."""
        columns = {position: pd.array(self._cells([position]), dtype="str") for position in range(len(self.columns))}
        return pd.DataFrame(columns, index=pd.Index(self.lines, name="line")).set_axis(self.columns, axis=1)

    def numbers(self, columns: str | int | Sequence[str | int]) -> np.ndarray:
        """One column as a vector of floats, or several as a matrix, with NaN for `MISSING`. Words are refused."""
        if isinstance(columns, str | int):
            return self.numbers([columns])[:, 0]
        chosen = [self.columns[column] if isinstance(column, int) else column for column in columns]

        def place(cell: int) -> str:
            return f"{self.name}, line {self.lines[cell % len(self)]}, column {chosen[cell // len(self)]!r}"

        return parse_numbers(self._cells(columns), place, self.separator).reshape(len(chosen), len(self)).T

    def is_numeric(self) -> np.ndarray:
        """For each column, whether all its cells are numbers or `MISSING`."""
        encoded = self.cells.dictionary_encode()
        numeric = _is_number(_respell(encoded.dictionary)) | _is_missing(encoded.dictionary)
        return numeric[encoded.indices.to_numpy()].reshape(len(self.columns), len(self)).all(axis=1)

    def _cells(self, columns: Sequence[str | int]) -> pa.Array:
        named = {name: position for position, name in enumerate(self.columns)}
        repeated = {name for name, count in Counter(self.columns).items() if count > 1}.intersection(columns)
        if repeated:
            raise InputError(f"{self.name} has more than one column called {listing(sorted(repeated))}.")
        starts = [len(self) * (named[column] if isinstance(column, str) else column) for column in columns]
        return pa.concat_arrays([self.cells.slice(start, len(self)) for start in starts] or [self.cells[:0]])


def find_column(columns: Sequence[Any], names: Sequence[str], source: str) -> Any:
    """The one of `columns` that has the first of `names` to be there, compared by `key`, or None."""
    keys = [key(column) for column in columns]
    for name in names:
        found = [column for column, other in zip(columns, keys, strict=True) if other == key(name)]
        if len(found) > 1:
            raise InputError(f"{source} has more than one column called {name!r}: {listing(found)}.")
        if found:
            return found[0]
    return None


def listing(values: Sequence[Any], most: int = 8) -> str:
    """The first few values, quoted, for a message."""
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def parse_numbers(cells: pa.Array, place: Callable[[int], str], separator: str = "\t") -> np.ndarray:
    """Text as floats. Decimal commas are read unless they could mark thousands. `place` names a cell in messages."""
    encoded = cells.dictionary_encode()
    distinct, codes = encoded.dictionary, encoded.indices.to_numpy()

    def refuse(faulty: np.ndarray, cause: str) -> InputError:
        cell = int(np.argmax(faulty[codes]))
        return InputError(f"{place(cell)}: {cells[cell].as_py()[:60]!r} {cause}.")

    missing, respelt = _is_missing(distinct), _respell(distinct)
    if (faulty := ~(missing | _is_number(respelt))).any():
        raise refuse(faulty, "is not a number")
    if (comma := _mask(pc.match_substring(distinct, ","))).any():
        if (_mask(pc.match_substring(distinct, ".")) & ~missing).any():
            raise refuse(comma, "has a comma, while other numbers have a decimal point. Save them all one way")
        if separator != ";" and _mask(pc.match_substring_regex(distinct, r"^\D?[1-9]\d{0,2},\d{3}$"))[comma].all():
            raise refuse(comma, "may have a decimal comma or a thousands mark. Save the numbers without commas")
    return pc.if_else(missing, "nan", respelt).cast(pa.float64()).to_numpy()[codes]


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def _respell(cells: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(cells, ",", "."), "\N{MINUS SIGN}", "-")


def _is_number(cells: pa.Array) -> np.ndarray:
    return _mask(pc.match_substring_regex(cells, _NUMBER))


def _is_missing(cells: pa.Array) -> np.ndarray:
    return _mask(pc.is_in(cells, pa.array(MISSING)))


@contextmanager
def reading(name: str | PathLike[str]) -> Iterator[None]:
    """Turn the faults of a file or archive into an `InputError` that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name} does not exist.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is cut short or damaged ({error}). Download or save it again.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from error


def read_table(path: str | PathLike[str], *, header: bool | HeaderTest = True) -> Table:
    """Read a table as people save it: any usual separator, with a title above it or empty rows in it.

    Parameters
    ----------
    path
        UTF-8 text, which may be gzipped, or an xlsx workbook.
    header
        False if the table has none; its columns are then called "1", "2", ... A function recognises the header by
        the set of its cells' `key`, which is safer than the layout alone where a column's name is known.
    """
    with reading(path), open(path, "rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        return parse_table(stream, str(path), header=header)


def parse_table(stream: IO[bytes], name: str, *, header: bool | HeaderTest = True) -> Table:
    """As `read_table`, from an open stream."""
    text = read_text(stream, name, header)
    separator, row, sample = _layout(text, name, header)
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$| (?= )", "", text) if re.search("  |\n | \n|^ ", text) else text
    start = row.end if header else row.start
    body = text.split("\n", start)[-1] if text.count("\n") > start else ""
    width = max(sample.width, len(row.cells))
    cells, lines = _parse(body, name, separator, width, start + 1)
    columns = [_unescape(cell) for cell in row.cells] if header else [str(number + 1) for number in range(width)]

    filled = pc.binary_length(cells).to_numpy().reshape(width, len(lines)) > 0
    if len(columns) < width:  # R leaves out the header cell above row names; other programs end rows with a separator
        padding = [""] * (width - len(columns))
        columns = padding + columns if filled[-1].any() else columns + padding
    rows = filled.any(axis=0)
    if header and len(row.cells) == width > 1:  # tables that were joined end to end repeat their header
        again = np.flatnonzero(_mask(pc.equal(cells[: len(lines)], columns[0])) & rows)
        for position, column in enumerate(columns):
            if len(again):
                again = again[_mask(pc.equal(cells.take(again + position * len(lines)), column))]
        rows[again] &= _just_letters(columns)
    kept = filled.any(axis=1) | np.array([bool(header and column) for column in columns])
    if not (rows.all() and kept.all()):
        cells = cells.filter(np.outer(kept, rows).ravel())
    return Table(
        name, [column for column, keep in zip(columns, kept, strict=True) if keep], lines[rows], cells, separator
    )


def read_text(stream: IO[bytes], name: str, header: bool | HeaderTest = True) -> str:
    """The whole of a stream, or a workbook's table, as text in which every line ends with a line feed."""
    data = bytearray()
    while block := stream.read(2**20):
        data += block
        _check_size(len(data), name)
    if data.startswith(ZIP):
        text = _workbook_text(bytes(data), name, header)
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{name}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8 or xlsx.") from None
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text. Save it as CSV UTF-8 or xlsx.")
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    return text if text.endswith("\n") else text + "\n"


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit for a table, 2 GB unpacked.")


def _workbook_text(data: bytes, name: str, header: bool | HeaderTest) -> str:
    """The first sheet with the expected header, or else the first with any cell, as tab-separated text."""
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), name)
    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size
                sheets[sheet.title] = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
    except (KeyError, ValueError, SyntaxError, OSError, TypeError) as error:
        raise InputError(f"{name} is not an xlsx workbook that can be read ({error}).") from error
    titles = [title for title, rows in sheets.items() if any(map(any, rows))]
    if callable(header):
        expected = [t for t in titles if any(header(set(map(key, row))) for row in sheets[t][:_SAMPLE_LINES])]
        titles = expected or titles[:1]
    if not titles:
        return ""
    if titles[1:]:
        message = f"{name}: only the sheet {titles[0]!r} was read, not {listing(titles[1:])}."
        warnings.warn(message, InputWarning, stacklevel=2)
    rows, text = sheets[titles[0]], io.StringIO()
    width = max(2, *map(len, rows))
    csv.writer(text, delimiter="\t").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


@dataclass(frozen=True)
class _Row:
    start: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_numbers(self) -> bool:
        return any(re.match(_NUMBER, cell.replace(",", ".")) for cell in self.cells)


@dataclass(frozen=True)
class _Sample:
    """The first rows that are not empty, as one separator splits them, and their usual width."""

    rows: list[_Row]
    width: int
    agreement: float


def _sample(lines: list[str], separator: str) -> _Sample:
    if separator == " ":
        lines = [line.strip(" \n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(_Row(start, reader.line_num, cells))
            start = reader.line_num
    except csv.Error:  # a wide row is one huge cell under the wrong separator
        return _Sample([], 1, 0)
    widths = [len(row.cells) for row in rows if not row.cells[0].startswith("#")] or [len(row.cells) for row in rows]
    split = [width for width in reversed(widths) if width > 1]
    width, count = Counter(split).most_common(1)[0] if split else (1, 0)
    if 2 * count < len(widths) and widths[-1] == 1:
        width, count = 1, 0
    return _Sample(rows, width, count)


def _layout(text: str, name: str, header: bool | HeaderTest) -> tuple[str, _Row, _Sample]:
    """The separator, the header (or first row) and the sample in which they were found."""
    found = islice(re.finditer(r".*\n", text), _SAMPLE_LINES * 20)
    lines: list[str] = []
    size = filled = 0
    for line in found:
        lines.append(line[0])
        size, filled = size + len(line[0]), filled + (line[0][0] not in "\n#")
        if filled >= _SAMPLE_LINES or (size > 2**18 and filled >= 8):
            break
    samples = {separator: _sample(lines, separator) for separator in _SEPARATORS}
    # Spaces separate cells only where nothing else does, and in nearly every row.
    order = sorted(_SEPARATORS[:-1], key=lambda separator: -samples[separator].agreement)
    spaced = samples[" "]
    spaces_fit = bool(header) and spaced.agreement >= max(2, 0.75 * (len(spaced.rows) - 1))
    if callable(header):
        for separator in [*order, " "]:
            sample = samples[separator]
            for above, row in zip([None, *sample.rows], sample.rows, strict=False):
                if (
                    above
                    and above.end == row.start
                    and above.filled >= row.filled
                    and _just_letters(row.cells)
                    and "#" not in above.cells[0]
                ):
                    continue
                plausible = len(row.cells) >= sample.width - 1 and (separator != " " or spaces_fit)
                splits = len(row.cells) > 1 or (samples[order[0]].width == 1 and separator != " ")
                if plausible and splits and header(set(map(key, row.cells))):
                    return separator, row, sample
    separator = " " if spaces_fit and not samples[order[0]].agreement else order[0]
    sample = samples[separator]
    if not sample.rows:
        raise InputError(f"{name} holds no table.")
    return separator, _first_row(sample, bool(header)), sample


def _just_letters(cells: list[str]) -> bool:
    """A row such as "A, B" may be data as well as a header."""
    return all(len(cell) <= 1 for cell in cells)


def _first_row(sample: _Sample, is_header: bool) -> _Row:
    """The first row that is not a title or a comment."""
    rows = sample.rows
    fullest = max((row.filled for row in rows if len(row.cells) == sample.width), default=1)
    for position, row in enumerate(rows[:-1]):
        following, later = rows[position + 1], rows[position + 2 :]
        lone_cell = row.filled == 1 and fullest > 1 and row.cells[0] and (fullest > 2 or len(row.cells) > 1)
        comment = row.cells[0].startswith("#") and (
            row.filled != fullest or fullest == 1 or following.cells[0][:1] == "#"
        )
        if comment or lone_cell or (is_header and (2 * row.filled < fullest or len(row.cells) > sample.width + 1)):
            continue
        if row.filled < fullest or row.cells[0].startswith("#"):
            numbers_later = 2 * sum(other.has_numbers for other in later) > len(later)
            header_follows = not following.has_numbers and (
                numbers_later or following.start > row.end or row.filled == 1
            )
            if len(row.cells) < sample.width - is_header or (is_header and header_follows and row.cells[0]):
                continue
        return row
    return rows[-1]


def _parse(body: str, name: str, separator: str, width: int, first_line: int) -> tuple[pa.Array, np.ndarray]:
    """The cells, one column after another, and each row's line."""
    if not body:
        return pa.array([], pa.string()), np.empty(0, dtype=np.int64)
    uneven: list[Any] = []

    def note(row: Any) -> str:
        uneven.append(row)
        return "skip"

    if separator != "\t" and f'{separator} "' in body:
        body = body.replace(f'{separator} "', f'{separator}"')
    data, names = body.encode(), [str(number) for number in range(width)]
    parsed = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    cells = pa.chunked_array([chunk for column in parsed for chunk in column.chunks], pa.string()).combine_chunks()
    lines = np.arange(parsed.num_rows + len(uneven))
    if '"' in body and (len(lines) != body.count("\n") or body[body.rfind("\n", 0, -1) + 1 :].count('"') % 2):
        lines = _starts_of_rows(body, name, separator, first_line)
    lines += first_line
    for row in uneven:
        if row.text.strip(f" \t{separator}") and not row.text.startswith("#"):
            raise InputError(
                f"{name}, line {lines[row.number - 1]}: expected {width} columns, but found {row.actual_columns} in "
                f"{row.text[:60]!r}."
            )
    cells = pc.utf8_trim_whitespace(cells)
    if "'" in body:
        cells = pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
    return cells, np.delete(lines, [row.number - 1 for row in uneven])


def _starts_of_rows(body: str, name: str, separator: str, first_line: int) -> np.ndarray:
    """Where rows start when quoted cells span lines. A quote that is never closed would swallow rows: refuse it."""
    reader = csv.reader(io.StringIO(body), delimiter=separator, strict=True)
    starts = [0]
    try:
        for _ in reader:
            starts.append(reader.line_num)
    except csv.Error:
        raise InputError(f"{name}, line {starts[-1] + first_line}: a quotation mark is not closed.") from None
    return np.array(starts[:-1])


def _unescape(cell: str) -> str:
    return re.sub(f"^'({_FORMULA})", r"\1", cell)


def _escape(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(rf"\s*{_FORMULA}", cell) else cell


def write_table(
    frame: pd.DataFrame, path: str | PathLike[str] | IO[str], *, index: bool = False, float_format: str | None = None
) -> None:
    """Write tab-separated text, gzipped if the name ends in ".gz".

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `read_table` takes off again.
    Floats keep all their digits unless `float_format`, such as "%.6g", says otherwise.
    """
    frame = frame.reset_index(allow_duplicates=True) if index else frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            codes, distinct = pd.factorize(frame.iloc[:, position])
            escaped = np.fromiter([*map(_escape, distinct.tolist()), None], dtype=object)
            frame.isetitem(position, escaped[codes])
        elif dtype.kind == "f" and float_format:  # several times as fast as pandas' own formatting
            numbers = frame.iloc[:, position].to_numpy(float, na_value=np.nan)
            spelt = np.array(list(map(float_format.__mod__, numbers.tolist())), object)
            frame.isetitem(position, pd.Series(np.where(np.isnan(numbers), "", spelt), frame.index, object))
    frame.columns = pd.Index([_escape(str(column)) for column in frame.columns])
    gzipped = isinstance(path, str | PathLike) and Path(path).suffix == ".gz"
    compression: Any = {"method": "gzip", "compresslevel": 4, "mtime": 0} if gzipped else None
    frame.to_csv(path, sep="\t", index=False, lineterminator="\n", compression=compression)

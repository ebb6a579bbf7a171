"""Streams the databases' tab-separated downloads, which have no quoting and may be larger than memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from edgewise.errors import InputError

MAX_LINE_BYTES = 2**20
READ_BYTES = 2**24
_READS_IN_BLOCK = 8


@dataclass(frozen=True)
class Layout:
    """How many lines lie above the rows, how many columns these have, and where the wanted ones are."""

    format: str
    skip: int
    width: int
    columns: Mapping[str, int]


class Cells:
    """Some columns of a block of rows, joined by tabs. Rows repeat them often, so only distinct values are examined."""

    def __init__(self, table: pa.Table, positions: Sequence[int | None]) -> None:
        absent = pa.repeat(pa.scalar(b""), table.num_rows) if None in positions else None
        columns = [absent if position is None else table[str(position)] for position in positions]
        joined = pc.binary_join_element_wise(*columns, b"\t") if columns[1:] else columns[0]
        encoded = pa.chunked_array([joined]) if isinstance(joined, pa.Array) else joined
        encoded = encoded.dictionary_encode().combine_chunks()
        self.distinct, self.codes = encoded.dictionary, encoded.indices.to_numpy()

    def __len__(self) -> int:
        return len(self.codes)

    def contain(self, pattern: str) -> np.ndarray:
        """Whether each row matches a regular expression, in any letter case."""
        found = pc.match_substring_regex(self.distinct, pattern, ignore_case=True)
        return found.to_numpy(zero_copy_only=False)[self.codes]

    def number_after(self, before: str) -> np.ndarray:
        """The number that follows a regular expression in each row, or NaN."""
        pattern = rf'(?i){before}(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"?\s*(?:$|[|(])'
        found = pc.struct_field(pc.extract_regex(self.distinct, pattern), "number")
        return found.cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False)[self.codes]


class Memo(dict[bytes, int]):
    """Turns cells into a number, parsing each distinct combination of them once."""

    def __init__(self, parse: Callable[..., int]) -> None:
        self.parse = parse

    def __missing__(self, cells: bytes) -> int:
        self[cells] = number = self.parse(*map(str.strip, cells.decode(errors="replace").split("\t")))
        return number

    def numbers(self, cells: Cells) -> np.ndarray:
        """The number for each row."""
        distinct = cells.distinct.to_numpy(zero_copy_only=False)
        return np.fromiter(map(self.__getitem__, distinct), np.int32, len(distinct))[cells.codes]


def blocks(
    stream: IO[bytes], name: str, layout: Layout, groups: Mapping[str, Sequence[str]]
) -> Iterator[dict[str, Cells]]:
    """Each group of columns, block by block. A thread splits the next block while the caller works on this one."""
    positions = {group: [layout.columns.get(column) for column in columns] for group, columns in groups.items()}
    wanted = sorted({0, 1, *(number for numbers in positions.values() for number in numbers if number is not None)})
    tables = map(pa.concat_tables, batched(_tables(stream, name, layout, list(map(str, wanted))), _READS_IN_BLOCK))
    found = ({group: Cells(table, numbers) for group, numbers in positions.items()} for table in tables)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, found, None)
        while (block := coming.result()) is not None:
            coming = thread.submit(next, found, None)
            yield block


def _tables(stream: IO[bytes], name: str, layout: Layout, wanted: list[str]) -> Iterator[pa.Table]:
    """The rows, without empty lines, comments and repeated headers. A column that the file lacks is empty."""
    line, rest, skip = 0, b"", layout.skip
    uneven: list[Any] = []

    def note(row: Any) -> str:
        uneven.append(row)
        return "skip" if not row.text.strip() or row.text.startswith(("#", "\ufeff#")) else "error"

    options = (
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(layout.width))), use_threads=False, block_size=MAX_LINE_BYTES
        ),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False, invalid_row_handler=note),
        pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.binary())),
    )
    while data := rest + (more := stream.read(READ_BYTES)):
        end = data.rfind(b"\n") + 1 if more else len(data)
        rest, start = data[end:], 0
        too_long = InputError(f"{name} has a line longer than the limit of 1 MB, after line {line}.")
        if len(rest) > MAX_LINE_BYTES:
            raise too_long
        while skip and start < end:
            start, skip, line = data.find(b"\n", start) + 1 or end, skip - 1, line + 1
        if start == end:
            continue
        uneven.clear()
        try:
            table = pyarrow.csv.read_csv(pa.py_buffer(data)[start:end], *options)
        except pa.ArrowInvalid as error:
            if "straddl" in str(error) or not uneven:
                raise too_long from error
            raise InputError(
                f"{name}, line {line + uneven[-1].number}: expected {layout.width} columns, but found "
                f"{uneven[-1].actual_columns}." + " Is the file cut short?" * (not more)
            ) from None
        line += table.num_rows + len(uneven)
        blank = pc.and_(pc.equal(table["0"], b""), pc.equal(table["1"], b""))
        unwanted = pc.or_(blank, pc.starts_with(table["0"], "#"))
        if (table := table.filter(pc.invert(unwanted)) if pc.any(unwanted).as_py() else table).num_rows:
            yield table

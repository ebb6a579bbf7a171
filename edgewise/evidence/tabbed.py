"""Streams the databases' tab-separated downloads, which have no quoting and may be larger than memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from edgewise.errors import InputError

BLOCK_BYTES = 2**26
MAX_LINE_BYTES = 2**24


@dataclass(frozen=True)
class Layout:
    """How many lines lie above the rows, how many columns these have, and where the wanted ones are."""

    format: str
    skip: int
    width: int
    columns: Mapping[str, int]


class Block:
    """Some rows' wanted columns, as bytes. A column that the file lacks is empty."""

    def __init__(self, table: pa.Table, layout: Layout) -> None:
        self.table, self.layout = table, layout

    def __len__(self) -> int:
        return self.table.num_rows

    def column(self, name: str) -> Any:
        """One column."""
        if name not in self.layout.columns:
            return pa.repeat(pa.scalar(b""), len(self))
        return self.table[str(self.layout.columns[name])].combine_chunks()

    def contains(self, name: str, pattern: str) -> np.ndarray:
        """Whether each cell of a column matches a regular expression, in any letter case."""
        encoded = self.column(name).dictionary_encode()
        found = pc.match_substring_regex(encoded.dictionary, pattern, ignore_case=True)
        return found.to_numpy(zero_copy_only=False)[encoded.indices.to_numpy()]

    def number(self, name: str, before: str) -> np.ndarray:
        """The number that follows a regular expression in each cell, or NaN."""
        pattern = rf'(?i){before}(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"?\s*(?:$|[|(])'
        encoded = self.column(name).dictionary_encode()
        found = pc.struct_field(pc.extract_regex(encoded.dictionary, pattern), "number")
        return found.cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False)[encoded.indices.to_numpy()]


class Memo(dict[bytes, int]):
    """Turns the cells of some columns into a number, parsing each distinct combination of them once."""

    def __init__(self, parse: Callable[..., int]) -> None:
        self.parse = parse

    def __missing__(self, cells: bytes) -> int:
        self[cells] = number = self.parse(*(cell.strip() for cell in cells.decode(errors="replace").split("\t")))
        return number

    def numbers(self, block: Block, names: Sequence[str]) -> np.ndarray:
        """The number for each row of a block."""
        encoded = pc.binary_join_element_wise(*map(block.column, names), b"\t").dictionary_encode()
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
        return np.fromiter(map(self.__getitem__, distinct), np.int32, len(distinct))[encoded.indices.to_numpy()]


def blocks(stream: IO[bytes], name: str, layout: Layout) -> Iterator[Block]:
    """The rows, without empty lines, comments and repeated headers."""
    names = [str(number) for number in range(layout.width)]
    wanted = sorted({"0", "1", *map(str, layout.columns.values())})
    line, rest, skip = 0, b"", layout.skip
    uneven: list[Any] = []

    def note(row: Any) -> str:
        uneven.append(row)
        return "skip" if not row.text.strip() or row.text.startswith(("#", "\ufeff#")) else "error"

    while data := rest + (more := stream.read(BLOCK_BYTES)):
        end = data.rfind(b"\n") + 1 if more else len(data)
        rest, start = data[end:], 0
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line longer than the limit of 16 MB, after line {line}.")
        while skip and start < end:
            start, skip, line = data.find(b"\n", start) + 1 or end, skip - 1, line + 1
        if start == end:
            continue
        uneven.clear()
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data)[start:end],
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=end - start + 1),
                pyarrow.csv.ParseOptions(
                    delimiter="\t", quote_char=False, ignore_empty_lines=False, invalid_row_handler=note
                ),
                pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.binary())),
            )
        except pa.ArrowInvalid as error:
            if not uneven:
                raise InputError(f"{name}, after line {line}: {str(error)[:100]}.") from error
            raise InputError(
                f"{name}, line {line + uneven[-1].number}: expected {layout.width} columns, but found "
                f"{uneven[-1].actual_columns}. Is the file cut short?"
            ) from None
        line += table.num_rows + len(uneven)
        blank = pc.and_(pc.equal(table["0"], b""), pc.equal(table["1"], b""))
        unwanted = pc.or_(blank, pc.starts_with(table["0"], "#"))
        yield Block(table.filter(pc.invert(unwanted)) if pc.any(unwanted).as_py() else table, layout)

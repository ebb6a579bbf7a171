"""Streams the databases' tab-separated downloads, which have no CSV quoting and may be larger than memory."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from edgewise.errors import InputError

MAX_LINE_BYTES = 2**22
_BLOCK_CELLS, _SLOTS = 2**19, 2**19
_QUOTED = re.compile(rb'(?<![^\t|:(])"(?:[^"\\]|\\.)*"(?![^\t|:()\r\n])')
_RESAVED = re.compile(r'"(?:[^"\\]|""|\\.)*"')

type Parser = Callable[[pa.Array], np.ndarray]
"""Gives a value for each of some byte strings."""


@dataclass(frozen=True)
class Layout:
    """How many lines lie above the rows, how many columns these have, and where the wanted ones are."""

    format: str
    skip: int
    width: int
    columns: Mapping[str, int]


def each(parse: Callable[..., int]) -> Parser:
    """A parser that calls a function with the cells as text."""

    def parser(rows: pa.Array) -> np.ndarray:
        cells = (row.decode(errors="replace").split("\t") for row in rows.to_numpy(zero_copy_only=False))
        return np.array([parse(*map(_clean, row)) for row in cells], dtype=np.int32)

    return parser


def _clean(cell: str) -> str:
    """A cell without spaces around it, or the quotes that R and spreadsheets add when they save a file again."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').replace('\\"', '"') if cell[:1] == '"' and _RESAVED.fullmatch(cell) else cell


def matching(pattern: str) -> Parser:
    """A parser that tells whether a cell matches a regular expression, in any letter case."""
    return lambda cells: pc.match_substring_regex(cells, pattern, ignore_case=True).to_numpy(zero_copy_only=False)


def number_after(before: str) -> Parser:
    """A parser for the number that follows a regular expression, or NaN."""
    pattern = rf'(?i){before}(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"?\s*(?:$|[|(])'

    def parser(cells: pa.Array) -> np.ndarray:
        found = pc.struct_field(pc.extract_regex(cells, pattern), "number")
        return found.cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False)

    return parser


class _Cache:
    """The cells that one parser has met. It forgets them when it is full, and they are then parsed again."""

    def __init__(self, parser: Parser) -> None:
        self.parser, self.values = parser, [parser(pa.array([], pa.binary()))]
        self.table = np.zeros((2**8, 2), dtype=np.uint64)
        self.known = self.forgotten = 0

    def make_room(self, rows: int) -> None:
        if self.known - self.forgotten + rows > 0.75 * len(self.table):
            self.table = np.zeros((_SLOTS if rows > 2**7 or self.known else 2**8, 2), dtype=np.uint64)
            self.forgotten = self.known


def read_columns(
    stream: Any, name: str, layout: Layout, groups: Mapping[str, tuple[Sequence[str], Parser]]
) -> dict[str, np.ndarray]:
    """For each group of columns, what its parser makes of every row. A column that the file lacks is empty."""
    from edgewise.evidence.scanning import number_cells  # other formats are read without Numba's start-up

    caches = {parser: _Cache(parser) for _, parser in groups.values()}
    columns = {group: np.array([layout.columns.get(one, -1) for one in names]) for group, (names, _) in groups.items()}
    found = {group: [np.zeros(0, dtype=np.int32)] for group in groups}
    text, offsets = np.empty(3 * MAX_LINE_BYTES, dtype=np.uint8), np.zeros(_BLOCK_CELLS, dtype=np.int32)
    for data, bounds, hashes in _blocks(stream, name, layout):
        for group, (_, parser) in groups.items():
            cache, numbers = caches[parser], np.empty(len(bounds), dtype=np.int32)
            cache.make_room(len(numbers))
            new = number_cells(data, bounds, hashes, columns[group], cache.table, cache.known, numbers, text, offsets)
            if new:
                buffers = [None, pa.py_buffer(offsets[: new + 1].copy()), pa.py_buffer(text[: offsets[new]].copy())]
                cache.values.append(parser(pa.Array.from_buffers(pa.binary(), new, buffers)))
                cache.known += new
            found[group].append(numbers)
    return {
        group: np.concatenate(caches[parser].values)[np.concatenate(found.pop(group))]
        for group, (_, parser) in groups.items()
    }


def _blocks(stream: Any, name: str, layout: Layout) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Bytes, with the bounds and hashes of their rows' cells. The next block overwrites them."""
    from edgewise.evidence.scanning import split_rows

    data = np.empty(MAX_LINE_BYTES + 16, dtype=np.uint8)
    words = np.ndarray(len(data) - 7, dtype="<u8", buffer=data, strides=1)
    most = max(1, _BLOCK_CELLS // layout.width)
    bounds, hashes = np.empty((most, layout.width + 1), np.int32), np.empty((most, layout.width), np.uint64)
    line = size = 0
    more = True
    while more:
        if size == MAX_LINE_BYTES:
            raise InputError(f"{name}, line {line + 1}: this is longer than the limit for a line, 4 MB.")
        more = stream.readinto(data[size:MAX_LINE_BYTES].data)
        if not more:
            data[size] = ord("\n")
        size += more or 1
        position, end = 0, _after_last_line(data[:size])
        while line < layout.skip and position < end:
            position, line = _after_line(data, position), line + 1
        while position < end:
            position, rows, lines, cells = split_rows(data, words, position, end, bounds, hashes)
            line += lines
            yield data, bounds[:rows], hashes[:rows]
            if cells and not (
                cells > layout.width and _blank_quoted_tabs(data[position : _after_line(data, position)])
            ):
                hint = "" if more else " Is the file cut short?"
                raise InputError(f"{name}, line {line + 1}: expected {layout.width} columns, but found {cells}.{hint}")
        data[: size - end] = data[end:size]
        size -= end


def _after_line(data: np.ndarray, position: int) -> int:
    """Where the next line starts, given that there is one."""
    while (found := data[position : position + 2**12].tobytes().find(b"\n")) < 0:
        position += 2**12
    return position + found + 1


def _after_last_line(data: np.ndarray) -> int:
    for start in (max(0, len(data) - 2**16), 0):
        if (found := data[start:].tobytes().rfind(b"\n")) >= 0:
            return start + found + 1
    return 0


def _blank_quoted_tabs(line: np.ndarray) -> bool:
    """Turn the tabs that MITAB allows within quotes into spaces. Returns whether there were any."""
    before = line.tobytes()
    after = _QUOTED.sub(lambda found: found[0].replace(b"\t", b" "), before)
    line[:] = np.frombuffer(after, dtype=np.uint8)
    return after != before

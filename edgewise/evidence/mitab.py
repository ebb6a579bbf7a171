"""PSI-MITAB 2.5 to 2.8, with or without a header and extra columns."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from edgewise.evidence.account import Fate
from edgewise.evidence.canonical import sorted_groups
from edgewise.evidence.complexes import Expansion
from edgewise.evidence.identifiers import curated_assays, make_interactor, namespace
from edgewise.evidence.ontology import TERM, type_term
from edgewise.evidence.records import PAIR, Assay, Interactor, Numbering, Records, make_pairs, spread, unpaired
from edgewise.evidence.tabbed import Layout, each, matching, number_after, read_columns
from edgewise.tables import key

_VERSION_25 = {
    **{"id A": 0, "id B": 1, "other A": 2, "other B": 3, "alias A": 4, "alias B": 5, "method": 6, "publication": 8},
    **{"taxid A": 9, "taxid B": 10, "type": 11, "database": 12, "record": 13, "score": 14},
}
_VERSION_26 = _VERSION_25 | {
    **{"expansion": 15, "role A": 18, "role B": 19, "molecule A": 20, "molecule B": 21},
    **{"xref A": 22, "xref B": 23, "negative": 35},
}
_OLD_INTACT = _VERSION_25 | {"role A": 15, "role B": 16, "molecule A": 21, "molecule B": 22, "expansion": 24}
_INTERACTOR = ("id", "other", "alias", "taxid", "molecule", "xref")
_VERSIONS = {15: "2.5", 36: "2.6", 42: "2.7", 46: "2.8"}

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ITEM = re.compile(rf'(?:({_QUOTED}|[^|:"(]*):)?({_QUOTED}|[^|(]+)(?:\(({_QUOTED}|[^|]*)\))?[^|]*')
_GENE_XREF = re.compile(
    r"\|((?:entrez ?gene[^:|]*|sgd|flybase|wormbase|ensembl(?=:ENS[A-Z]*G))):([\w.]+)(?:\((?:identity|gene)\))?(?=\|)"
)
_AUTHORS_SCORE = r'(?:^|\|)"?(?:author[^:|]*|score|confidence)"?:"?'
_BAIT = r"MI:0496|^bait$|\(bait\)"
_MATRIX, _BIPARTITE, _SPOKE = 3, 2, 1
_EXPANSIONS = {_SPOKE: "MI:1060|spoke", _BIPARTITE: "MI:1062|bipartite", _MATRIX: "MI:1061|matrix"}


def items(cell: str) -> list[tuple[str, str, str]]:
    """The database, value and text of each `db:value(text)` in a cell.

    >>> items('uniprotkb:"G1|alpha:b"(gene name)|intact:EBI-1')
    [('uniprotkb', 'G1|alpha:b', 'gene name'), ('intact', 'EBI-1', '')]
    """
    if cell in ("", "-"):
        return []
    found = _ITEM.findall(cell)
    if '"' not in cell:
        return found
    return [(_unquote(database), _unquote(value), _unquote(text)) for database, value, text in found]


def _unquote(part: str) -> str:
    return part.strip('"').replace('\\"', '"')


def recognise(lines: Sequence[str]) -> Layout | None:
    """The layout, if a file's first lines are MITAB."""
    header = None
    for number, line in enumerate(lines):
        cells = line.rstrip("\r").split("\t")
        if len(cells) < 11:
            continue
        if re.match(r'\s*"?taxid:', cells[9]) or re.match(r'\s*"?taxid:', cells[10]) or _is_row(cells):
            if not line.startswith("#"):
                # Lines above may be a title or a header, but a row that lacks columns must be named.
                skip = next((n for n in range(number) if re.match(r"[\w/ -]+:\S+\t", lines[n])), number)
                swapped = any("MI:106" in "".join(one.split("\t")[14:15]) for one in lines)
                return _layout(cells, skip, header, swapped)
        elif "interactor" in key(cells[0]) or key(cells[0]) in ("uniqueidentifiera", "uida"):
            header = cells
    header_alone = header and sum(bool(line.strip()) for line in lines) == 1
    return _layout([], len(lines), header) if header_alone else None


def _is_row(cells: list[str]) -> bool:
    return (
        len(cells) >= 15 and ":" in cells[0] + cells[1] and cells[9] == cells[10] == "-" and ":" in cells[6] + cells[8]
    )


def _layout(cells: list[str], skip: int, header: list[str] | None, swapped: bool = False) -> Layout:
    width = max(len(cells), 15, len(header or ()))
    if width >= 36:
        # Some converters put the expansion before the scores.
        columns = _VERSION_26 | ({"expansion": 14, "score": 15} if swapped else {})
    elif width >= 25 and re.search("MI:049[5-9]|bait|prey|neutral", "".join(cells[15:17])):
        columns = _OLD_INTACT
    else:
        columns = _VERSION_25
    version = _VERSIONS[max(size for size in _VERSIONS if size <= width)]
    return Layout(f"MITAB {version}", skip, width, columns)


def _interactor(own: str, other: str, alias: str, taxid: str, molecule: str, xref: str) -> Interactor | None:
    links = _GENE_XREF.findall(f"|{xref}|")
    symbols: list[str] = []
    for cell in (other, alias):
        for database, value, text in items(cell):
            if text in ("gene name", "gene symbol"):
                symbols.insert(0, value)
            elif text in ("locus name", "ordered locus name"):
                links.append(("locus", value))
            elif cell is other and text in ("", "identity", "secondary-ac"):
                links.append((database, value))
                if namespace(database) == "entrez" and not value.isdecimal():
                    # BioGRID files the symbol, and after it the systematic name, under Entrez.
                    links += [("locus", value)] if symbols else []
                    symbols.append(value)
    number, term = re.search(r'taxid:"*(-?\d{1,9})', taxid), TERM.search(molecule)
    identifiers = [(database, value) for database, value, _ in items(own)]
    return make_interactor(
        identifiers, links, int(number[1]) if number else 0, "".join(symbols[:1]), term[0] if term else ""
    )


@lru_cache(maxsize=4096)
def _vocabulary(method: str, kind: str, database: str) -> tuple[list[str], list[str], str]:
    """A row's methods, interaction types and database."""
    methods, types = (
        TERM.findall(cell) or [text or value for _, value, text in items(cell)] for cell in (method, kind)
    )
    source = "biogrid" if "MI:0463" in database else "".join(TERM.findall(database)[:1]) or key(database)
    return methods, list(map(type_term, types)), source


def _expansion(cell: str) -> int:
    return next((code for code, pattern in _EXPANSIONS.items() if re.search(pattern, cell, re.IGNORECASE)), 0)


class _RecordIdentifiers:
    """Keeps column 14 unread until it is needed: it differs in nearly every row, and only ties a complex together."""

    def __init__(self) -> None:
        self.cells: list[pa.Array] = []
        self.size = 0

    def __call__(self, cells: pa.Array) -> np.ndarray:
        self.cells.append(cells)
        self.size += len(cells)
        return np.arange(self.size - len(cells), self.size, dtype=np.int32)

    def groups(self) -> np.ndarray:
        """A number for each cell's first identifier, or -1 if it has none."""
        first = pc.list_element(pc.split_pattern(pa.concat_arrays(self.cells), "|", max_splits=1), 0)
        return np.where(pc.binary_length(first).to_numpy() > 1, first.dictionary_encode().indices.to_numpy(), -1)


def read_mitab(stream: IO[bytes], name: str, layout: Layout, matrix: bool) -> Records:
    """Read the rows."""
    interactors, records = Numbering[Interactor](), _RecordIdentifiers()
    choices: list[list[Assay]] = []

    def interactor(*cells: str) -> int:
        return -1 if (found := _interactor(*cells)) is None else interactors[found]

    def assay(publication: str, *cells: str) -> int:
        references = [(database, value) for database, value, _ in items(publication)]
        choices.append(curated_assays(references, *_vocabulary(*cells)))
        return len(choices) - 1

    molecules, baits = each(interactor), matching(_BAIT)
    groups = {
        **{side.lower(): ([f"{part} {side}" for part in _INTERACTOR], molecules) for side in "AB"},
        **{f"{side.lower()}_is_bait": ([f"role {side}"], baits) for side in "AB"},
        "assay": (["publication", "method", "type", "database"], each(assay)),
        "negative": (["negative"], matching(r"^\W*(true|1|yes)\W*$")),
        "score": (["score"], number_after(_AUTHORS_SCORE)),
        "expansion": (["expansion"], each(_expansion)),
        "record": (["record"], records),
    }
    columns = read_columns(stream, name, layout, groups)
    expansion, record = columns.pop("expansion"), columns.pop("record")
    if "expansion" not in layout.columns:
        expansion[:] = _SPOKE
    expansion[expansion == (_MATRIX if matrix else _SPOKE)] = 0  # these are already as asked
    pairs = make_pairs(len(record), **columns)
    fates = unpaired(len(pairs))
    fates[(columns["a"] < 0) != (columns["b"] < 0)] = Fate.SELF
    if not (complete := (columns["a"] >= 0) & (columns["b"] >= 0)).all():
        pairs, expansion, record = pairs[complete], expansion[complete], record[complete]
    if expansion.any():
        group = records.groups()[record]
        pairs = _expand_again(pairs, expansion, group, list(interactors), fates, Expansion(name, matrix))
    pairs, described = spread(pairs, choices)
    return Records(name, layout.format, list(interactors), described, pairs, fates)


def _expand_again(
    pairs: np.ndarray,
    expansion: np.ndarray,
    group: np.ndarray,
    interactors: list[Interactor],
    fates: np.ndarray,
    expand: Expansion,
) -> np.ndarray:
    """Rebuild the complexes that the file expands in another way than the one asked for, and expand them anew."""
    is_complex = np.array(
        [one.molecule in ("MI:0314", "MI:0315", "MI:0317") or one.primary[0] == "complex" for one in interactors],
        dtype=bool,
    )
    whole = np.where(is_complex[pairs["a"]], pairs["a"], pairs["b"])
    bipartite = expansion == _BIPARTITE
    group = np.where(bipartite, whole, group)
    several = np.bincount(np.where(bipartite, 0, group + 1))[np.where(bipartite, 0, group + 1)] > 1
    chosen = np.flatnonzero(bipartite | ((expansion > 0) & (group >= 0) & several))
    if not len(chosen):
        return pairs
    order, starts = sorted_groups([column[chosen] for column in (expansion, group, pairs["assay"], pairs["negative"])])
    rebuilt = [np.delete(pairs, chosen)]
    for positions in np.split(chosen[order], starts[1:]):
        rows = pairs[positions]
        ends = [{a, b} for a, b in zip(rows["a"].tolist(), rows["b"].tolist(), strict=True)]
        if expansion[positions[0]] == _SPOKE and not (
            set.intersection(*ends) or rows["a_is_bait"].any() or rows["b_is_bait"].any()
        ):
            rebuilt.append(rows)  # one identifier, but no hub: not a complex
            continue
        members: dict[int, tuple[int, bool]] = {}
        for row, a, b, _, a_is_bait, b_is_bait, *_ in rows.tolist():
            for member, is_bait in ((a, a_is_bait), (b, b_is_bait)):
                if not (bipartite[positions[0]] and member == group[positions[0]]) and (
                    is_bait or member not in members
                ):
                    members[member] = row, is_bait
        nodes = sorted(members, key=lambda member: (interactors[member].symbol, interactors[member].primary))
        stated = {frozenset(pair): number for number, pair in enumerate(ends)}
        fates[rows["row"]] = Fate.NOT_SPOKE if expansion[positions[0]] == _MATRIX else Fate.MERGED
        new = []
        for first, second in expand([members[node][1] for node in nodes]):
            a, b = nodes[first], nodes[second]
            if frozenset((a, b)) in stated:
                new.append(rows[stated[frozenset((a, b))]].item())
            else:
                row = members[a if members[b][1] else b][0]
                new.append((row, a, b, rows[0]["assay"], members[a][1], members[b][1], rows[0]["negative"], np.nan))
        rebuilt.append(np.array(new, dtype=PAIR) if len(nodes) > 1 or bipartite[positions[0]] else rows)
    return np.concatenate(rebuilt)

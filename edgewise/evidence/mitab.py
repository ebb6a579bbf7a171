"""PSI-MITAB 2.5 to 2.8, with or without a header and extra columns."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import IO

import numpy as np

from edgewise.evidence.account import Fate
from edgewise.evidence.canonical import sorted_groups
from edgewise.evidence.complexes import Expansion
from edgewise.evidence.identifiers import curated_assays, make_interactor, namespace
from edgewise.evidence.ontology import TERM, type_term
from edgewise.evidence.records import PAIR, Assay, Interactor, Numbering, Records, make_pairs, spread, unpaired
from edgewise.evidence.tabbed import Layout, Memo, blocks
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
_GROUPS = {
    **{side: [f"{part} {side}" for part in ("id", "other", "alias", "taxid", "molecule", "xref")] for side in "AB"},
    "assay": ["publication", "method", "type", "database"],
    **{column: [column] for column in ("role A", "role B", "negative", "score", "expansion", "record")},
}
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
                return _layout(cells, skip, header)
        elif "interactor" in key(cells[0]) or key(cells[0]) in ("uniqueidentifiera", "uida"):
            header = cells
    header_alone = header and sum(bool(line.strip()) for line in lines) == 1
    return _layout([], len(lines), header) if header_alone else None


def _is_row(cells: list[str]) -> bool:
    return (
        len(cells) >= 15 and ":" in cells[0] + cells[1] and cells[9] == cells[10] == "-" and ":" in cells[6] + cells[8]
    )


def _layout(cells: list[str], skip: int, header: list[str] | None) -> Layout:
    width = max(len(cells), 15, len(header or ()))
    if width >= 36:
        columns = _VERSION_26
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


def read_mitab(stream: IO[bytes], name: str, layout: Layout, matrix: bool) -> Records:
    """Read the rows."""
    interactors, records = Numbering[Interactor](), Numbering[str]()
    choices: list[list[Assay]] = []

    def interactor(*cells: str) -> int:
        return -1 if (found := _interactor(*cells)) is None else interactors[found]

    def assay(publication: str, *cells: str) -> int:
        references = [(database, value) for database, value, _ in items(publication)]
        choices.append(curated_assays(references, *_vocabulary(*cells)))
        return len(choices) - 1

    molecules, assays = Memo(interactor), Memo(assay)
    complexes = Memo(lambda cell: -1 if cell in ("", "-") else records[cell.partition("|")[0]])
    found, expansions, groups = [make_pairs(0)], [np.zeros(0, np.int8)], [np.zeros(0, np.int32)]
    for block in blocks(stream, name, layout, _GROUPS):
        size = len(block["A"])
        found.append(
            make_pairs(
                size,
                a=molecules.numbers(block["A"]),
                b=molecules.numbers(block["B"]),
                assay=assays.numbers(block["assay"]),
                a_is_bait=block["role A"].contain(_BAIT),
                b_is_bait=block["role B"].contain(_BAIT),
                negative=block["negative"].contain(r"^\W*(true|1|yes)\W*$"),
                score=block["score"].number_after(_AUTHORS_SCORE),
            )
        )
        expansion = np.full(size, _SPOKE * ("expansion" not in layout.columns), dtype=np.int8)
        for code, pattern in _EXPANSIONS.items():
            expansion[block["expansion"].contain(pattern)] = code
        # Rows that are already expanded as asked need not be traced back to their complex.
        expansion[expansion == (_MATRIX if matrix else _SPOKE)] = 0
        expansions.append(expansion)
        groups.append(complexes.numbers(block["record"]) if expansion.any() else np.full(size, -1, np.int32))
    pairs = np.concatenate(found)
    pairs["row"] = np.arange(len(pairs))
    fates = unpaired(len(pairs))
    fates[(pairs["a"] < 0) != (pairs["b"] < 0)] = Fate.SELF
    complete = (pairs["a"] >= 0) & (pairs["b"] >= 0)
    expansion, group = np.concatenate(expansions)[complete], np.concatenate(groups)[complete]
    pairs = _expand_again(
        pairs if complete.all() else pairs[complete],
        expansion,
        group,
        list(interactors),
        fates,
        Expansion(name, matrix),
    )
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
    chosen = np.flatnonzero((expansion > 0) & (group >= 0))
    if not len(chosen):
        return pairs
    order, starts = sorted_groups([column[chosen] for column in (expansion, group, pairs["assay"], pairs["negative"])])
    rebuilt = [np.delete(pairs, chosen)]
    for positions in np.split(chosen[order], starts[1:]):
        rows = pairs[positions]
        members: dict[int, tuple[int, bool]] = {}
        for row, a, b, _, a_is_bait, b_is_bait, *_ in rows.tolist():
            for member, is_bait in ((a, a_is_bait), (b, b_is_bait)):
                if not (bipartite[positions[0]] and member == group[positions[0]]) and (
                    is_bait or member not in members
                ):
                    members[member] = row, is_bait
        nodes = sorted(members, key=lambda member: (interactors[member].symbol, interactors[member].primary))
        stated = {frozenset(pair): n for n, pair in enumerate(zip(rows["a"].tolist(), rows["b"].tolist(), strict=True))}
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

"""One spelling for the identifiers of molecules and publications, whichever database gives them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from edgewise.evidence.account import Fate
from edgewise.evidence.records import Assay, Interactor, statements
from edgewise.tables import key

GENE_NAMESPACES = ("entrez", "biogrid", "locus", "sgd", "flybase", "wormbase", "ensembl")
PROTEIN_NAMESPACES = ("uniprot", "trembl", "refseq", "intact")
"""Cross-references that can join two records. Others, such as domains and structures, are shared by many genes."""

_NAMESPACES = {
    **dict.fromkeys(["uniprotkb", "uniprotswissprot", "swissprot", "uniprotknowledgebase"], "uniprot"),
    **dict.fromkeys(["uniprottrembl"], "trembl"),
    **dict.fromkeys(["entrezgenelocuslink", "entrezgene", "geneid", "ncbigene", "locuslink"], "entrez"),
    **dict.fromkeys(["grid"], "biogrid"),
    **dict.fromkeys(["cygd", "mips"], "locus"),
}
_ACCESSION = re.compile(r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(-\d+|-?PRO_\d+)?")
_SHAPES = {
    "entrez": re.compile(r"\d+"),
    "biogrid": re.compile(r"\d+"),
    "ensembl": re.compile(r"ENS[A-Z]*G\d+"),
    "flybase": re.compile(r"FBgn\d+"),
    "wormbase": re.compile(r"WBGene\d+"),
    "uniprot": _ACCESSION,
    "trembl": _ACCESSION,
}
_NOT_PROTEINS = {"chebi", "chembl", "chemblcompound", "pubchem", "rnacentral", "complexportal", "complex", "drugbank"}
OTHER_MOLECULE = "MI:0329"


@lru_cache(maxsize=1024)
def namespace(database: str) -> str:
    """Our name for a database."""
    return _NAMESPACES.get(key(database), key(database))


def fold(value: str) -> str:
    """A UniProt accession without its isoform or chain. Other text stays as it is."""
    return found[1] if (found := _ACCESSION.fullmatch(value)) else value


def make_interactor(
    own: Iterable[tuple[str, str]], others: Iterable[tuple[str, str]], taxid: int, symbol: str, molecule: str
) -> Interactor | None:
    """From the (database, value) pairs that identify a record and those that it refers to. None if there are none."""
    named = [(namespace(database), value) for database, value in own if value not in ("", "-")]
    if not named:
        return None
    links = list(filter(None, (_link(space, value) for space, value in named)))
    # BioGRID describes genes, several of which may encode one protein. The other databases describe proteins.
    order = ("entrez:", "biogrid:") if any(link.startswith("biogrid:") for link in links) else ("uniprot:", "entrez:")
    preferred = [link for space in order for link in links if link.startswith(space)]
    primary = (preferred or links or [":".join(named[0]).removeprefix(":")])[0]
    links += filter(None, (_link(namespace(database), value) for database, value in others))
    if not molecule and any(space in _NOT_PROTEINS for space, _ in named):
        molecule = OTHER_MOLECULE
    return Interactor(primary, tuple(sorted(set(links) - {primary})), max(taxid, 0), symbol, molecule)


def _link(space: str, value: str) -> str | None:
    if space in ("ensembl", "refseq"):
        value = value.partition(".")[0]
    if space not in GENE_NAMESPACES and space not in PROTEIN_NAMESPACES:
        return None
    if value in ("", "-") or (space in _SHAPES and not _SHAPES[space].fullmatch(value)):
        return None
    return f"{space}:{value}"


def spell_publication(text: str) -> str:
    """A PubMed number bare, a DOI as `doi:...` in lower case, and anything else as it is."""
    if found := re.fullmatch(r"(?i)(?:pubmed|pmid)?[: ]*(\d+)(?:\.0)?", text):
        return found[1]
    if found := re.fullmatch(r"(?i)(?:doi[: ]*|https?://(?:dx\.)?doi\.org/)?(10\.\d+/.+)", text):
        return f"doi:{found[1].lower()}"
    return text


def curated_assays(
    references: Iterable[tuple[str, str]],
    methods: Sequence[str],
    types: Sequence[str],
    database: str,
    fate: Fate = Fate.KEPT,
) -> list[Assay]:
    """The assays of a database's record, given the (database, value) pairs that identify its publications."""
    numbers, dois, others = [], [], []
    for source, value in references:
        if value in ("", "-"):
            continue
        spelt = spell_publication(value)
        if spelt.isdecimal() and key(source) in ("pubmed", "pmid", ""):
            numbers.append(spelt)
        else:
            (dois if spelt.startswith("doi:") else others).append(
                spelt if spelt.startswith("doi:") else f"{key(source)}:{value}"
            )
    others.sort(key=lambda other: (not other.startswith("imex:"), other))
    papers = numbers or dois or others[:1]
    # Only these name one paper each: other cross-references may be shared by a whole data set.
    aliases = sorted({*dois, *(other for other in others if other.startswith("imex:"))} - set(papers))
    return [
        Assay(*stated, database=database, aliases=tuple(aliases * (len(set(papers)) == 1)), curated=True, fate=fate)
        for stated in statements(papers, methods, types)
    ]

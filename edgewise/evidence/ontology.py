"""The PSI-MI terms for methods and interaction types, and the assay families that we group methods into."""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

from edgewise.errors import InputError
from edgewise.tables import GZIP, key, read_table, reading

TERM = re.compile(r"MI:\d{4}")
ASSOCIATION, DIRECT, GENETIC = "MI:0914", "MI:0407", "MI:2402"
GENETIC_METHOD = "MI:0254"

FAMILIES = {
    "MI:0018": "two hybrid",
    "MI:0090": "protein complementation",
    "MI:1313": "proximity labelling",
    "MI:0004": "affinity purification",
    "MI:0008": "array",
    "MI:0034": "display",
    "MI:0813": "proximity ligation",
    "MI:0892": "solid phase binding",
    "MI:0030": "cross-linking",
    "MI:0027": "cosedimentation",
    "MI:0091": "chromatography",
    "MI:0982": "electrophoresis",
    "MI:0415": "enzymatic",
    "MI:0114": "crystallography",
    "MI:0077": "magnetic resonance",
    "MI:0040": "electron microscopy",
    "MI:0051": "fluorescence",
    "MI:0428": "imaging",
    "MI:0013": "biophysical",
    "MI:0401": "biochemical",
    GENETIC_METHOD: "genetic",
    "MI:0063": "prediction",
    "MI:0362": "inference",
}
"""A method belongs to the first of these terms that it descends from."""

COMPLEX_FAMILIES = {
    *("affinity purification", "proximity labelling", "cosedimentation", "chromatography", "electrophoresis"),
    *("biochemical", "imaging", "electron microscopy"),
}
BINARY_FAMILIES = {
    *("two hybrid", "protein complementation", "array", "display", "solid phase binding", "cross-linking"),
    *("enzymatic", "crystallography", "magnetic resonance", "fluorescence", "biophysical"),
}
"""The families that recover whole complexes, and those that test two molecules alone."""

# Old files still use these obsolete terms, which the ontology leaves without parents.
_OBSOLETE = {
    ASSOCIATION: "0218",
    "MI:0208": "0798 0799 0800 0801 0802",
    "MI:0428": "0021 0022 0023",
    "MI:0401": "0025 0079",
    "MI:0096": "0059 0061",
    "MI:0007": "0060 0062 0075 0109",
}

SYSTEMS = {
    key(system): (f"MI:{method}", f"MI:{kind}")
    for systems, method, kind in [
        ("Affinity Capture-MS,Affinity Capture-Western,Affinity Capture-Luminescence", "0004", "0915"),
        ("Affinity Capture-RNA,AP-MS,Affinity purification", "0004", "0915"),
        ("Two-hybrid,Y2H,Yeast two-hybrid", "0018", "0407"),
        ("TAP,TAP-MS,Tandem affinity purification", "0676", "0915"),
        ("Co-IP,Coimmunoprecipitation", "0019", "0915"),
        ("Reconstituted Complex,Pull down", "0096", "0407"),
        ("Biochemical Activity", "0415", "0407"),
        ("Co-crystal Structure", "0114", "0407"),
        ("Far Western", "0047", "0407"),
        ("FRET", "0055", "0407"),
        ("PCA", "0090", "0407"),
        ("Protein-peptide", "0401", "0407"),
        ("Protein-RNA", "0686", "0407"),
        ("Co-purification", "0401", "0914"),
        ("Co-fractionation", "0401", "0403"),
        ("Co-localization", "0428", "0403"),
        ("Proximity Label-MS,BioID", "1313", "0914"),
        ("Cross-Linking-MS (XL-MS),XL-MS", "0030", "0915"),
        ("Surface Display", "0034", "0915"),
        ("Thermal Shift Assay", "0013", "0915"),
        ("Phenotypic Enhancement", "0254", "2368"),
        ("Synthetic Growth Defect", "0254", "2369"),
        ("Synthetic Lethality", "0254", "2370"),
        ("Positive Genetic", "0254", "2371"),
        ("Synthetic Haploinsufficiency", "0254", "2372"),
        ("Negative Genetic", "0254", "2373"),
        ("Phenotypic Suppression", "0254", "2374"),
        ("Synthetic Rescue", "0254", "2375"),
        ("Dosage Rescue", "0254", "2376"),
        ("Dosage Lethality", "0254", "2377"),
        ("Dosage Growth Defect", "0254", "2378"),
    ]
    for system in systems.split(",")
}
"""The method and interaction type of BioGRID's experimental systems and of assays' everyday names, by `key`."""

BROADER = {
    "MI:0114": {"MI:0077", "MI:0040"},
    "MI:0096": {"MI:0013", "MI:0892", "MI:0008", "MI:0091", "MI:0982", "MI:0027"},
    "MI:0055": {"MI:0051"},
    "MI:0428": {"MI:0813"},
}
"""The other methods that BioGRID files under a term: its Co-crystal Structure includes NMR, for one."""

ALLEVIATING = frozenset({"MI:2371", "MI:2374", "MI:2375", "MI:2376"})
"""The genetic interactions in which a double mutant does better than expected."""

_TYPE_WORDS = {
    **dict.fromkeys(["physical", "physicalinteraction", "association", "pp", "ppi", "interactswith"], ASSOCIATION),
    **dict.fromkeys(["direct", "directinteraction"], DIRECT),
    **dict.fromkeys(["genetic", "geneticinteraction", "gi"], GENETIC),
    "physicalassociation": "MI:0915",
    "colocalization": "MI:0403",
} | {system: kind for system, (method, kind) in SYSTEMS.items() if method == GENETIC_METHOD}


@lru_cache(maxsize=4096)
def spell_term(text: str) -> str:
    """The PSI-MI term in a cell such as `psi-mi:"MI:0018"(two hybrid)`, or else the text itself."""
    found = re.search(r"\bMI[:_ ]?(\d{4})\b", text, re.IGNORECASE)
    return f"MI:{found[1]}" if found else text


@lru_cache(maxsize=4096)
def method_term(method: str) -> str:
    """The term for a method's everyday name. Anything else comes back as it is."""
    return SYSTEMS.get(key(method), (method,))[0]


def type_term(kind: str) -> str:
    """The term for an interaction type, given by number or in words. Anything else comes back as it is."""
    return _TYPE_WORDS.get(key(kind)) or spell_term(kind)


class Ontology:
    """Terms and their parents.

    >>> terms = builtin()
    >>> "MI:0004" in terms.ancestors("MI:0007"), "MI:0407" in terms.descendants("MI:0914"), terms.family("MI:0397")
    (True, True, 'two hybrid')
    """

    def __init__(self, parents: Mapping[str, Iterable[str]]) -> None:
        self.parents = {f"MI:{term}": {parent} for parent, terms in _OBSOLETE.items() for term in terms.split()}
        for term, above in parents.items():
            self.parents.setdefault(term, set()).update(above)
        self._ancestors: dict[str, frozenset[str]] = {}
        self._families: dict[str, str] = {}

    def __contains__(self, term: str) -> bool:
        return term in self.parents

    def ancestors(self, term: str) -> frozenset[str]:
        """The term and all above it."""
        if term not in self._ancestors:
            found, level = set(), {term}
            while level:
                found |= level
                level = {parent for child in level for parent in self.parents.get(child, ())} - found
            self._ancestors[term] = frozenset(found)
        return self._ancestors[term]

    def descendants(self, term: str) -> frozenset[str]:
        """The term and all below it."""
        return frozenset({term, *(other for other in self.parents if term in self.ancestors(other))})

    def family_term(self, method: str) -> str:
        """The term at the top of a method's assay family, or "" if it has none."""
        if method not in self._families:
            above = self.ancestors(method_term(method))
            self._families[method] = next((term for term in FAMILIES if term in above), "")
        return self._families[method]

    def family(self, method: str) -> str:
        """The name of a method's assay family, or "" if it has none."""
        return FAMILIES.get(self.family_term(method), "")


@cache
def builtin() -> Ontology:
    """The terms that come with the package."""
    table = read_table(Path(__file__).with_name("terms.tsv"), header=lambda keys: "children" in keys)
    parents: dict[str, list[str]] = {f"MI:{term}": [] for term in table.text("term")}
    for term, children in zip(table.text("term"), table.text("children"), strict=True):
        for child in children.split():
            parents.setdefault(f"MI:{child}", []).append(f"MI:{term}")
    return Ontology(parents)


def parse_obo(text: str) -> dict[str, list[str]]:
    """Each term's parents, from the text of an OBO file."""
    parents: dict[str, list[str]] = defaultdict(list)
    for stanza in re.split(r"(?m)^\[", text):
        if term := re.search(r"(?m)^id: *(MI:\d{4})", stanza):
            parents[term[1]] += re.findall(r"(?m)^is_a: *(MI:\d{4})", stanza)
    return dict(parents)


def read_ontology(path: str | PathLike[str]) -> Ontology:
    """Read a psi-mi.obo file, plain or gzipped."""
    with reading(path):
        data = Path(path).read_bytes()
        parents = parse_obo((gzip.decompress(data) if data.startswith(GZIP) else data).decode(errors="replace"))
    if ASSOCIATION not in parents:
        raise InputError(f"{path} is not the PSI-MI ontology in OBO format: it lacks the term {ASSOCIATION}.")
    return Ontology(parents)

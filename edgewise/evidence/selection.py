"""Which rows are wanted: one kind of interaction, between proteins of one species."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgewise.errors import InputError
from edgewise.evidence.account import Fate, largest, warn
from edgewise.evidence.ontology import (
    ASSOCIATION,
    COMPLEX_FAMILIES,
    DIRECT,
    GENETIC,
    GENETIC_METHOD,
    TERM,
    Ontology,
    method_term,
    type_term,
)
from edgewise.evidence.records import Assay
from edgewise.tables import key

_DOSAGE_GROWTH_DEFECT = "MI:2378"  # BioGRID's genetic interactions include it, though it lies outside GENETIC
_GENETIC = frozenset({GENETIC, _DOSAGE_GROWTH_DEFECT})
_PROXIMITY = "MI:2364"  # IntAct's type for labelling and cross-linking, which BioGRID counts as physical
_FINDING_NEIGHBOURS = ("proximity labelling", "cross-linking")
_PROTEINS, _GENE = frozenset({"MI:0326", "MI:0327", "MI:0383"}), "MI:0250"


class Types:
    """The user's choice of interaction types, with their descendants."""

    def __init__(self, choice: str | Sequence[str] | None, ontology: Ontology) -> None:
        self.ontology, self.by_default = ontology, not choice
        words = choice if isinstance(choice, str) else ",".join(choice or ())
        self.terms = {type_term(word.strip()) for word in (words or "physical").split(",")}
        for term in self.terms:
            if TERM.fullmatch(term) and "MI:0190" not in ontology.ancestors(term):
                raise InputError(f"{term} is not an interaction type in the ontology. A newer one can be passed in.")
        if GENETIC in self.terms:
            self.terms |= _GENETIC
        self.kinds = {self.kind(Assay(type=term)) for term in self.terms}
        self.only_direct = all(DIRECT in ontology.ancestors(term) for term in self.terms)
        self.words = set(map(key, self.terms))

    def kind(self, assay: Assay) -> str:
        """Either "physical" or "genetic", by the type or else the method, or "" if neither tells."""
        if assay.type in self.ontology:
            above = self.ontology.ancestors(assay.type)
            return "genetic" if above & _GENETIC else "physical" if ASSOCIATION in above else ""
        method = method_term(assay.method)
        if method not in self.ontology:
            return ""
        return "genetic" if GENETIC_METHOD in self.ontology.ancestors(method) else "physical"

    def fate(self, assay: Assay) -> Fate:
        """Whether the assay's rows are kept."""
        if assay.fate:
            return assay.fate
        if (assay.selected and self.by_default) or (assay.type and key(assay.type) in self.words):
            return Fate.KEPT
        family = self.ontology.family(assay.method) or self.ontology.family(assay.family) or assay.family
        if assay.type == _PROXIMITY and family in _FINDING_NEIGHBOURS and ASSOCIATION in self.terms:
            wanted = True
        elif TERM.fullmatch(assay.type):
            wanted = bool(self.ontology.ancestors(assay.type) & self.terms)
        elif assay.type and not self.by_default:
            wanted = False
        elif assay.curated:  # a database's row without a type counts only for a whole kind
            wanted = (GENETIC if self.kind(assay) == "genetic" else ASSOCIATION) in self.terms
        elif self.only_direct and family in COMPLEX_FAMILIES:
            wanted = False
        else:
            wanted = self.kind(assay) in {"", *self.kinds} or self.kinds == {""}
        return Fate.KEPT if wanted else Fate.OTHER_TYPE

    def check(self, kept: Sequence[Assay], rows: Sequence[int]) -> None:
        """Refuse physical and genetic interactions together, and warn of types that cannot be told apart."""
        if {"physical", "genetic"} <= set(map(self.kind, {(one.method, one.type): one for one in kept}.values())):
            raise InputError("Physical and genetic interactions cannot be fitted together. Choose one type.")
        if self.only_direct:
            bare = (size for one, size in zip(kept, rows, strict=True) if not (one.type or one.method or one.family))
            if untold := sum(bare):
                warn(f"{untold:,} rows state neither a type nor a method, and are kept as direct interactions.")
        unknown: Counter[str] = Counter()
        for assay, number in zip(kept, rows, strict=True):
            if assay.type and not TERM.fullmatch(assay.type) and not assay.selected:
                unknown[assay.type] += number
        if self.by_default and len(set(map(key, unknown))) > 1:
            warn(
                f"These interaction types are not known, and were all kept: {largest(unknown)}. Choose one as the type."
            )


def molecule_fits(molecules: Sequence[str], ontology: Ontology) -> np.ndarray:
    """For each molecule type, whether it can be a partner in a physical and in a genetic interaction."""

    def fits(term: str) -> tuple[bool, bool]:
        protein = not term or term in _PROTEINS or "MI:0326" in ontology.ancestors(term)
        return protein, protein or term == _GENE

    known = {term: fits(term) for term in set(molecules)}
    return np.array([known[term] for term in molecules], dtype=bool).reshape(-1, 2)

"""One node for each gene, from the databases' own cross-references and the user's mapping table."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from networkx.utils import UnionFind

from edgewise.evidence.identifiers import GENE_NAMESPACES, PROTEIN_NAMESPACES, fold, namespace
from edgewise.evidence.organisms import species
from edgewise.evidence.records import Interactor

NAMING = ("accession", "systematic", "symbol")
_LINK_ORDER = (*GENE_NAMESPACES[:2], *PROTEIN_NAMESPACES, *GENE_NAMESPACES[2:])
_BARE = ("uniprot:", "trembl:", "locus:")


@dataclass
class Gene:
    """Records that are known to describe the same thing."""

    species: int
    primaries: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)
    symbols: set[str] = field(default_factory=set)
    records: list[int] = field(default_factory=list)

    def within(self, space: str) -> set[str]:
        """Its identifiers in a namespace: its records' own, or else those that they refer to."""
        prefix = f"{space}:"
        return {own for own in self.primaries if own.startswith(prefix)} or {
            link for link in self.links if link.startswith(prefix)
        }

    def absorb(self, other: "Gene") -> None:
        """Become one with another."""
        self.primaries |= other.primaries
        self.links |= other.links
        self.symbols |= other.symbols
        self.records += other.records


def _bare(identifier: str) -> str:
    return identifier.partition(":")[2] if identifier.startswith(_BARE) else identifier


def species_of(interactors: Sequence[Interactor]) -> list[int]:
    """Each record's species. One that states none takes that of other records of its identifier, if they agree."""
    stated = defaultdict(set)
    for interactor in interactors:
        if interactor.taxid:
            stated[interactor.primary].add(species(interactor.taxid))
    return [
        species(interactor.taxid) or (min(stated[interactor.primary]) if len(stated[interactor.primary]) == 1 else 0)
        for interactor in interactors
    ]


class Identity:
    """Gives databases' records and users' names their node labels.

    Attributes
    ----------
    labels
        The label of each of the `interactors`.
    ambiguous
        Identifiers and names that could mean several nodes, with those nodes. They join nothing.
    """

    def __init__(
        self,
        interactors: Sequence[Interactor],
        taxids: Sequence[int],
        mapping: Mapping[str, set[Hashable]],
        naming: str,
        keep_isoforms: bool,
    ) -> None:
        self.mapping, self.keep_isoforms = mapping, keep_isoforms
        self.ambiguous: dict[str, list[str]] = {}
        self._doubtful: dict[str, list[int]] = {}
        genes = self._anchor(interactors, taxids)
        for space in _LINK_ORDER:
            genes = self._join(genes, space)

        self.labels: list[Hashable] = [None] * len(interactors)
        self.symbols: dict[Hashable, str] = {}
        self._by_identifier: dict[str, set[Hashable]] = defaultdict(set)
        self._by_symbol: dict[str, set[Hashable]] = defaultdict(set)
        for gene, label in zip(genes, self._name(genes, naming), strict=True):
            for record in gene.records:
                self.labels[record] = label
            if gene.symbols:
                self.symbols[label] = min(self.symbols.get(label, "\uffff"), *gene.symbols)
            for symbol in gene.symbols:
                self._by_symbol[symbol].add(label)
            for identifier in gene.links:
                for spelling in _spellings(identifier):
                    self._by_identifier[spelling].add(label)
        self._known = set(self.labels)
        for identifier, records in self._doubtful.items():
            if len(labels := {self.labels[record] for record in records}) > 1:
                self._doubt(_bare(identifier), labels)

    def resolve(self, name: Hashable) -> Hashable:
        """The node that a user's name means: by the mapping, an identifier or an official symbol, or else itself."""
        if not (self.mapping or self._known) or not isinstance(name, str | int):
            return name
        text = str(name)
        space, colon, value = text.rpartition(":")
        value = value if self.keep_isoforms else fold(value)
        spelt = f"{namespace(space)}:{value}" if colon else value
        for found in (
            self.mapping.get(text) or self.mapping.get(spelt) or self.mapping.get(_bare(spelt)),
            {name} if name in self._known else None,
            self._by_identifier.get(spelt),
            self._by_symbol.get(text),
        ):
            if found and len(found) > 1:
                self._doubt(text, found)
                return name
            if found:
                return next(iter(found))
        return name

    def _doubt(self, name: str, labels: Iterable[Hashable]) -> None:
        self.ambiguous[name] = sorted(map(str, labels))

    def _anchor(self, interactors: Sequence[Interactor], taxids: Sequence[int]) -> list[Gene]:
        """Records with the same own identifier and species are one."""

        def spell(identifier: str) -> str:
            if not identifier.startswith(("uniprot:", "trembl:")):
                return identifier
            return identifier if self.keep_isoforms else f"{identifier.partition(':')[0]}:{fold(_bare(identifier))}"

        genes: dict[tuple[int, str], Gene] = {}
        for record, (interactor, taxid) in enumerate(zip(interactors, taxids, strict=True)):
            primary = spell(interactor.primary)
            gene = genes.setdefault((taxid, primary), Gene(taxid, {primary}, {primary}))
            gene.records.append(record)
            gene.symbols.update([interactor.symbol] if interactor.symbol else [])
            if not (self.keep_isoforms and fold(_bare(primary)) != _bare(primary)):
                gene.links.update(map(spell, interactor.others))
        return list(genes.values())

    def _join(self, genes: list[Gene], space: str) -> list[Gene]:
        """Join genes that share an identifier of one namespace, unless that would make one node of two genes."""
        prefixes = ("uniprot:", "trembl:") if space == "trembl" else (f"{space}:",)
        claims = defaultdict(list)
        for position, gene in enumerate(genes):
            own = {f"{space}:{link.partition(':')[2]}" for link in gene.links if link.startswith(prefixes)}
            for link in own:
                claims[gene.species, link].append(position)

        def conflict(positions: Iterable[int]) -> bool:
            members = [genes[position] for position in positions]
            numbers = {frozenset(gene.within("entrez")) for gene in members} - {frozenset()}
            # Without Entrez numbers, BioGRID's own tell its genes apart.
            grid = {frozenset(gene.within("biogrid")) for gene in members} - {frozenset()}
            return len(numbers) > 1 or (len(grid) > 1 and space != "entrez")

        groups = UnionFind()
        shared = {}
        for (_, link), positions in claims.items():
            if len(positions) > 1:
                # An accession that UniProt has split is still listed by each of the entries that replaced it.
                heirs = [p for p in positions if any(own.startswith("uniprot:") for own in genes[p].primaries - {link})]
                if conflict(positions) or (space in PROTEIN_NAMESPACES and len(heirs) > 1):
                    self._doubtful.setdefault(link, []).extend(genes[position].records[0] for position in positions)
                else:
                    groups.union(*positions)
                    shared[positions[0]] = link
        absorbed = set()
        for group in groups.to_sets():
            first, *rest = sorted(group)
            if conflict(group) or self._bridged(genes, group, space):
                link = min(shared[position] for position in group if position in shared)
                self._doubtful.setdefault(link, []).extend(genes[position].records[0] for position in group)
                continue
            for position in rest:
                genes[first].absorb(genes[position])
            absorbed.update(rest)
        return [gene for position, gene in enumerate(genes) if position not in absorbed]

    @staticmethod
    def _bridged(genes: list[Gene], group: set[int], space: str) -> bool:
        """Whether the group hangs together only by a protein that several genes encode."""
        named = [genes[position].within(space) for position in group]
        return space in GENE_NAMESPACES and not set.intersection(*named)

    def _name(self, genes: list[Gene], naming: str) -> list[Hashable]:
        """For each gene, what the mapping calls it, or else its best identifier that no other gene has."""
        options = []
        for gene in genes:
            first = {"symbol": sorted(gene.symbols), "systematic": sorted(gene.within("locus"))}.get(naming, [])
            spaces = ("uniprot", "locus", "entrez", "biogrid")
            found = [*first, *(link for space in spaces for link in sorted(gene.within(space))), min(gene.primaries)]
            options.append(list(dict.fromkeys(map(_bare, found))))
        uses = Counter(option for found in options for option in found)
        owners = Counter(_bare(own) for gene in genes for own in gene.primaries)
        mapped = [self._mapped(gene) for gene in genes] if self.mapping else [None] * len(genes)
        species_by_label = defaultdict(set)
        for gene, label in zip(genes, mapped, strict=True):
            species_by_label[label].add(gene.species)

        labels: list[Hashable] = []
        for gene, found, label in zip(genes, options, mapped, strict=True):
            if label is None or len(species_by_label[label] - {0}) > 1:
                own = set(map(_bare, gene.primaries))
                unique = (option for option in found if uses[option] == 1 or (option in own and owners[option] == 1))
                fallback = next(unique, f"{_bare(min(gene.primaries))} ({gene.species})")
                if label is not None:
                    self._doubt(str(label), {*self.ambiguous.get(str(label), ()), fallback})
                label = fallback
            labels.append(label)
        return labels

    def _mapped(self, gene: Gene) -> Hashable | None:
        for names in (gene.primaries, gene.links, gene.symbols):
            spellings = names if names is gene.symbols else {s for name in names for s in _spellings(name)}
            found = [self.mapping[spelling] for spelling in spellings if spelling in self.mapping]
            if found and len(labels := set().union(*([one for one in found if len(one) == 1] or found))) == 1:
                return labels.pop()
            if found and names is not gene.primaries:
                self._doubt(_bare(min(gene.primaries)), labels)
                return None
        return None


def _spellings(identifier: str) -> list[str]:
    """How a user may write an identifier. A bare number is taken for Entrez's, never BioGRID's."""
    space, _, value = identifier.partition(":")
    return [identifier, value] if value and (space == "entrez" or not value.isdecimal()) else [identifier]

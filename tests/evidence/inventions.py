"""Invented rows in the databases' formats, and evidence in a form that is easy to compare."""

TAB3 = [
    "#BioGRID Interaction ID",
    *(
        f"{column} Interactor {side}"
        for column in ("Entrez Gene", "BioGRID ID", "Systematic Name", "Official Symbol", "Synonyms", "Organism ID")
        for side in "AB"
    ),
    *("SWISS-PROT Accessions Interactor A", "SWISS-PROT Accessions Interactor B"),
    *("Experimental System", "Experimental System Type", "Publication Source", "Score"),
]
_PLACES = {"other": 2, "alias": 4, "taxid": 9, "role": 18, "molecule": 20, "xref": 22}
_SINGLE = {
    "method": 6,
    "paper": 8,
    "type": 11,
    "database": 12,
    "record": 13,
    "score": 14,
    "expansion": 15,
    "negative": 35,
}
BAIT, PREY = 'psi-mi:"MI:0496"(bait)', 'psi-mi:"MI:0498"(prey)'


def mitab(a, b, **cells):
    """A MITAB 2.7 row. Cells of the two interactors are given as pairs; a bare number stands for an accession."""
    row = [f"uniprotkb:{accession(one)}" if isinstance(one, int) else one for one in (a, b)] + ["-"] * 40
    usual = {"method": "0018", "type": "0915", "database": "0469", "paper": "pubmed:1", "taxid": (9606, 9606)}
    for name, value in (usual | {"role": (BAIT, PREY)} | cells).items():
        if name in _PLACES:
            row[_PLACES[name] : _PLACES[name] + 2] = [f"taxid:{one}" if name == "taxid" else one for one in value]
        else:
            row[_SINGLE[name]] = f'psi-mi:"MI:{value}"(term)' if value.isdecimal() else value
    return "\t".join(row) + "\n"


def accession(number):
    return f"Q{number:05}"


def gene(number, **cells):
    """A BioGRID interactor's cells."""
    usual = {"entrez": number, "id": 100 + number, "locus": "-", "symbol": f"GEN{number}", "synonyms": "-"}
    return list(map(str, (usual | {"taxid": 9606, "uniprot": accession(number)} | cells).values()))


def tab3(*rows):
    """A BioGRID file from rows of two genes, and optionally the system, its type and the publication."""
    lines = [TAB3]
    for a, b, *rest in rows:
        a, b = (gene(one) if isinstance(one, int) else one for one in (a, b))
        rest += ["Two-hybrid", "physical", "PUBMED:1", "-"][len(rest) :]
        lines.append(["1", *(cell for both in zip(a, b, strict=True) for cell in both), *rest])
    return "".join("\t".join(line) + "\n" for line in lines)


def term(tag, number):
    return f'<{tag}><xref><primaryRef db="psi-mi" id="MI:{number}"/></xref></{tag}>'


def psi_xml(interactions, compact):
    """PSI-MI XML from tuples of bait, preys, paper, method and whether the result is negative."""
    molecules = {
        n: f'<interactor id="{n}"><xref><primaryRef db="uniprotkb" id="{accession(n)}" refType="identity"/></xref>'
        f'{term("interactorType", "0326")}<organism ncbiTaxId="9606"/></interactor>'
        for bait, preys, *_ in interactions
        for n in (bait, *preys)
    }
    experiments, body = [], []
    for number, (bait, preys, paper, method, negative) in enumerate(interactions, 1000):
        experiments.append(
            f'<experimentDescription id="{number}"><bibref><xref><primaryRef db="pubmed" id="{paper}"/></xref>'
            f"</bibref>{term('interactionDetectionMethod', method)}</experimentDescription>"
        )
        participants = "".join(
            f"<participant>{f'<interactorRef>{n}</interactorRef>' if compact else molecules[n]}<experimentalRoleList>"
            f"{term('experimentalRole', role)}</experimentalRoleList></participant>"
            for n, role in [*((prey, "0498") for prey in preys), (bait, "0496")]
        )
        body.append(
            f"<interaction><experimentList>{f'<experimentRef>{number}</experimentRef>' if compact else experiments[-1]}"
            f"</experimentList><participantList>{participants}</participantList>{term('interactionType', '0915')}"
            f"<negative>{str(negative).lower()}</negative></interaction>\n"
        )
    lists = f"<experimentList>{''.join(experiments)}</experimentList>"
    lists += f"<interactorList>{''.join(molecules.values())}</interactorList>"
    return (
        f'<entrySet xmlns="net:sf:psidev:mi"><entry>{lists * compact}\n'
        f"<interactionList>{''.join(body)}</interactionList></entry></entrySet>"
    )


def support(evidence):
    """How many experiments report each pair, by "a-b"."""
    return {f"{evidence.nodes[a]}-{evidence.nodes[b]}": count for a, b, count in evidence.pairs.to_numpy().tolist()}


def negatives(evidence):
    return [f"{evidence.nodes[a]}-{evidence.nodes[b]}" for a, b in evidence.negatives[["a", "b"]].to_numpy()]


def adds_up(evidence):
    accounts = [evidence.account, *evidence.account["inputs"]]
    whole = all(one["rows"] == one["kept"] + one["merged"] + sum(one["set_aside"].values()) for one in accounts)
    return whole and accounts[0]["rows"] == sum(one["rows"] for one in accounts[1:])

import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.errors import InputError, InputWarning
from edgewise.evidence import tabbed
from tests.evidence.inventions import BAIT, PREY, accession, adds_up, gene, mitab, negatives, psi_xml, support, tab3

pytestmark = pytest.mark.filterwarnings("error::edgewise.errors.InputWarning")


def test_case_01_one_paper_in_two_databases(cases):
    evidence = ew.read(cases / "01_same_paper.mitab27.txt", cases / "01_same_paper.tab3.txt")
    assert support(evidence) == {"Q0ZZ01-Q0ZZ02": 1, "Q0ZZ01-Q0ZZ03": 1, "Q0ZZ01-Q0ZZ04": 1}
    assert evidence.experiments.to_numpy().tolist() == [["MI:0007", "affinity purification", "99000001", 1]]
    assert evidence.symbols == {"Q0ZZ01": "GEN1", "Q0ZZ02": "GEN2", "Q0ZZ03": "GEN3"}
    assert (evidence.account["kept"], evidence.account["merged"]) == (3, 2)
    assert set(evidence.records["method"]) == {"MI:0004", "MI:0007"}


def test_case_02_a_cross_species_record_in_two_downloads(cases):
    files = cases / "02_human.tab3.txt", cases / "02_mouse.tab3.txt"
    human = ew.read(*files, organism=9606, names="symbol")
    assert support(human) == {"GEN1-GEN2": 1}
    assert human.account["set_aside"] == {"cross-species": 1, "other organism": 1}
    assert human.account["rows"] - human.account["merged"] == 3
    with pytest.warns(InputWarning, match="mixes organisms|share almost no nodes"):
        assert support(ew.read(*files, names="symbol")) == {"GEN1-GEN2": 1, "Gen1-Gen2": 1}


def test_case_04_biogrid_identifiers(cases):
    path = cases / "04_biogrid_ids.mitab25.txt"
    assert support(ew.read(path)) == {"Q0ZZ01-Q0ZZ02": 1, "Q0ZZ01-biogrid:990002": 1}
    assert list(support(ew.read(path, interaction_type="genetic"))) == ["Q0ZZ01-Q0ZZ03", "Q0ZZ02-Q0ZZ03"]
    assert list(support(ew.read(path, interaction_type="MI:0794"))) == ["Q0ZZ01-Q0ZZ03"]
    with pytest.raises(InputError, match="cannot be fitted together"):
        ew.read(path, interaction_type=["physical", "genetic"])
    with pytest.raises(InputError, match=r"No row has the type MI:0403.*MI:0407"):
        ew.read(path, interaction_type="MI:0403")
    with pytest.raises(InputError, match="not an interaction type"):
        ew.read(path, interaction_type="MI:0018")


def test_case_05_dashes_a_doi_and_a_stray_quote(cases):
    evidence = ew.read(cases / "05_dashes_and_doi.tab3.txt")
    assert (evidence.account["kept"], len(evidence.nodes)) == (3, 4)
    assert set(evidence.records["publication"]) == {"doi:10.5555/example.1", "doi:10.5555/example.2", "99000001"}
    assert evidence.reports["score"].dropna().tolist() == [-2.5]


def test_case_07_negatives(cases):
    evidence = ew.read(cases / "07_negative.mitab27.txt")
    assert (list(support(evidence)), negatives(evidence)) == (["Q0ZZ01-Q0ZZ02", "Q0ZZ01-Q0ZZ04"], ["Q0ZZ01-Q0ZZ03"])
    assert "Q0ZZ01-2-Q0ZZ02" in negatives(ew.read(cases / "07_negative.mitab27.txt", keep_isoforms=True))


def test_case_09_a_complex_in_xml(cases):
    compact, expanded = cases / "09_complex_compact25.xml", cases / "09_complex_expanded30.xml"
    evidence = ew.read(compact, pool_below=0)
    assert evidence.equals(ew.read(expanded, pool_below=0))
    assert list(support(evidence)) == ["Q0ZZ01-Q0ZZ03", "Q0ZZ02-Q0ZZ03", "Q0ZZ03-Q0ZZ04"]
    assert evidence.reports["a_is_bait"].tolist() == [False, False, True]
    assert negatives(evidence) == ["Q0ZZ05-Q0ZZ06"]
    assert evidence.experiments["publication"].iloc[evidence.negatives["experiment"]].tolist() == ["99000002"]
    assert len(ew.read(expanded, expand="matrix").pairs) == 6


@pytest.mark.parametrize(
    ("system", "method", "votes"),
    [
        ("Affinity Capture-MS", "0676", 1),
        ("Reconstituted Complex", "0007", 1),
        ("Two-hybrid", "0397", 1),
        ("Co-purification", "0007", 1),
        ("PCA", "0112", 1),
        ("Two-hybrid", "0045", 1),
        ("Two-hybrid", "0686", 1),
        ("Two-hybrid", "0007", 2),
    ],
)
def test_a_paper_votes_once_for_each_family(write, system, method, votes):
    evidence = ew.read(write("a.txt", tab3((1, 2, system))), write("b.txt", mitab(2, 1, method=method)))
    assert support(evidence) == {"Q00001-Q00002": votes}


def test_a_parent_term_that_the_same_database_uses_for_another_assay_stays_apart(write):
    biogrid = write("a.txt", tab3((1, 2, "Two-hybrid"), (1, 2, "PCA")))
    assert support(ew.read(biogrid, write("b.txt", mitab(1, 2)))) == {"Q00001-Q00002": 2}


def test_a_doi_and_a_pubmed_number_are_one_paper(write):
    biogrid = write("a.txt", tab3((1, 2, "Two-hybrid", "physical", "DOI:10.5555/AB")))
    intact = write("b.txt", mitab(1, 2, paper='doi:"10.5555/ab"|pubmed:7') + mitab(1, 2, paper="pubmed:7|imex:IM-1"))
    mint = write("c.txt", mitab(1, 2, paper="imex:IM-1|pubmed:unassigned5"))
    assert list(ew.read(biogrid, intact, mint, pool_below=0).experiments.index) == ["7 MI:0018"]


def test_a_published_screen_of_the_users_does_not_vote_again(write):
    own = write("own.csv", "bait,prey,experiment,pmid,method\nGEN1,GEN2,mine,1,Y2H\n")
    assert list(ew.read(own, write("a.txt", tab3((1, 2), (1, 3)))).experiments.index) == ["mine"]


def test_a_row_that_lists_several_papers(write):
    row = mitab(1, 2, paper="pubmed:1|pubmed:2", method='psi-mi:"MI:0018"(a)|psi-mi:"MI:0096"(b)')
    from_dip = row.replace("MI:0469", "MI:0465")  # whose lists are aligned
    assert list(ew.read(write("a.txt", from_dip)).experiments.index) == ["1 MI:0018", "2 MI:0096"]
    assert list(ew.read(write("b.txt", row), pool_below=0).experiments.index) == ["1", "2"]


def test_users_merge_and_split_experiments(write):
    path = write("a.txt", mitab(1, 2, method="0006") + mitab(1, 2, method="0096") + mitab(1, 2, paper="pubmed:2"))
    split = write("split.csv", "pmid,method,name\n1,MI:0019,co-IP\n1,,the rest\n")
    assert list(ew.read(path, experiments=split).experiments.index) == ["2 MI:0018", "co-IP", "the rest"]
    assert list(ew.read(path, experiments={1: "lab", "2 MI:0018": "lab"}).experiments.index) == ["lab"]
    with pytest.warns(InputWarning, match="no kept row belongs to them: '3'"):
        ew.read(path, experiments={3: "lab"})


def test_synonyms_and_other_species_never_merge(write):
    biogrid = write("a.txt", tab3((gene(1, synonyms="GEN2|OLD"), 2), (gene(3, symbol="GEN1", taxid=10090),) * 2))
    with pytest.warns(InputWarning, match="Gen2 and GEN2"):
        evidence = ew.read(
            biogrid, write("own.csv", "a,b\nOLD,GEN2\nGEN1,uniprotkb:Q00002-2\n1,Gen2\n"), organism="human"
        )
    assert support(evidence) == {"Gen2-Q00001": 1, "OLD-Q00002": 1, "Q00001-Q00002": 2}


def test_one_protein_of_two_genes_is_listed_and_joins_neither(write):
    biogrid = write("a.txt", tab3((gene(1, uniprot="Q00009"), 3), (gene(2, uniprot="Q00009"), 3)))
    with pytest.warns(InputWarning, match="Q00009"):
        evidence = ew.read(biogrid, write("b.txt", mitab(9, 3)))
    assert evidence.account["ambiguous"] == {"Q00009": ["Q00009", "entrez:1", "entrez:2"]}
    assert len(evidence.pairs) == 3


def test_accessions_of_one_gene_are_one_node(write):
    biogrid = write("a.txt", tab3((gene(1, uniprot="Q00001|Q00005"), 3)))
    intact = write("b.txt", mitab(5, 3, paper="pubmed:2") + mitab("uniprotkb:Q00001-PRO_0000001", 3, paper="pubmed:3"))
    assert support(ew.read(biogrid, intact, pool_below=0)) == {"Q00001-Q00003": 3}


def test_a_split_accession_does_not_join_its_heirs(write):
    rows = mitab(1, 3, other=("uniprotkb:Q00009", "-")) + mitab(2, 3, other=("uniprotkb:Q00009", "-"))
    with pytest.warns(InputWarning, match="Q00009"):
        assert len(ew.read(write("a.txt", rows)).nodes) == 3


def test_yeast_strains_and_systematic_names(write):
    genes = (gene(n, locus=f"YZZ00{n}W", uniprot="-", taxid=559292) for n in (1, 2))
    aliases = tuple(f"uniprotkb:YZZ00{n}W(locus name)" for n in (1, 2))
    files = write("a.txt", tab3(tuple(genes))), write("b.txt", mitab(1, 2, alias=aliases, taxid=(4932, 559292)))
    for organism in (4932, "559292", "S. cerevisiae"):
        assert support(ew.read(*files, organism=organism, names="systematic")) == {"YZZ001W-YZZ002W": 1}
    with pytest.raises(InputError, match=r"organism 9606 Homo sapiens. The files have 4932 Saccharomyces"):
        ew.read(*files, organism=9606)


def test_strains_that_are_not_known_are_named(write):
    path = write("a.txt", mitab(1, 2, taxid=(777, 777)) + mitab(3, 4, taxid=(778, 778)))
    with pytest.warns(InputWarning, match=r"set aside: 778 \(1\)"):
        ew.read(path, organism=777)


def test_a_mapping_joins_sources_that_share_no_names(write):
    files = write("a.txt", mitab(1, 2) + mitab(1, 3)), write("own.csv", "a,b\nalpha,beta\ntwin,beta\n")
    with pytest.warns(InputWarning, match=r"share almost no nodes.*own.csv \(0 of 3\)"):
        ew.read(*files)
    mapping = write("ids.tsv", "orf\tgene\tuniprot\nY1\talpha\tQ00001\nY2\tbeta\tQ00002\nY4\ttwin\t\nY5\ttwin\t\n")
    with pytest.warns(InputWarning, match=r"twin \(Y4 or Y5\)"):
        assert support(ew.read(*files, mapping=mapping)) == {"Q00003-Y1": 1, "Y1-Y2": 2, "Y2-twin": 1}


def test_every_row_is_accounted_for(write):
    rows = [
        mitab(1, 2, score="intact-miscore:0.4|author score:7.5"),
        mitab(2, 1, score="author score:high"),
        mitab(1, 1),
        mitab(1, "-"),
        mitab(1, 3, taxid=(9606, 10090)),
        mitab(1, 'chebi:"CHEBI:1"'),
        mitab(1, 4, molecule=('psi-mi:"MI:0326"(protein)', 'psi-mi:"MI:0320"(rna)')),
        mitab(1, 5, type="0403"),
        mitab(1, 6),
    ]
    evidence = ew.read(write("a.txt", "".join(rows)), nodes=["Q00001", "Q00002", "Q00009"])
    assert evidence.account["set_aside"] == {
        "self-interaction": 2,
        "cross-species": 1,
        "non-protein partner": 2,
        "other interaction type": 1,
        "not in the list of nodes": 1,
    }
    assert adds_up(evidence)
    assert evidence.reports.iloc[0].tolist() == [0, 0, 1, True, True, 7.5]


def test_biogrid_systems(write):
    systems = ["Affinity Capture-RNA", "Co-localization", "Co-crystal Structure", "Something New"]
    path = write("a.txt", tab3(*((1, n, system) for n, system in enumerate(systems, 2)), (1, 6, "New Too", "genetic")))
    assert list(support(ew.read(path))) == ["Q00001-Q00004", "Q00001-Q00005"]
    direct = ew.read(path, interaction_type="direct")
    assert (list(support(direct)), direct.reports["a_is_bait"].any()) == (["Q00001-Q00004"], False)
    assert list(support(ew.read(path, interaction_type="genetic"))) == ["Q00001-Q00006"]


def test_complexes_are_expanded_as_asked_whatever_the_file_did(write):
    spokes = [mitab(1, n, expansion="1060", record="intact:EBI-1") for n in (2, 3, 4)]
    matrix = [mitab(1, n, expansion="1061", record="intact:EBI-1") for n in (2, 3, 4)]
    matrix += [
        mitab(a, b, expansion="1061", record="intact:EBI-1", role=(PREY, PREY)) for a, b in [(2, 3), (2, 4), (3, 4)]
    ]
    bipartite = [
        mitab("complex:x", n, expansion="bipartite", role=("-", PREY if n > 1 else BAIT)) for n in (1, 2, 3, 4)
    ]
    for expand, pairs in [("spoke", 3), ("matrix", 6)]:
        first, *others = (ew.read(write("a.txt", "".join(rows)), expand=expand) for rows in (spokes, matrix, bipartite))
        assert len(first.pairs) == pairs
        assert all(first.equals(other) and adds_up(other) for other in others)


def test_mitab_as_it_is_found(write):
    rows = [mitab(1, 2), mitab(1, 3, alias=('x:"a\tb|c"(gene name synonym)', "-"))]
    clean = ew.read(write("a.txt", "".join(rows)))
    header = "\t".join(["#ID(s) interactor A"] + ["column"] * 41) + "\n"
    for content in [
        f"\ufeff{header}{rows[0]}\n{header}{rows[1]}".replace("\n", "\r\n"),
        "\ufeff" + "".join(rows).rstrip("\n"),
        "".join(
            "\t".join('"' + cell.replace('"', '""') + '"' for cell in mitab(1, n)[:-1].split("\t")) + "\n"
            for n in (2, 3)
        ),
        "A title\n" + header[1:] + "".join(rows),
        "".join(row.replace("\n", "\textra\tcolumns\n") for row in rows),
    ]:
        assert ew.read(write("a.txt", content)).equals(clean)


def test_blocks_and_a_full_cache_change_nothing(write, monkeypatch):
    path = write("a.txt", "".join(mitab(n % 700, n % 11, paper=f"pubmed:{n % 5}") for n in range(2000)))
    whole = ew.read(path)
    for name, value in [("MAX_LINE_BYTES", 5000), ("_BLOCK_CELLS", 420), ("_SLOTS", 64)]:
        monkeypatch.setattr(tabbed, name, value)
    assert ew.read(path).equals(whole)
    assert len(whole.nodes) == 700


interactions = st.lists(
    st.tuples(
        st.integers(1, 6),
        st.lists(st.integers(1, 6), min_size=1, max_size=3, unique=True),
        st.integers(1, 3),
        st.sampled_from(["0018", "0397", "0004", "0007"]),
        st.booleans(),
    ),
    min_size=1,
    max_size=8,
)


@given(interactions, st.booleans(), st.sampled_from(["spoke", "matrix"]), st.randoms())
def test_xml_and_shuffled_mitab_agree_and_copies_add_nothing(tmp_path_factory, found, compact, expand, random):
    rows = [
        mitab(bait, prey, paper=f"pubmed:{paper}", method=method, negative=str(no), record=f"x:{n}", expansion="1060")
        for n, (bait, preys, paper, method, no) in enumerate(found)
        for prey in preys
    ]
    random.shuffle(rows)
    warnings.simplefilter("ignore", InputWarning)
    folder = tmp_path_factory.mktemp("formats")
    (folder / "a.txt").write_text("".join(rows))
    (folder / "a.xml").write_text(psi_xml(found, compact))
    first, *others = (
        ew.read(*(folder / name for name in names), expand=expand)
        for names in (["a.txt"], ["a.xml"], ["a.xml", "a.txt"])
    )
    assert all(first.equals(other) and adds_up(other) for other in others)
    assert ew.read(first).equals(first)
    if expand == "spoke":
        stated = {frozenset((bait, prey)) for bait, preys, *_, no in found for prey in preys if not no and prey != bait}
        assert len(first.pairs) == len(stated)


@given(
    st.lists(st.sets(st.integers(1, 5), max_size=2), min_size=2, max_size=4),
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 7), st.integers(1, 4)), min_size=1, max_size=5),
    st.randoms(),
)
def test_cross_references_never_join_two_genes_in_any_order(tmp_path_factory, genes, proteins, random):
    warnings.simplefilter("ignore", InputWarning)
    partner = gene(99)
    biogrid = [
        (gene(n, uniprot="|".join(map(accession, own)) or "-", locus=f"L{n}"), partner)
        for n, own in enumerate(genes, 1)
    ]
    intact = [
        mitab(n, 99, other=(f"uniprotkb:{accession(old)}", "-"), alias=(f"uniprotkb:L{locus}(locus name)", "-"))
        for n, old, locus in proteins
    ]
    folder, found = tmp_path_factory.mktemp("genes"), []
    for names in ("ab", "ba"):
        (folder / "a").write_text(tab3(*random.sample(biogrid, len(biogrid))))
        (folder / "b").write_text("".join(random.sample(intact, len(intact))))
        found.append(ew.read(*(folder / name for name in names)))
    assert found[0].equals(found[1])
    assert found[0].account["ambiguous"] == found[1].account["ambiguous"]
    assert len(set(found[0].symbols.values())) == len(genes) + 1

import pytest

import edgewise as ew
from edgewise.evidence import ontology
from tests.evidence.inventions import adds_up

pytestmark = pytest.mark.filterwarnings("ignore::edgewise.errors.InputWarning")


def test_every_format_sample_reads(shared):
    files = sorted((shared / "data/formats").glob("*/*.gz"))
    found = {path.name: ew.read(path) for path in files}
    assert len(found) >= 30
    assert all(map(adds_up, found.values()))
    assert {name for name, evidence in found.items() if not evidence.account["kept"]} == {
        "22984071-participantSet.xml.gz",
        "intact_10049915.xml.gz",  # modelled
        "gaba_receptor_abstract.xml.gz",
    }
    together = ew.read(*files)
    assert together.equals(ew.read(*reversed(files)))
    assert ew.read(together).equals(together)


@pytest.mark.parametrize("expand", ["spoke", "matrix"])
@pytest.mark.parametrize(
    "names",
    [
        ("mitab/10075675.txt", "xml25/10075675.xml"),
        ("mitab/19696444_27.txt", "xml25/19696444.xml"),
        ("xml25/10523676-compact.xml", "xml25/10523676-expand.xml"),
    ],
)
def test_two_forms_of_one_paper_give_the_same_evidence(shared, names, expand):
    first, second = (ew.read(shared / f"data/formats/{name}.gz", expand=expand) for name in names)
    assert len(first.reports)
    assert first.equals(second)


def test_yeast(shared):
    evidence = ew.read(shared / "data/yeast/physical.tsv.gz")
    assert (len(evidence.experiments), len(evidence.pairs), len(evidence.nodes)) == (54, 94_305, 5_971)
    assert evidence.account["set_aside"] == {"self-interaction": 2_965}
    both = [shared / f"data/yeast/{kind}.tsv.gz" for kind in ("physical", "genetic")]
    assert ew.read(*both).equals(evidence)
    assert set(ew.read(*both, interaction_type="MI:0794").records["type"]) == {"MI:2370"}


def test_our_terms_agree_with_the_ontology(shared):
    ours, full = ontology.builtin(), ontology.read_ontology(shared / "data/formats/psi-mi.obo.gz")
    for root in ("MI:0001", "MI:0190", "MI:0313"):
        assert ours.descendants(root) == full.descendants(root)
    for term in ours.parents:
        assert ours.ancestors(term) == full.ancestors(term) & set(ours.parents)
    assert len(ours.descendants("MI:0915")) == 72
    assert ours.descendants("MI:0794") == {"MI:0794", "MI:2370", "MI:2377"}
    assert all(term in ours.descendants("MI:0001") for term in ontology.FAMILIES)
    assert all(method in ours and kind in ours for method, kind in ontology.SYSTEMS.values())

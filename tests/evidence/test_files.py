import gzip
import hashlib
import io
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.errors import InputError
from edgewise.evidence import complexes, files, xml_stream
from tests.evidence.inventions import adds_up, mitab, psi_xml, support, tab3

XML = psi_xml([(1, [2, 3], 1, "0007", False), (2, [3], 2, "0018", False)], compact=True)
ROWS = "".join(mitab(1, n) for n in range(2, 6))


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_an_archive_of_mixed_members_is_read_like_its_files(write):
    members = {"a.xml": XML, "b.txt": ROWS, "c.tab3.txt": tab3((1, 7)), "d.csv": "a,b\nGEN1,Q00003\n"}
    loose = ew.read(*(write(name, content) for name, content in members.items()))
    members["inner.zip"] = zipped({"b.txt.gz": gzip.compress(members.pop("b.txt").encode())})
    data = zipped(members | {"README.txt": "About these files", "__MACOSX/._a.xml": "\0"})
    packed = ew.read(write("all.zip", data))
    assert packed.equals(loose)
    assert packed.account["inputs"][0]["sha256"] == hashlib.sha256(data).hexdigest()
    assert "README.txt" in packed.summary()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", " is empty"),
        ("bait,prey\n", " has a header but no rows"),
        ("bait,partner\nA,B\n", " needs two columns of nodes.*'bait', 'partner'"),
        ("<!DOCTYPE html><html></html>", " is XML or a web page"),
        (gzip.compress(ROWS.encode())[:-20], " is cut short"),
        (zipped({"a.txt": ROWS})[:-30], " is cut short"),
        (zipped({"README": "text"}), " holds no file"),
        (zipped({"a.txt": ROWS[:-60]}), "/a.txt, line 4: expected 42 columns"),
        (ROWS + "\nuniprotkb:Q1\tuniprotkb:Q2\n" + ROWS, ", line 6: expected 42 columns, but found 2"),
        ("uniprotkb:Q1\tuniprotkb:Q2\n" + ROWS, ", line 1: expected 42 columns"),
        (ROWS.replace("\n", "\r"), " ends its lines with carriage returns"),
        (ROWS.replace("\t", ";"), " is MITAB that is no longer tab-separated"),
        (mitab(1, 2, negative="true").replace("-\t-\ttrue", "-\ttrue"), " seems to lack a column"),
        (tab3(), " has a header but no rows"),
        (tab3((1, 2)) + "1\t2\n", ", line 3: expected 19 columns"),
        (tab3((1, 2)).replace("Publication Source", "Other"), ", line 1: BioGRID's column 'Publication Source'"),
        (XML[:-40], ", line 3: malformed XML"),
        (XML.replace("</negative>", "</negativ>"), ", line 2: malformed XML"),
        (
            XML.replace("<interactorRef>2<", "<interactorRef>9<"),
            ", line 2: the entry has no interactor with the id '9'",
        ),
        (XML.replace("false", "&e;"), ", line 2: malformed XML"),
        ("<entrySet>" + "<a>" * 300, ", line 1: malformed XML.*depth"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(ROWS.encode())))), " lies deeper than the limit"),
        (ROWS + "x" * 2**23, ", line 5: this is longer than the limit"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "packed",
)
def test_faults_name_the_file_and_the_place(write, content, message):
    with pytest.raises(InputError, match=f"download{message}"):
        ew.read(write("download", content))


@pytest.mark.parametrize("root", ["entrySet", "graphml"])
@pytest.mark.parametrize("declaration", ['[<!ENTITY e SYSTEM "{}">]', '[<!ENTITY e "MARKER">]', 'SYSTEM "{}"'])
def test_entities_are_never_expanded(write, root, declaration):
    other = write("other.txt", '<!ENTITY e "MARKER">')
    path = write("a.xml", f"<!DOCTYPE {root} {declaration.format(other.as_uri())}><{root}><entry>&e;</entry></{root}>")
    with pytest.raises(InputError, match="declares XML entities") as refusal:
        ew.read(path)
    assert "MARKER" not in str(refusal.value)


@pytest.mark.parametrize(
    ("module", "limit", "content"),
    [
        (files, "MAX_UNPACKED_BYTES", gzip.compress(ROWS.encode())),
        (files, "MAX_MEMBERS", zipped(dict.fromkeys("abcd", ROWS))),
        (xml_stream, "MAX_ELEMENT_BYTES", "<entrySet><a>text</a>"),
        (complexes, "MAX_MATRIX_PAIRS", XML),
    ],
    ids=["size", "members", "element", "pairs"],
)
def test_limits(write, monkeypatch, module, limit, content):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="limit"):
        ew.read(write("a", content))


def test_a_zip_that_unpacks_to_far_more_than_its_size_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "ANY_RATIO_BYTES", 0)
    with pytest.raises(InputError, match="500 times its own size"):
        ew.read(write("a.zip", zipped({"a.txt": "\n" * 2**22})))


def test_a_newer_ontology(write):
    path = write("a.txt", mitab(1, 2, type="9001") + mitab(1, 3, type="0914"))
    newer = write("new.obo", "[Term]\nid: MI:0914\nis_a: MI:0190 ! type\n\n[Term]\nid: MI:9001\nis_a: MI:0914 ! x\n")
    assert "MI:9001 (1)" in ew.read(path).summary()
    assert list(support(ew.read(path, ontology=newer))) == ["Q00001-Q00002", "Q00001-Q00003"]
    with pytest.raises(InputError, match="not the PSI-MI ontology"):
        ew.read(path, ontology=path)


@pytest.mark.filterwarnings("ignore::edgewise.errors.InputWarning")
@pytest.mark.parametrize(
    "whole",
    [XML, ROWS, tab3((1, 2), (2, 3)), "a;b;pmid;score\nA;B;1;0,5\nB;C;2;1\n", zipped({"a.txt": ROWS})],
    ids=["xml", "mitab", "tab3", "table", "zip"],
)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path_factory, whole, data):
    content = whole.encode() if isinstance(whole, str) else whole
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.sampled_from([0, 1, 7, 60, len(content)]))
    path = tmp_path_factory.mktemp("damaged") / "file"
    path.write_bytes(
        content[:start] + data.draw(st.sampled_from([b"", *(bytes([c]) for c in b'\t\n"|<-\0\xff')])) + content[end:]
    )
    with suppress(InputError):
        assert adds_up(ew.read(path))

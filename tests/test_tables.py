import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewise import tables
from edgewise.errors import InputError, InputWarning
from edgewise.tables import read_table, write_table


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("header", [True, lambda keys: "id" in keys])
@pytest.mark.parametrize(
    "content",
    [
        "id,x,y\n007,1.5,2\nNA,-3,NA\n",
        "\ufeffid;x;y\r\n007;1,5;2\r\nNA;-3;\r\n",
        "id\tx\ty\r007\t1,5\t2\rNA\t\N{MINUS SIGN}3\tNA",
        "My screen, 2020\n\nid,x,y\n007,1.5,2\n\n  \nNA,-3,NA\n,,\n",
        "My screen;;\n;;\nid;x;y\n007;1.5;2\nNA;-3;NA\n",
        "# one, two, three\n# four\nid,x,y\n007,1.5,2\n# a remark\nNA,-3,NA\n",
        'id, x, y\n"007", "1.5", 2\nNA , -3, NA\n',
        "id,x,y\n007,1.5,2,\nNA,-3,NA,\n",
        ",id,x,y,,\n,007,1.5,2,,\n,NA,-3,NA,,\n",
        "sep=;\nid;x;y\n007;1,5;2\nNA;-3;NA\n",
        "id   x    y\n007  1.5  2\n NA  -3   NA \n",
        gzip.compress(b"id|x|y\n007|1.5|2\nNA|-3|NA\n", mtime=0),
    ],
)
def test_tables_as_people_save_them(read, content, header):
    table = read(content, header=header)
    assert table.columns == ["id", "x", "y"]
    assert list(table.text("id")) == ["007", "NA"]
    np.testing.assert_array_equal(table.numbers(["x", 2]), [[1.5, 2], [-3, np.nan]])


@pytest.mark.parametrize(
    "content", ['"x" "y"\n"s 1" 1 2\n"s2" 3 4\n', "x\ty\ns 1\t1\t2\ns2\t3\t4\n", ",x,y\ns 1,1,2\ns2,3,4\n"]
)
def test_row_names_without_a_header_cell(read, content):
    table = read(content)
    assert table.columns == ["", "x", "y"]
    assert list(table.text(0)) == ["s 1", "s2"]
    assert list(table.is_numeric()) == [False, True, True]


def test_one_column_without_a_header(read):
    assert list(read("heat shock 70\nB\n\nC, D\nE\n", header=False).text(0)) == ["heat shock 70", "B", "C, D", "E"]


def test_lines_count_titles_empty_rows_and_cells_that_span_lines(read):
    table = read('Title\n\nGene Name,note\nA,"two\nlines"\n\nB,x\n')
    assert list(table.lines) == [4, 7]
    assert table.require("symbol", "gene_name") == "Gene Name"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,x\nA,1\nB,2\nC\nD,4\n", "line 4: expected 2 columns"),
        ('a,x\nA,1\nB,"2\nC,3\n', "line 3: a quotation mark"),
        ("a,x\nA,1\nB,high\n", "line 3, column 'x': 'high' is not a number"),
        ("a\tx\nA\t1,234\nB\t12\n", "line 2.*thousands"),
        ("a;x\nA;1,2\nB;1.2\n", "line 2.*decimal point"),
        ("a,y\nA,1\n", "no column 'x'"),
        ("a,x,X\nA,1,2\n", "more than one column"),
        (b"a,x\n\0\0,1\n", "neither text nor a workbook"),
        (gzip.compress(b"a,x\nA,1\n", mtime=0)[:-9], "cut short"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=f"table.txt.*{message}"):
        (table := read(content)).numbers(table.require("x"))


def test_a_missing_file_and_an_oversized_one(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "none.csv")
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress(b"a,b\n" * 100))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("hits")
    for row in [["Screen"], [], ["id", "x"], ["007", 1.5], [7, None]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", header=lambda keys: "id" in keys)
    assert table.frame().to_dict("index") == {4: {"id": "007", "x": "1.5"}, 5: {"id": "7", "x": ""}}
    with pytest.warns(InputWarning, match="not 'hits'"):
        read_table(tmp_path / "book.xlsx")


def test_wide_table(read):
    values = np.random.default_rng(1).integers(3, size=(5, 70_000))
    rows = [[f"m{number}" for number in range(70_000)], *values.astype(str)]
    table = read("\n".join(map(",".join, rows)))
    np.testing.assert_array_equal(table.numbers(table.columns), values)


@given(st.lists(st.text("=+-@'\"\t\n,; #aé1", min_size=1, max_size=6).map(str.strip), min_size=1, max_size=6))
def test_written_text_is_never_a_formula_and_reads_back(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("written") / "table.tsv"
    write_table(pd.DataFrame({"=name": names, "x": -1.5}), path)
    raw = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    assert not any(cell.startswith(tuple("=+-@")) for cell in [*raw.columns, *raw.iloc[:, 0]])
    assert set(raw["x"]) == {"-1.5"}
    assert list(read_table(path).text("=name")) == names


def test_an_unnamed_last_column_does_not_shift_the_ids(tmp_path):
    (path := tmp_path / "table.csv").write_text("sample,x\ns1,0.5,7\ns2,0.25,8\n")
    with pytest.raises(InputError, match="one more cell"):
        read_table(path)
    path.write_text("sample,x\n1,s1,0.5\n2,s2,0.25\n")
    assert read_table(path).text("sample").tolist() == ["s1", "s2"]

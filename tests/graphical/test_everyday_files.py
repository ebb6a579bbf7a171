"""Expression matrices and spreadsheets as they really come."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from edgewise import InputError, graphical
from edgewise.cli.main import main
from edgewise.errors import InputWarning

pytestmark = pytest.mark.filterwarnings("ignore::edgewise.errors.InputWarning")


def links(table):
    return {"-".join(sorted(pair)) for pair in table[["a", "b"]].to_numpy()}


@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [
        ("29_geo_series_matrix.txt", (60, 6), {"g1-g2", "g2-g3", "g4-g5"}),
        ("30_featurecounts.txt", (40, 8), {"g1-g2"}),
        ("37_total_row.csv", (60, 6), set()),
    ],
)
@pytest.mark.parametrize("options", [[], ["--transpose"]])
def test_the_network_is_of_genes_alone(cases, tmp_path, name, shape, expected, options):
    assert graphical.read_measurements(cases / name).shape == shape
    options = [] if "total" in name else options
    assert CliRunner().invoke(main, ["learn", str(cases / name), "-q", "-o", str(tmp_path), *options]).exit_code == 0
    assert links(pd.read_csv(tmp_path / "edges.tsv", sep="\t")) == expected


def test_gct_and_frames_are_read_like_featurecounts(cases, tmp_path):
    frame = pd.read_csv(cases / "30_featurecounts.txt", sep="\t", comment="#")
    gct = frame.drop(columns=["Start", "End", "Strand", "Length"]).rename(
        columns={"Geneid": "Name", "Chr": "Description"}
    )
    (path := tmp_path / "counts.gct").write_text("#1.2\n8\t40\n" + gct.to_csv(sep="\t", index=False))
    expected = graphical.read_measurements(cases / "30_featurecounts.txt")
    for source in (path, frame, frame.set_index("Geneid")):
        pd.testing.assert_frame_equal(graphical.read_measurements(source), expected)


def test_counts_of_unequal_depth():
    rng = np.random.default_rng(1)
    level = rng.normal(6, 0.3, (60, 30))
    level[:, 1] = level[:, 0] + rng.normal(0, 0.1, 60)
    counts = pd.DataFrame(rng.poisson(np.exp(level + rng.normal(0, 0.7, (60, 1))))).add_prefix("g")
    with pytest.raises(InputError, match="raw counts"):
        graphical.read_measurements(counts)
    with pytest.warns(InputWarning, match="raw counts"):
        graphical.column_types(counts)
    with pytest.warns(InputWarning, match="divided by their sample's depth"):
        data = graphical.read_measurements(counts.T.add_prefix("s").rename_axis("gene"))
    np.testing.assert_array_equal(data, graphical.read_measurements(counts, counts=True))
    strong = np.argwhere(np.triu(data.corr().abs() > 0.5, 1))
    assert strong.tolist() == [[0, 1]]


def test_genes_in_rows(cases):
    assert graphical.read_measurements(cases / "37_genes_in_rows.csv").shape == (12, 300)
    assert graphical.read_measurements(cases / "37_genes_in_rows.csv", transpose=False).shape == (300, 12)


@pytest.mark.parametrize(
    ("name", "message"), [("37_genes_in_rows.csv", "row for each gene"), ("37_total_row.csv", "'Total'")]
)
def test_a_frame_that_would_mislead_is_refused(cases, name, message):
    with pytest.raises(InputError, match=message):
        graphical.learn(pd.read_csv(cases / name, index_col=0))


def test_thousands_marks(cases):
    marked, clean = (graphical.read_measurements(cases / f"37_{name}.csv") for name in ("thousands", "reference"))
    pd.testing.assert_frame_equal(marked, clean)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1 234,5", "12"], [1234.5, 12]),
        (["1,234,567", "1,000"], [1234567, 1000]),
    ],
)
def test_formatted_numbers(cells, values):
    read = graphical.read_measurements(pd.DataFrame({"x": cells, "y": [5, 2]}))
    np.testing.assert_allclose(read["x"], values)


def test_names_that_start_like_numbers_are_words_in_bif(tmp_path):
    data = pd.DataFrame(np.random.default_rng(1).integers(2, size=(30, 3)), columns=["7157", "7SK", "1e5"])
    graphical.fit_parameters(nx.empty_graph(data.columns, nx.DiGraph), data).to_bif(tmp_path / "net.bif")
    assert set(re.findall(r"variable (\w+)", (tmp_path / "net.bif").read_text())) == {"X7157", "7SK", "X1e5"}

import os
import shutil

import arviz as az
import matplotlib.pyplot as plt
import networkx as nx
import pytest
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

import edgewise as ew
from edgewise import report
from edgewise.simulation import simulate

PLOTS = [name for name in report.__all__ if name.startswith("plot_")]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a report, and fail if it is large, asks for anything, logs anything, or overflows the window."""
    page, events = browser.new_page(viewport={"width": 1000, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))

    def open_report(path):
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        page.goto(path.as_uri())
        assert path.stat().st_size < 10e6
        assert page.evaluate("document.images.length >= 6 && [...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield open_report
    page.close()
    assert events == []


def test_the_yeast_report_in_a_browser(visit, shared, tmp_path):
    fit = ew.fit(ew.read(shared / "data/yeast/physical.tsv.gz"), "paper", random_seed=1, draws=200, progressbar=False)
    report.write_report(fit, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator(".banner").first.inner_text() == fit.verdict.message
    assert "The data break the model" in page.locator(".banner").last.inner_text()

    gene, table = fit.edges["a"][0], page.locator(".searchable").last
    table.locator("input").fill(gene.lower())
    top = fit.edges[:5000]
    assert table.locator("tbody tr:not([hidden])").count() == (top["a"] + top["b"]).str.contains(gene).sum() < 200


def test_names_stay_text_and_a_healthy_fit_is_not_flagged(visit, awkward_folder, awkward_names):
    page = visit(awkward_folder / "report.html")
    assert set(awkward_names) < set(page.locator("td").all_inner_texts())
    assert page.locator("script").count() == 1
    assert page.locator(".banner").count() == page.locator(".banner.good").count() == 2


def test_unmixed_chains_are_flagged_and_the_parts_shown(visit, structured_fit, tmp_path):
    report.write_report(structured_fit, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert "not converged" in page.locator(".banner").first.inner_text().lower()
    assert page.locator(".banner.good").count() == 0
    assert {"Modules", "Sticky nodes"} < set(page.locator("h2").all_inner_texts())


def test_three_thousand_experiments(visit, tmp_path):
    evidence = simulate(experiments=3, small_experiments=3900, random_seed=1).evidence
    assert len(evidence.experiments) >= 3000
    fit = ew.fit(evidence, "paper", random_seed=1, draws=10, tune=10, chains=2, cores=1, progressbar=False)
    report.write_report(fit, tmp_path / "report.html")
    assert visit(tmp_path / "report.html").evaluate("document.documentElement.scrollHeight") < 9000


@pytest.mark.parametrize("name", PLOTS)
def test_plots_leave_pyplot_alone_and_dollars_as_text(awkward_fit, name):
    before = plt.get_fignums(), dict(plt.rcParams)
    figure = getattr(report, name)(awkward_fit, *(["$x^$"] if name == "plot_network" else []))
    assert figure._repr_png_().startswith(b"\x89PNG")  # read as a formula, $x^$ would raise here
    assert (plt.get_fignums(), dict(plt.rcParams)) == before
    if name in ("plot_network", "plot_experiments", "plot_overlap"):
        assert any(r"\$x^\$" in text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("chains", [1, 2])
def test_the_least_evidence_still_gets_a_report(tmp_path, chains):
    evidence = ew.Evidence.from_graphs({"one": nx.Graph([("A", "B")]), "none": nx.empty_graph("ABC")})
    ew.fit(evidence, "paper", random_seed=1, draws=4, tune=0, chains=chains, progressbar=False).save(tmp_path)
    assert "too few to identify" in (tmp_path / "report.html").read_text()


def test_jupyter_and_arviz(awkward_fit):
    assert awkward_fit.verdict.message in awkward_fit._repr_html_()
    assert "false_negative_rate[=1+1]" in az.summary(awkward_fit.trace).index

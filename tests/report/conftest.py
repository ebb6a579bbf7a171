import pytest

import edgewise as ew
from edgewise.simulation import simulate

AWKWARD = ["<script>alert(1)</script>", "\"quoted\" & 'too'", "$x^$", "=1+1", "@SUM(A1)", "007", "NA", "a/b", "'=kept"]


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD


@pytest.fixture(scope="session")
def awkward_fit():
    """The best-connected nodes and all the experiments have names that other programs could misread."""
    frame = simulate(nodes=80, experiments=4, random_seed=1).evidence.to_frame()
    names = dict(zip(frame[["a", "b"]].stack().value_counts().index, AWKWARD, strict=False))
    names |= dict(zip(frame["experiment"].unique(), AWKWARD, strict=False))
    frame = frame[["a", "b", "experiment"]].map(lambda name: names.get(name, name))
    return ew.fit(ew.read(frame), "paper", random_seed=1, draws=600, tune=100, progressbar=False)


@pytest.fixture(scope="session")
def awkward_folder(awkward_fit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    awkward_fit.save(folder)
    return folder


@pytest.fixture(scope="session")
def structured_fit():
    """Too short to converge, with modules, sticky nodes and gene symbols."""
    from dataclasses import replace

    from edgewise.simulation.demo import simulate_screens

    evidence = simulate_screens().evidence
    symbols = {node: f"Gen{node[1:]}" for node in evidence.nodes[:150]} | dict.fromkeys(evidence.nodes[-2:], "Twin")
    return ew.fit(
        replace(evidence, symbols=symbols), random_seed=1, draws=20, tune=30, chains=2, cores=1, progressbar=False
    )

"""The parts' steps against the dense yardstick: its log-probability, its posterior, and its joint distribution."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import arviz as az
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

import edgewise as ew
from edgewise.model.build import design_of
from edgewise.model.design import lay_out
from edgewise.model.parts import MODELS, Parts
from edgewise.steps import structured
from edgewise.steps.conditional import condition
from tests.steps.world import Screen, World, mixed_screens

LIMIT = 4.5  # standard errors
PARTS = {
    "coverage": Parts(),
    "sticky": Parts(sticky=True),
    "modules": Parts(modules=True),
    "dependence": Parts(dependence=True),
    "hierarchy": Parts(hierarchy=True),
    "scores": Parts(scores=True),
    "hubs": Parts(hubs=True),
    "artefacts": Parts(dependence=True, modules=True),
    "idle baits": Parts(dependence=True, modules=True),
    "default": MODELS["structured"],
}


def make_world(name, nodes):
    screens = [Screen(), Screen(), Screen()] if name == "hierarchy" else mixed_screens(nodes)
    if name in ("scores", "default"):  # scores need forty reports
        screens = [Screen(range(1, nodes), range(1, nodes)), screens[-1]]
    pair_priors = {(0, 2): 0.7, (1, 3): 0.05} if name in ("coverage", "modules", "hubs") else {}
    if name == "coverage":
        screens = [Screen(pairs=[(0, 1), (0, 3), (2, 3), (1, 4)]), *screens]
    if name == "idle baits":
        screens = [Screen(range(nodes - 3), directed=True, idle=0.4), Screen(range(nodes - 1), directed=True, idle=1)]
    sharing = {"artefacts": [[0, 3], [1, 2, 4]], "idle baits": [[0, 1]], "default": [[0, 1]]}.get(name, [])
    world = World(nodes, screens, PARTS[name], pair_priors, sharing=sharing)
    if name == "default":
        world.parts = replace(world.parts, hubs=True)
        world.reputations = {(0, 2): 3 + np.arange(nodes) % 3, (1, 1): 3 + np.arange(nodes) % 4}
    if name in ("scores", "default"):
        world.priors |= {"false_positive_rate": (2, 40), "density": (10, 25), "echo_rate": (2, 10)}
    return world


@contextmanager
def laid_out_as(world):
    """Take the families, reputations and idle baits from the world. The package reads them off the data."""
    families = {f"family {number}": np.array(members) for number, members in enumerate(world.sharing)}
    with (
        patch("edgewise.model.design.identified_families", return_value=families),
        patch("edgewise.model.design.idle_shares", return_value=[screen.idle for screen in world.screens]),
        patch("edgewise.model.design.reputations", return_value=world.reputations),
    ):
        yield


def draw_case(world, rng):
    """Parameters, graph, data and design. Data that would be laid out other than as they were drawn are redrawn,
    which conditions on the data alone and so leaves every posterior as it is."""
    options = world.options()
    pair_priors = options.pop("pair_priors")
    for _ in range(2000):
        drawn = world.draw_parameters(rng, 1)
        if (data := world.draw_data(drawn, rng)) is None:
            continue
        graph, reports, scores = data
        sizes = [np.triu(own | own.T).sum() for own in reports]
        if min(sizes) < (40 if scores else 1) or (world.parts.dependence and sizes != sorted(sizes)):
            continue
        evidence = world.evidence(reports, scores)
        with laid_out_as(world):
            design = lay_out(evidence, Parts(**options), pair_priors)
            assert len(design.artefacts.families) == len(world.sharing)
            assert (len(set(design.weights.grade)) > 1) == bool(world.reputations)
        copies = set(design.echoes.experiment[design.echoes.context == 3])
        if copies != {index for index, screen in enumerate(world.screens) if screen.contains is not None}:
            continue
        if not scores or len(design.bands.lowest) == 2 * len(reports):
            return drawn, graph, reports, scores, design
    raise AssertionError("this world hardly ever gives usable data")


def chain_for(world, design, values):
    priors = {name: np.array(prior, float) for name, prior in world.priors.items()}
    for name in ("false_positive_rate", "false_negative_rate"):
        priors[name] = np.tile(priors[name][:, None], design.experiment_count)
    return structured.StructuredChain(
        design, list(values), {name: value.copy() for name, value in values.items()}, priors
    )


def statistics(design, values):
    """Numbers that see the parameters, and how well they suit the data."""
    edges, log_odds = values["edges"], condition(design, values).log_odds
    found = {"edges": edges.sum(), "expected": expit(log_odds).sum(), "agreement": expit(log_odds) @ edges}
    for name, value in values.items():
        if name.endswith(("rate", "density")) and name != "module_density":
            found |= {name: logit(value).clip(-15, 15).mean(), f"{name} last": value.ravel()[-1]}
        elif name.endswith(("variance", "concentration", "shape", "frequency", "stickiness")):
            found[name] = np.log(value).clip(-15).mean()
        elif name.endswith(("log_odds", "share", "level")):
            found[name] = value.mean()
    if "hub_level" in values:
        found["hub fit"] = edges @ (values["hub_level"][design.a] + values["hub_level"][design.b])
    for level, (name, family) in zip(values.get("artefact_level", ()), design.artefacts.families.items(), strict=True):
        found[name] = (1 - edges[design.hit_pair[family.hit[family.hit_start[:-1]]]]) @ (
            level[family.a] + level[family.b]
        )
    if "score_frequency" in values:
        counts = np.zeros(values["score_frequency"].shape)
        np.add.at(counts, (edges[design.hit_pair], design.bands.of_hit), design.bands.of_hit >= 0)
        found["score fit"] = (counts * np.log(values["score_frequency"])).sum()
    if "stickiness" in values:
        share = values["stickiness"] / np.bincount(design.weights.side, values["stickiness"])[design.weights.side]
        found["weight fit"] = np.log(share[design.weights.prey[design.weights.prey >= 0]]).mean()
    if "module" in values:
        module = values["module"]
        size, same = np.bincount(module), module[design.a] == module[design.b]
        found |= {"modules": (size > 0).sum(), "alone": (size == 1).sum(), "largest": size.max(), "inside": same.sum()}
        found |= {"edges inside": edges @ same, "module density": values["module_density"][module].mean()}
    return found


def drift(world, replicates, seed):
    """Geweke's joint test: a draw of the prior, given data made from it, is a posterior draw, so sweeps must move no
    statistic on average. Returns the mean change of each, in standard errors."""
    rng, changes = np.random.default_rng(seed), []
    for _ in range(replicates):
        drawn, graph, _, _, design = draw_case(world, rng)
        values = world.values(drawn, graph, design)
        chain = chain_for(world, design, values)
        if world.parts.modules:  # learn the guide without sight of the truth, from one big module
            chain.start(rng)
            chain.values["module"][:], chain.values["module_density"][:] = 0, 0.7
            if "score_frequency" in values:
                chain.values["score_frequency"][:] = 1
            chain.sweep(rng, tuning=True)
            chain.values = {name: value.copy() for name, value in values.items()}
        for _ in range(6):
            chain.sweep(rng)
        before, after = statistics(design, values), statistics(design, chain.values)
        changes.append({name: after[name] - before[name] for name in before})
    columns = {name: np.array([change[name] for change in changes if name in change]) for name in changes[0]}
    return {name: column.mean() / stats.sem(column) for name, column in columns.items()}


@pytest.mark.parametrize("name", PARTS)
def test_sweeps_keep_the_joint_distribution(name):
    scores = drift(make_world(name, 24 if name in ("scores", "default") else 14), 200, seed=1)
    assert max(map(abs, scores.values())) < LIMIT, scores


def test_sweeps_keep_the_joint_distribution_with_a_contained_screen():
    world = World(18, [Screen(), Screen(contains=0)], Parts(dependence=True))
    world.priors["echo_rate"] = (100, 1)
    assert max(map(abs, drift(world, 300, seed=1).values())) < LIMIT


def test_the_joint_test_rejects_a_sampler_that_forgets_unlisted_edges(monkeypatch):
    monkeypatch.setattr(structured, "sample_unlisted_edges", lambda *_: np.empty((0, 2), np.int64))
    world = make_world("modules", 14)
    assert max(map(abs, drift(replace(world, screens=world.screens[:3]), 100, seed=1).values())) > LIMIT


def posterior_by_enumeration(world, reports, rng, count=60_000):
    """Sum over every graph, and average over prior draws of the rest. Returns means and their standard errors."""
    drawn = world.draw_parameters(rng, count)
    off, on, self_pairs = world.likelihood(drawn, reports)
    prior, upper = world.edge_prior(drawn), (slice(None), *np.triu_indices(world.nodes, 1))
    total = (prior * on + (1 - prior) * off)[upper]
    weight = total.prod(axis=1) * self_pairs
    weight /= weight.sum()
    together = drawn["module"][:, upper[1]] == drawn["module"][:, upper[2]]
    rates = [drawn[name] for name in ("false_positive_rate", "false_negative_rate", "density")]
    quantities = np.column_stack([(prior * on)[upper] / total.clip(1e-300), together, *rates])
    mean = weight @ quantities
    return mean, np.sqrt(weight**2 @ (quantities - mean) ** 2)


@pytest.mark.parametrize("name", [name for name in PARTS if name != "scores"])
def test_a_chain_finds_the_posterior_of_a_tiny_graph(name):
    rng, world = np.random.default_rng(2), make_world(name, 5)
    world.parts = replace(world.parts, scores=False)
    world.priors |= {"density": (2, 6), "false_positive_rate": (2, 12)}
    drawn, graph, reports, _, design = draw_case(world, rng)
    chain = chain_for(world, design, world.values(drawn, graph, design))
    a, b = np.triu_indices(5, 1)
    listed, rows = np.isin(a * 5 + b, design.a * 5 + design.b), []
    for sweep in range(2100):
        chain.sweep(rng, tuning=sweep < 100)
        values = chain.values
        module = values.get("module", np.arange(5))
        rates = [values[name].ravel() for name in ("false_positive_rate", "false_negative_rate", "density")]
        rows.append(np.concatenate([expit(condition(design, values).log_odds), module[a] == module[b], *rates]))
    draws = az.from_dict({"posterior": {"x": np.array(rows)[None, 100:]}})
    expected, error = (np.append(x[:10][listed], x[10:]) for x in posterior_by_enumeration(world, reports, rng))
    error = np.hypot(error, np.nan_to_num(az.mcse(draws)["x"].to_numpy()))
    assert error.max() < 0.04
    assert (np.abs(draws["posterior"]["x"].mean(("chain", "draw")) - expected) <= LIMIT * error + 1e-12).all()


@pytest.mark.parametrize("name", PARTS)
def test_the_declared_likelihood_and_the_steps_conditional_are_the_yardsticks(name):
    rng, world = np.random.default_rng(3), make_world(name, 24 if name in ("scores", "default") else 12)
    drawn, graph, reports, scores, design = draw_case(world, rng)
    with laid_out_as(world):
        model = ew.build_model(design.evidence, **world.options())
    design, upper = design_of(model), np.triu(np.ones(graph.shape, bool), 1)
    values = world.values(drawn, graph, design)
    point = {
        (key := model.rvs_to_values[model[name]].name): value if key == name else logit(value)
        for name, value in values.items()
    }
    terms = [model["edges"], *model.observed_RVs, *model.potentials]
    logp = model.compile_fn(model.logp(terms), inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE")

    off, on, self_pairs = world.likelihood(drawn, reports, scores)
    prior, listed = world.edge_prior(drawn)[0], np.zeros_like(graph)
    listed[design.a, design.b] = True
    off, on = (1 - prior) * off[0], prior * on[0]
    expected = np.log(np.where(listed, np.where(graph, on, off), on + off)[upper]).sum() + np.log(self_pairs).sum()
    assert logp(point) == pytest.approx(expected, rel=1e-9)
    log_odds = condition(design, ew.GibbsStep(model=model).values(point)).log_odds
    assert log_odds == pytest.approx(np.log(on / off)[design.a, design.b], abs=1e-7)

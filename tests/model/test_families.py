"""What the layout reads off the data: families with artefacts, hubs, reputations and idle baits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import edgewise as ew
from edgewise.model.artefacts import MOST_CLASSES
from edgewise.model.build import design_of
from edgewise.simulation import SCREENS, simulate

PLAIN_SCREENS = replace(SCREENS, nodes=800, small_experiments=0, failed_baits=0)


def lay_out(options=None, **settings):
    return design_of(ew.build_model(simulate(PLAIN_SCREENS, random_seed=1, **settings).evidence, **options or {}))


@pytest.mark.parametrize(
    ("settings", "families", "hubs"),
    [
        ({}, ["pull-down", "two-hybrid"], True),
        ({"baits": 0}, ["pull-down", "two-hybrid"], False),
        ({"family": "pull-down"}, [], False),
        ({"family": "", "shared_errors": 0}, [], False),
        ({"family": ("x", "x", "x", "y"), "experiments": 4}, [], False),
        ({"options": {"dependence": False}}, [], False),
        ({"options": {"dependence": False, "hubs": True}}, [], True),
        ({"options": {"modules": False}}, [], False),
        ({"options": {"sticky": False}}, ["pull-down", "two-hybrid"], False),
        ({"options": {"hubs": False}}, ["pull-down", "two-hybrid"], False),
    ],
)
def test_artefacts_and_hubs_need_another_family_to_check_them(settings, families, hubs):
    design = lay_out(**settings)
    assert (list(design.artefacts.families), design.hubs) == (families, hubs)


def test_a_copy_does_not_make_a_family_of_one_screen():
    table = simulate(PLAIN_SCREENS, family=("x", "y", "y", "y"), experiments=4, random_seed=1).evidence.to_frame()
    copy = table[table["experiment"] == "screen1"].assign(experiment="again")
    evidence = ew.read(pd.concat([table, copy]))
    assert evidence.experiments["family"].tolist() == ["x", "x", "y", "y", "y"]
    assert not design_of(ew.build_model(evidence)).artefacts.families


def test_a_large_family_keeps_its_largest_screens():
    design = lay_out(experiments=24, baits=0.5)
    for name, family in design.artefacts.families.items():
        left_out = np.setdiff1d(np.flatnonzero(design.evidence.experiments["family"] == name), family.experiment)
        assert len(family.pattern) <= MOST_CLASSES < 2 * len(family.pattern) + 2
        assert design.hit_count[left_out].max() <= design.hit_count[family.experiment].min()


@pytest.mark.parametrize(("sticky", "least", "most"), [(1.5, 0.3, np.inf), (0, 0, 0.1)])
def test_reputations_are_as_uneven_as_the_stickiness_that_a_family_shares(sticky, least, most):
    design = lay_out(sticky=sticky, shared_errors=0, study_bias=0)
    weights = design.weights
    assert np.bincount(weights.side, weights.expected) == pytest.approx(weights.side_size)
    largest = (weights.side_experiment == design.hit_count.argmax()) & (weights.side_role == 1)
    assert least <= np.var(weights.expected[largest[weights.side] & (weights.node >= 0)]) < most


def test_idle_baits_make_up_for_the_trials_that_a_list_of_successful_baits_lacks():
    settings = {"false_negative_rate": 0.6, "false_discovery_rate": 0.2, "baits": 0.5, "experiments": 8}
    simulation = simulate(nodes=3000, random_seed=1, **settings)
    spaces = design_of(ew.build_model(simulation.evidence)).coverage.spaces
    degree = simulation.edges[["a", "b"]].stack().value_counts()[simulation.evidence.nodes].to_numpy()
    true = sum(degree[outcome.baits].sum() for outcome in simulation.outcomes)
    known = np.array([degree[space.baits].sum() for space in spaces])
    idle = np.array([space.idle for space in spaces]) @ (degree.sum() - known)
    assert abs(known.sum() + idle - true) < (true - known.sum()) / 2


def test_given_baits_need_no_idle_ones():
    simulation = simulate(baits=0.4, random_seed=1)
    tested = {"screen1": ew.Tested(list(simulation.evidence.nodes[simulation.outcomes[0].baits]))}
    spaces = design_of(ew.build_model(replace(simulation.evidence, tested=tested))).coverage.spaces
    assert [space.idle > 0 for space in spaces] == [False, True, True, True, True]

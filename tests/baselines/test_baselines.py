from math import log

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import edgewise as ew
from edgewise import baselines
from edgewise.baselines import Reference
from edgewise.baselines.gold import DEPENDENCE_FACTORS
from edgewise.errors import InputError
from edgewise.simulation import SCREENS, simulate


def evidence_of(nodes="ABCDE", **experiments):
    return ew.Evidence.from_graphs(
        {name: nx.Graph(map(tuple, pairs.split())) for name, pairs in experiments.items()}, list(nodes)
    )


def scores(estimate):
    return {a + b: score for a, b, score in estimate.edges.itertuples(index=False)}


# Of the 10 pairs on A to E, 4 are gold. x has 3 true and 1 false positive, y has 2 and 1, and z has 1 and 1.
GOLD = Reference.from_pairs(["AB", "BC", "CD", "DE"])
THREE = evidence_of(x="AB BC CD AC", y="AB BC AE", z="AB AC")


def test_naive():
    assert scores(baselines.naive(THREE)) == pytest.approx(
        {"AB": 1, "BC": 2 / 3, "AC": 2 / 3, "CD": 1 / 3, "AE": 1 / 3}
    )


def test_lee_by_hand():
    x, y, z = log(4.5), log(3), log(1.5)  # TP / FP over the prior odds of 4 / 6
    estimate = baselines.lee(THREE, GOLD, dependence=2)
    assert scores(estimate) == pytest.approx(
        {"AB": x + (y + z) / 2, "BC": x + y / 2, "AC": x + z / 2, "CD": x, "AE": y}
    )
    assert estimate.false_positive_rate == pytest.approx([1 / 6] * 3)
    assert estimate.false_negative_rate == pytest.approx([1 / 4, 2 / 4, 3 / 4])
    assert not estimate.is_probability
    assert scores(baselines.lee(THREE, GOLD, dependence=2, threshold=2)) == {
        "AB": 1,
        "BC": 1,
        "AC": 0,
        "CD": 0,
        "AE": 0,
    }


def test_lycett_by_hand():
    # A report multiplies the odds by 4.5, 3 or 1.5, and silence by 0.3, 0.6 or 0.9.
    odds = {"AB": 13.5, "BC": 8.1, "AC": 2.7, "CD": 1.62, "AE": 0.54}
    estimate = baselines.lycett(THREE, GOLD)
    assert scores(estimate) == pytest.approx({pair: value / (1 + value) for pair, value in odds.items()})
    assert estimate.unreported == pytest.approx(0.108 / 1.108)


def test_lycett_averages_over_gold_standards():
    other = Reference.from_pairs(["AB", "AC", "AE"], nodes="D")
    first, second, both = (baselines.lycett(THREE, gold) for gold in (GOLD, other, [GOLD, other]))
    assert both.score == pytest.approx((first.score + second.score) / 2)
    assert both.false_negative_rate == pytest.approx([(1 / 4 + 1 / 3) / 2, (2 / 4 + 1 / 3) / 2, (3 / 4 + 1 / 3) / 2])


def test_pairs_outside_the_gold_standard_are_not_held_against_an_experiment():
    wider = evidence_of("ABCDEFG", x="AB BC CD AC FG AF", y="AB BC AE", z="AB AC", unjudged="FG", wrong="AD")
    for method in (baselines.lee, baselines.lycett):
        found = scores(method(wider, GOLD))
        assert {pair: found[pair] for pair in scores(method(THREE, GOLD))} == pytest.approx(scores(method(THREE, GOLD)))
        assert found["FG"] == pytest.approx(found["CD"])


def test_a_flawless_experiment_gets_finite_scores():
    evidence = evidence_of(x="AB BC CD DE", y="AB AC")
    assert np.isfinite(baselines.lee(evidence, GOLD).score).all()
    assert (baselines.lycett(evidence, GOLD).score < 1).all()


def test_tuning_finds_the_fewest_errors():
    simulation = simulate(nodes=100, false_negative_rate=(0.2, 0.6), false_discovery_rate=(0.6, 0.3), random_seed=1)
    case = evidence, gold, truth = simulation.evidence, simulation.gold_standards[0], simulation.reference
    true = truth.verdicts(evidence).true
    every = (baselines.lee(evidence, gold, dependence=factor).score for factor in DEPENDENCE_FACTORS)
    fewest = min(((score > cut) != true).sum() for score in every for cut in [0, *score])
    assert (baselines.lee(evidence, gold, **baselines.tune_lee([case])).score != true).sum() == fewest


def test_miscore_by_hand():
    rows = [
        ("A", "B", "1", "MI:0018", "MI:0915"),
        ("C", "D", "1", "MI:0018", "MI:0915"),
        ("C", "D", "2", "MI:0018", "MI:0915"),  # pooled with the first paper, and counted all the same
        ("C", "D", "2", "MI:0114", "MI:0407"),
    ]
    evidence = ew.Evidence.from_frame(pd.DataFrame(rows, columns=["a", "b", "pmid", "method", "type"]))
    found = scores(baselines.miscore(evidence))
    assert found["AB"] == pytest.approx(0.368, abs=5e-4)
    assert found["CD"] == pytest.approx((log(3) / log(8) + log(3.32) / log(6.51) + log(3.32) / log(4.75)) / 3)


def test_miscore_counts_unpublished_experiments():
    found = scores(baselines.miscore(THREE))
    assert found["AB"] == pytest.approx((log(4) / log(8) + log(1.15) / log(4.34) + log(1.15) / log(2.58)) / 3)


def test_shared_neighbours_match_the_matrix_formula():
    evidence = simulate(SCREENS, nodes=80, random_seed=1).evidence
    naive, a, b = baselines.naive(evidence), evidence.pairs["a"], evidence.pairs["b"]
    matrix = np.zeros((80, 80))
    matrix[a, b] = matrix[b, a] = naive.score
    strength = matrix.sum(axis=1) + 1
    expected = (matrix + matrix @ matrix) / np.sqrt(np.outer(strength, strength))
    assert baselines.shared_neighbours(naive).score == pytest.approx(expected[a, b])


def test_a_fit_and_the_single_chain_meet_one_interface():
    evidence = simulate(experiments=4, random_seed=1).evidence
    fit = ew.fit(evidence, "paper", random_seed=1, progressbar=False)
    full, quick = baselines.as_estimate(fit), baselines.paper(evidence, draws=4000, random_seed=1)
    assert full.converged
    assert full.score == pytest.approx(
        fit.probability(zip(*(evidence.nodes[evidence.pairs[end]] for end in "ab"), strict=True))
    )
    assert quick.score == pytest.approx(full.score, abs=6 * fit.edges["monte_carlo_error"].max())
    assert quick.unreported == pytest.approx(full.unreported, rel=0.1)
    assert quick.false_negative_rate == pytest.approx(full.false_negative_rate, abs=0.002)


def test_useless_gold_standards_are_refused():
    with pytest.raises(InputError, match="both an edge and a non-edge"):
        baselines.lee(THREE, Reference.from_pairs(["AB"]))
    with pytest.raises(InputError, match="none of the evidence's nodes"):
        baselines.lycett(THREE, Reference.from_pairs(["XY"]))
    with pytest.raises(InputError, match="at least one"):
        baselines.lycett(THREE, [])

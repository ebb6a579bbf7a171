"""A bred population with a known trait, to try the models on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from edgewise.errors import InputError
from edgewise.genomics.genotypes import PER_ALLELE, Genotypes, as_ids, blocks

_CHROMOSOMES = 5  # of one morgan each
_FOUNDERS = 20
_SPACING = 100_000


@dataclass(frozen=True, eq=False)
class Population:
    """`phenotypes` has `trait` and `sex`. The true `effects` and `genetic_values` are there to compare with."""

    genotypes: Genotypes
    phenotypes: pd.DataFrame
    effects: pd.Series
    genetic_values: pd.Series


def simulate(
    individuals: int = 300,
    markers: int = 500,
    *,
    causal: int = 10,
    heritability: float = 0.5,
    random_seed: int | None = None,
) -> Population:
    """Families of full and half sibs from 20 founders, and a trait of variance 1 to which being male adds 0.5.

    >>> simulate(100, 50, random_seed=1).genotypes
    <Genotypes: 100 individuals, 50 markers>
    """
    if not (individuals >= 2 and 1 <= causal <= markers and 0 <= heritability <= 1):
        raise InputError("A population needs 2 individuals, 1 to `markers` causal ones, and a heritability of 0 to 1.")
    rng = np.random.default_rng(random_seed)
    chromosome = np.arange(markers) * _CHROMOSOMES // markers
    founders = (rng.random((2 * _FOUNDERS, markers)) < rng.uniform(0.15, 0.85, markers)).astype(np.uint8)
    crossover = np.where(np.diff(chromosome, prepend=-1), 0.5, min(0.5, _CHROMOSOMES / markers))
    dams = rng.integers(_FOUNDERS // 4, _FOUNDERS, individuals)
    codes = np.zeros((markers, individuals), np.uint8)
    for parents in (dams % (_FOUNDERS // 4), dams):
        for rows in blocks(individuals, markers):
            first, second = founders[2 * parents[rows]], founders[2 * parents[rows] + 1]
            strand = np.logical_xor.accumulate(rng.random(first.shape, np.float32) < crossover, axis=1)
            codes[:, rows] += PER_ALLELE * np.where(strand, first, second).T

    chosen = rng.choice(markers, causal, replace=False)
    effects = np.zeros(markers)
    effects[chosen] = rng.standard_normal(causal)
    values = effects[chosen] @ codes[chosen] / PER_ALLELE
    scale = np.sqrt(heritability) / (values.std() or 1)
    values = (values - values.mean()) * scale
    male = rng.random(individuals) < 0.5
    trait = values + 0.5 * male + np.sqrt(1 - heritability) * rng.standard_normal(individuals)

    ids = as_ids([f"i{number + 1}" for number in range(individuals)])
    names = pd.Index([f"snp{number + 1}" for number in range(markers)], name="marker")
    position = _SPACING * (1.0 + np.arange(markers) - np.searchsorted(chromosome, chromosome))
    places = {"chromosome": (chromosome + 1).astype(str), "position": position}
    return Population(
        Genotypes(ids, pd.DataFrame(places | {"counted_allele": "G", "other_allele": "A"}, index=names), codes),
        pd.DataFrame({"trait": trait, "sex": np.where(male, "M", "F")}, index=ids),
        pd.Series(effects * scale, names, name="effect"),
        pd.Series(values, ids, name="genetic_value"),
    )

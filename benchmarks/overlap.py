"""How often the check of the overlaps flags healthy data, and data that break the model.

python benchmarks/overlap.py [REPLICATES]
"""

import sys

import edgewise as ew
from edgewise.posterior.overlap import check_overlap
from edgewise.simulation import simulate

SIX = {"experiments": 6, "nodes": 300}
SETTINGS = [
    *((f"healthy, {count} experiments", "paper", {"experiments": count}) for count in (3, 5, 11)),
    ("healthy, noisy", "paper", SIX | {"false_negative_rate": 0.6, "false_discovery_rate": 0.6}),
    ("healthy, baits and complexes", "structured", SIX | {"graph": "complexes", "baits": 0.5, "sticky": 1}),
    ("two of six share 60% of errors", "paper", SIX | {"family": tuple("aabcde"), "shared_errors": 0.6}),
    ("two of six share 30% of errors", "paper", SIX | {"family": tuple("aabcde"), "shared_errors": 0.3}),
    ("sticky nodes", "paper", SIX | {"family": ("a", "b"), "sticky": 2.5, "false_discovery_rate": 0.7}),
    ("each tests half the nodes", "paper", SIX | {"coverage": 0.5}),
]

if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 30
    for name, model, settings in SETTINGS:
        flagged = 0
        for seed in range(100, 100 + replicates):
            evidence = simulate(random_seed=seed, **settings).evidence
            fit = ew.fit(evidence, model, random_seed=seed, draws=100, tune=100, chains=2, cores=1, progressbar=False)
            flagged += not check_overlap(fit).passed
        print(f"{name} ({model} model): {flagged} of {replicates} flagged", flush=True)

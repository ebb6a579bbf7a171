"""Time every feature as a whole process, through the command and through Python, on fresh small and large inputs.

python benchmarks/paths.py [--sizes small large] [--only NAME ...] [--seed N]

The large inputs have about ten times the reports, cells or genotypes of a usual job. Chains have a fixed length, so
that the times do not depend on how soon they converge. Run it twice on a new machine: the first run compiles the
kernels.
"""

import argparse
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from edgewise.simulation import SCREENS, simulate
from edgewise.tables import write_table

SIZES = {
    "small": {"nodes": 300, "studies": 10, "rows": 500, "columns": 15, "individuals": 200, "markers": 500},
    "large": {"nodes": 20_000, "studies": 400, "rows": 10_000, "columns": 250, "individuals": 3000, "markers": 10_000},
}
CHAINS, CHAINS_IN_PYTHON = "--draws 20 --tune 20 --chains 2", "draws=20, tune=20, chains=2"
LOAD, MEASURED = (
    "ew.load('fit')",
    "import pandas as pd; from edgewise import graphical as g; d = pd.read_csv('measured.csv')",
)
# The command, and the same job in Python. Later ones use what earlier ones wrote.
FEATURES = {
    "help": ("--help", "pass"),
    "demo": ("demo -q -o demo", None),
    "read": ("read evidence.tsv -o merged.tsv", "ew.read('evidence.tsv')"),
    "fit, paper": (
        "fit evidence.tsv --model paper --draws 500 -q -o paper",
        "ew.fit(ew.read('evidence.tsv'), 'paper', draws=500).edges",
    ),
    "fit": (f"fit evidence.tsv {CHAINS} -q -o fit", f"ew.fit(ew.read('evidence.tsv'), {CHAINS_IN_PYTHON}).edges"),
    "report": ("report fit", f"{LOAD}.save('copy')"),
    "explain": ("explain fit {a} {b}", LOAD + ".explain('{a}', '{b}')"),
    "network": ("network fit {a}", LOAD + ".network_around(['{a}'])"),
    "suggest": ("suggest fit", f"{LOAD}.suggest_baits()"),
    "evaluate": (
        "evaluate fit --truth truth.tsv",
        f"from edgewise import evaluation as e; e.compare(e.with_baselines({LOAD}), e.read_pairs('truth.tsv'))",
    ),
    "compare": ("compare fit paper -q", f"ew.compare(dict(a={LOAD}, b=ew.load('paper')))"),
    "influence": ("influence paper screen1 -q", "ew.influence(ew.load('paper'), ['screen1'])"),
    "simulate": (
        "simulate --realistic --nodes {nodes} -o simulated",
        "from edgewise import simulation as s; s.simulate(s.SCREENS, nodes={nodes})",
    ),
    "study": (
        "study --nodes {nodes} --replicates 10 -q -o study",
        "from edgewise import simulation as s; "
        "s.study(s.Design(nodes={nodes}), dict(experiments=[3, 5, 7, 9, 11]), replicates=10)",
    ),
    "learn": ("learn measured.csv -q -o learned", f"{MEASURED}; g.learn(d)"),
    "blanket": ("blanket measured.csv --target v0 -o blanket", f"{MEASURED}; g.blanket(d, 'v0')"),
    "predict": (
        "predict genotypes.csv phenotypes.csv --trait trait --draws 200 -q -o predicted",
        "from edgewise import genomics as g; g.fit('genotypes.csv', 'phenotypes.csv', 'trait', draws=200)",
    ),
}


def write_inputs(folder, size, rng):
    size = {name: round(value * rng.uniform(0.9, 1.1)) for name, value in size.items()}
    simulation = simulate(
        SCREENS,
        nodes=size["nodes"],
        edges_per_node=3,
        small_experiments=size["studies"],
        random_seed=int(rng.integers(2**31)),
    )
    evidence = simulation.evidence.to_frame()
    write_table(evidence, folder / "evidence.tsv")
    write_table(simulation.edges, folder / "truth.tsv")

    measured = rng.normal(size=(size["columns"], size["rows"]))
    for child in range(1, len(measured)):
        measured[child] += rng.choice([-0.7, 0.7], 2) @ measured[rng.integers(child, size=2)]
        measured[child] /= measured[child].std()
    pd.DataFrame(measured.T).add_prefix("v").round(4).to_csv(folder / "measured.csv", index=False)

    calls = rng.binomial(2, rng.uniform(0.05, 0.5, size["markers"]), (size["individuals"], size["markers"]))
    ids = pd.Index([f"line{number}" for number in range(len(calls))], name="id")
    write_table(pd.DataFrame(calls, ids).add_prefix("snp").reset_index(), folder / "genotypes.csv")
    pd.DataFrame({"trait": calls[:, :30] @ rng.normal(size=30) + rng.normal(0, 3, len(calls))}, ids).to_csv(
        folder / "phenotypes.csv"
    )
    print(size, f"{len(evidence):,} reports", flush=True)
    return size | dict(evidence.loc[0, ["a", "b"]])


def measure(command, folder):
    start = time.perf_counter()
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{command} failed:\n{process.stderr}")
    return f"{time.perf_counter() - start:7.2f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--only", nargs="+", choices=list(FEATURES), default=list(FEATURES))
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}; the command, then Python")
    for name in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            fields = write_inputs(Path(folder), SIZES[name], np.random.default_rng(arguments.seed))
            for feature in arguments.only:
                command, code = (text and text.format(**fields) for text in FEATURES[feature])
                by_command = measure([Path(sys.executable).with_name("edgewise"), *command.split()], folder)
                by_python = code and measure([sys.executable, "-c", f"import edgewise as ew; {code}"], folder)
                print(f"{feature:12}{by_command}  |{by_python or ''}", flush=True)

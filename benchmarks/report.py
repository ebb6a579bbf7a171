"""The time and size of the report, and the time to judge, save and load a fit.

    python benchmarks/report.py [SAVED_FIT ...]

Without arguments, fits the paper's model to simulations of 3 and of 3,000 experiments. The first report includes
importing Matplotlib and ArviZ's plots.
"""

import sys
import tempfile
import time
from pathlib import Path

import edgewise as ew
from edgewise import report
from edgewise.simulation import simulate


def timed(name, work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    print(f"  {name}: {time.perf_counter() - start:.1f} s", flush=True)
    return result


def measure(fit):
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        timed("verdict", lambda: fit.verdict)
        timed("save, without the report", fit.save, folder, report=False)
        timed("report", lambda: report.write_report(fit, page))
        timed("load", ew.load, folder)
        print(f"  report.html: {page.stat().st_size / 1e6:.1f} MB; {fit.evidence}")


if __name__ == "__main__":
    for saved in sys.argv[1:]:
        measure(ew.load(saved))
    for settings in [] if sys.argv[1:] else [{}, {"nodes": 5000, "edges_per_node": 4, "small_experiments": 3100}]:
        evidence = simulate(experiments=3, random_seed=1, **settings).evidence
        measure(timed("fit", ew.fit, evidence, "paper", random_seed=1, draws=1000, progressbar=False))

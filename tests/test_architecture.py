import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "edgewise"
# Each may import only from those before it: see docs/architecture.md.
LAYERS = [
    *("errors", "lazy", "tables", "parallel", "output", "graphml", "evidence", "model", "steps", "posterior"),
    *("baselines", "evaluation", "report", "simulation", "graphical", "genomics", "cli"),
]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("edgewise"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert LAYERS.index(name) <= LAYERS.index(layer), f"{path} imports {name}"


def test_every_part_has_a_layer():
    assert {path.stem for path in PACKAGE.glob("[a-z]*") if path.name != "py.typed"} == set(LAYERS)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from edgewise.cli.main import main; main(['--help'], standalone_mode=False)", "numpy"),
        ("from edgewise import baselines, evaluation, evidence, load; from edgewise.graphical import learn", "pymc"),
    ],
)
def test_heavy_libraries_load_only_where_needed(code, absent):
    check = f"{code}; import sys; assert {absent!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)

"""No compiler runs tt's IR here, so its examples' values are derived. Triton's interpreter confirms many of them."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from example_compilers import ORACLES
from expected_values import difference, stored
from observed_examples import Outcome

TWINS = Path(__file__).parents[1] / "support" / "triton_twins.py"


def as_array(values):
    array = np.array(values)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def test_tritons_interpreter_gives_the_stored_values():
    python = ORACLES / "python"
    if not python.exists() or not any(ORACLES.parent.glob("lib/*/site-packages/triton")):
        pytest.skip("Triton is not installed; set ORACLES_BIN to the bin folder of a venv that has it")
    done = subprocess.run([python, TWINS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    departures = {name: difference(stored()[name], Outcome(list(map(as_array, seen[name])))) for name in seen}
    assert len(departures) > 20
    assert {name: departure for name, departure in departures.items() if departure} == {}

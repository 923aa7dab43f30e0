"""SciPy's and scikit-learn's own tests, from the installed packages, run on our functions."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


def run(modules, *options, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-p", "swap", "--pyargs"]
    paths = [Path(__file__).parent, Path(__file__).parents[2], os.environ.get("PYTHONPATH", "")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    env["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    done = subprocess.run(
        [*command, *modules, *options], capture_output=True, text=True, cwd=tmp_path, env=env
    )
    assert done.returncode == 0, done.stdout[-5000:]
    return int(re.search(r"(\d+) passed", done.stdout)[1])


@pytest.mark.foreign
def test_scipy(tmp_path):
    modules = "scipy.spatial.tests.test_distance", "scipy.spatial.tests.test_hausdorff"
    assert run(modules, tmp_path=tmp_path) > 400


@pytest.mark.foreign
def test_scikit_learn(tmp_path):
    # Other array libraries are out of scope.
    assert (
        run(["sklearn.metrics.tests.test_pairwise"], "-k", "not array_api", tmp_path=tmp_path) > 200
    )

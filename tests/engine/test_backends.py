import os
import subprocess
import sys

import fastmetric as fm
from tests.samples import run_python


def test_the_compiled_kernels_are_in_use():
    assert fm.backends()[0] != "numpy"
    assert fm.backend() == os.environ.get("FASTMETRIC_BACKEND", fm.backends()[0])


def test_the_variable_forces_a_back_end():
    env = os.environ | {"FASTMETRIC_BACKEND": "baseline"}
    assert run_python("print(fm.backend())", env=env) == "baseline"


def test_a_back_end_that_is_not_here_is_an_error():
    env = os.environ | {"FASTMETRIC_BACKEND": "avx1024"}
    done = subprocess.run([sys.executable, "-c", "import fastmetric"], env=env, capture_output=True)
    assert b"avx1024 is not available" in done.stderr


def test_without_kernels_it_warns_once_and_works():
    code = (
        "import sys; sys.modules['_fastmetric'] = None; import fastmetric as fm;"
        "print(fm.backend(), fm.pdist([[0, 0], [3, 4]]))"
    )
    env = {key: value for key, value in os.environ.items() if key != "FASTMETRIC_BACKEND"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout == "numpy [5.]\n"
    assert done.stderr.count("many times slower") == 1


def test_import_loads_nothing_heavy():
    loaded = run_python("import sys; print(*sys.modules)").split()
    assert not {"scipy", "sklearn", "dask", "matplotlib", "tqdm", "narwhals", "pandas"} & {*loaded}

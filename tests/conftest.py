import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import fastmetric as fm
from fastmetric.engine import backends

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _using(name):
    before = fm.backend()
    backends.use(name)
    yield name
    backends.use(before)


@pytest.fixture(params=fm.backends())
def backend(request):
    """Runs a test on every back end that this CPU has."""
    yield from _using(request.param)


@pytest.fixture(params=fm.backends()[:-1])
def compiled(request):
    """Runs a test on every compiled back end."""
    yield from _using(request.param)


@pytest.fixture
def small_cells(monkeypatch):
    """Makes small jobs take the route of large ones: many cells, on several threads."""
    monkeypatch.setattr("fastmetric.engine.workers.THREADS_PAY", 1)
    monkeypatch.setattr("fastmetric.engine.grid.SHORTEST", 1)
    monkeypatch.setattr("fastmetric.engine.job.BLOCK_BYTES", 1 << 14)


@pytest.fixture(scope="session")
def fingerprints():
    """Morgan fingerprints of the first NCI molecules that RDKit ships."""
    from rdkit import Chem, RDConfig
    from rdkit.Chem import rdFingerprintGenerator

    supplier = Chem.SmilesMolSupplier(f"{RDConfig.RDDataDir}/NCI/first_5K.smi", "\t", 0, 1, False)
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return [generator.GetFingerprint(supplier[i]) for i in range(600)]

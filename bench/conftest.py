import contextlib

import pytest

import fastmetric as fm


@pytest.fixture(autouse=True, scope="session")
def _hold_numkong_to_our_instruction_set():
    with contextlib.suppress(ImportError):
        import numkong

        for capability in ("skylake", "icelake", "genoa", "turin", "sapphire"):
            if fm.backend() == "avx2":
                numkong.disable_capability(capability)

"""Seeded and real inputs."""

import csv
import functools
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from rdkit import Chem, RDConfig
lazy from rdkit.Chem import rdFingerprintGenerator
lazy from scipy.sparse import random_array
lazy from sklearn.datasets import load_sample_images
lazy from sklearn.feature_extraction.image import extract_patches_2d

from fastmetric.types import Array


def generator() -> np.random.Generator:
    return np.random.default_rng(0)


def normal(n: int, m: int, features: int, dtype: Any = np.float64) -> tuple[Array, Array]:
    rng = generator()
    return rng.standard_normal((n, features), dtype), rng.standard_normal((m, features), dtype)


def integers(
    n: int, m: int, features: int, symbols: int, dtype: Any = np.uint8
) -> tuple[Array, Array]:
    rng = generator()
    x, y = (rng.integers(symbols, size=(rows, features), dtype=dtype) for rows in (n, m))
    return x, y


def sparse(n: int, features: int, density: float) -> tuple[Any, Any]:
    rng = generator()
    x, y = (random_array((n, features), density=density, format="csr", rng=rng) for _ in "xy")
    return x, y


@functools.cache
def fingerprints() -> tuple[Array]:
    """Packed 2048-bit Morgan fingerprints of the 10,000 WEHI compounds that RDKit ships."""
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    with open(f"{RDConfig.RDDataDir}/Pains/test_data/wehi_mols.csv") as file:
        molecules = [Chem.MolFromSmiles(row[0]) for row in csv.reader(file)]
    return (np.packbits([morgan.GetFingerprintAsNumPy(m) for m in molecules], axis=1),)


def patches(n: int, m: int) -> tuple[Array, Array]:
    """Patches of 8 x 8 colour pixels from the two photographs that scikit-learn ships."""
    parts = [
        extract_patches_2d(image, (8, 8), max_patches=(n + m) // 2, random_state=0)
        for image in load_sample_images().images
    ]
    rows = generator().permutation(np.concatenate(parts).reshape(n + m, -1)).astype(np.float32)
    return rows[:n], rows[n:]


def mixed_table(n: int) -> tuple[Any]:
    """Ten numeric, five categorical and five boolean columns, with gaps in the first two kinds."""
    rng, columns = generator(), {}
    for j in range(20):
        column = pd.Series(rng.normal(size=n))
        if j >= 10:
            column = (
                pd.cut(column, 5, labels=list("abcde"), ordered=False) if j < 15 else column > 0
            )
        columns[f"column{j}"] = column.mask(rng.random(n) < 0.05) if j < 15 else column
    return (pd.DataFrame(columns),)

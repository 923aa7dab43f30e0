import os

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import fastmetric as fm
import fastmetric.dask as fd
from tests.samples import assert_right, assert_same, cases

CHUNKS = (3, 0, 1, 19, 7)


def check(x, y, metric, **params):
    chunked = [None if v is None else da.from_array(v, (CHUNKS, 2)) for v in (x, y)]
    matrix = fm.cdist(x, y, metric, **params)
    assert_same(fd.cdist(*chunked, metric, **params).compute(), matrix)
    found, local = (
        m.knn(*v, k=21, metric=metric, **params) for m, v in ((fd, chunked), (fm, (x, y)))
    )
    assert_same(found.values, local.values)
    assert_same(found.indices, local.indices)
    params |= {"threshold": np.nanmedian(matrix), "metric": metric}
    assert_same(
        *(
            np.array([p.rows, p.cols, p.values])
            for p in (fd.within(*chunked, **params), fm.within(x, y, **params))
        )
    )


@cases(lambda case: not case.given)
def test_every_metric_gives_the_local_answer(case):
    with dask.config.set(scheduler="sync"):
        check(case.rows(30, 5), None, case.metric(5))


@cases(lambda case: case.definition.fit and not case.given)
def test_parameters_are_fitted_once_for_the_whole_job(case):
    x, y, params = case.rows(30, 5), case.rows(40, 5, 1), case.params(5)
    lazy = fd.cdist(da.from_array(x, (CHUNKS, 5)), y, case.name, **params)
    assert_right(case, lazy.compute(), fm.cdist(x, y, case.name, **params))


def test_a_spread_for_each_row_of_y():
    x, y = np.random.default_rng(0).normal(size=(2, 30, 4))
    check(x, y, "gaussian_similarity", sigma=np.arange(1, 31))


def test_frames_bits_and_sparse_rows(monkeypatch):
    monkeypatch.setattr(fd, "CHUNK_ROWS", 7)
    x = np.random.default_rng(0).integers(2, size=(20, 3))
    frame = pd.DataFrame(x, columns=list("abc"))
    mixed = frame.assign(c=np.array(["no", "yes"])[x[:, 2]])
    for a, b, metric in (
        (frame, frame[list("cab")], "cityblock"),
        (mixed, mixed[list("cab")], "gower"),
        (fm.Bits(x), None, "jaccard"),
        (sparse.csr_array(x), None, "cityblock"),
    ):
        assert_same(fd.cdist(a, b, metric).compute(), fm.cdist(a, b, metric))
        assert_same(*(m.knn(a, b, k=9, metric=metric).indices for m in (fd, fm)))


def test_progress(capsys):
    fd.knn(np.eye(3), k=1, progress=True)
    assert "100%" in capsys.readouterr().err


def test_refuses():
    x = da.zeros((10, 2), chunks=3)
    with pytest.raises(MemoryError, match="more than 20 pairs"):
        fd.within(x, threshold=0, max_pairs=20)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fd.cdist(x[x[:, 0] > 0])
    with pytest.raises(ValueError, match="same number of columns"):
        fd.knn(x, x[:, :1], k=1)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.cluster
def test_on_worker_processes(client):
    x, y = np.random.default_rng(1).integers(3, size=(2, 30, 4)).astype(float)
    x[4] = y[20] = np.nan
    check(x, y, "euclidean")
    assert_same(fd.knn(x, k=2, progress=True).indices, fm.knn(x, k=2).indices)


@pytest.mark.cluster
def test_survives_the_loss_of_a_worker(client, tmp_path):
    def die_once(block, block_id):
        if block_id[0] == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    x = np.random.default_rng(2).normal(size=(30, 4))
    risky = da.from_array(x, (CHUNKS, 4)).map_blocks(die_once, meta=x[:0])
    assert_same(fd.knn(risky, k=5).indices, fm.knn(x, k=5).indices)
    assert (tmp_path / "died").exists()

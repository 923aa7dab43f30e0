import numpy as np
import pytest
from matplotlib.figure import Figure

import fastmetric as fm
from fastmetric.plot import heatmap
from tests.samples import assert_same

X = np.arange(6.0)[:, None] ** 2


def drawn(*arguments, **options):
    ax = Figure().subplots()
    assert heatmap(*arguments, ax=ax, **options) is ax
    return np.asarray(ax.images[0].get_array()), [tick.get_text() for tick in ax.get_yticklabels()]


@pytest.mark.parametrize("output", [fm.cdist, fm.pdist])
def test_rows_are_ordered_by_group(output):
    image, ticks = drawn(output(X), list("uvwxyz"), groups=list("bababa"))
    assert_same(image, fm.cdist(X[[1, 3, 5, 0, 2, 4]]))
    assert ticks == list("vxzuwy")
    assert drawn(output(X), groups=list("bababa"))[1] == ["a", "b"]


@pytest.mark.parametrize("output", [fm.cdist, fm.pdist])
def test_a_large_matrix_is_averaged(output):
    assert_same(drawn(output(X), max_size=3)[0], fm.cdist(X).reshape(3, 2, 3, 2).mean(axis=(1, 3)))


def test_refuses():
    with pytest.raises(ValueError, match="square or a condensed"):
        heatmap([1, 2])
    with pytest.raises(ValueError, match="labels has 1"):
        heatmap([1], ["a"])


def test_rows_keep_their_labels_from_the_bottom_up():
    ax = heatmap(np.eye(3), labels="abc", ax=Figure().subplots(), origin="lower")
    assert ax.images[0].get_extent() == [-0.5, 2.5, -0.5, 2.5]

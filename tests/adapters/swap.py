"""A pytest plugin that puts our functions in place of the ones that others' tests import."""

import scipy.spatial.distance
import sklearn.metrics.pairwise

import fastmetric.distance
import fastmetric.sklearn


def pytest_configure(config):
    if any("scipy" in argument for argument in config.args):
        ours, theirs = fastmetric.distance, scipy.spatial.distance
    else:
        ours, theirs = fastmetric.sklearn, sklearn.metrics.pairwise
    for name in set(ours.__all__) & set(dir(theirs)):
        setattr(theirs, name, getattr(ours, name))

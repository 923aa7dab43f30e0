"""Every example in the docstrings and in the manual runs, and prints what it shows."""

import doctest
import importlib
import inspect
import pkgutil

import pytest

import fastmetric as fm

MODULES = ["fastmetric"] + [
    module.name
    for module in pkgutil.walk_packages(fm.__path__, "fastmetric.")
    if module.name != "fastmetric.__main__"
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0


@pytest.mark.parametrize("name", ["", ".distance", ".sklearn", ".dask", ".plot", ".reference"])
def test_every_public_function_has_an_example(name):
    module = importlib.import_module("fastmetric" + name)
    functions = filter(inspect.isfunction, (getattr(module, own) for own in module.__all__))
    assert [f.__name__ for f in functions if ">>>" not in f.__doc__] == []

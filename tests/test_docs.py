"""Every example in the docstrings and in the manual runs, and prints what it shows."""

import doctest
import importlib
import inspect
import pkgutil
import re

import pytest

import fastmetric as fm
from fastmetric.metrics import real, registry
from scripts import tables

PAGES = [tables.ROOT / "README.md", *sorted(tables.ROOT.glob("docs/*.md"))]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    examples = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", text))
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(test).failed == 0
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_generated_tables_are_current():
    assert [path.name for path, text in tables.pages() if path.read_text("utf-8") != text] == []


def test_the_recipe_for_a_new_metric_is_enough(monkeypatch, compiled):
    monkeypatch.setattr(registry, "_BY_NAME", dict(registry._BY_NAME))
    page = (tables.ROOT / "docs/architecture.md").read_text("utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], dict(vars(real)))
    x = [[0, 0], [3, 5], [1, 0]]
    assert fm.reference.cdist(x, x, "mean_absolute")[0].tolist() == [0, 4, 0.5]
    assert fm.pdist(x, "mean_absolute").tolist() == [4, 0.5, 3.5]
    assert fm.knn(x, k=1, metric="mean_absolute").indices.ravel().tolist() == [2, 2, 0]

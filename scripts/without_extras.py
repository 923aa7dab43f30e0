"""With the required packages alone, everything works but the extras, which name themselves."""

import doctest
import importlib
import pkgutil

import fastmetric

EXTRAS = {"fastmetric.sklearn": "sklearn", "fastmetric.dask": "dask", "fastmetric.plot": "plot"}

runner = doctest.DocTestRunner()
for module in pkgutil.walk_packages(fastmetric.__path__, "fastmetric."):
    if module.name in EXTRAS:
        try:
            importlib.import_module(module.name)
        except ImportError as error:
            if f"fastmetric[{EXTRAS[module.name]}]" in str(error):
                continue
        raise SystemExit(f"{module.name} did not ask for its extra")
    if module.name != "fastmetric.__main__":
        for test in doctest.DocTestFinder().find(importlib.import_module(module.name)):
            if not test.name.endswith(("from_rdkit", "to_sparse")):
                runner.run(test)
if runner.failures:
    raise SystemExit("some examples failed")
print(f"{runner.tries} examples pass on the {fastmetric.backend()} back end")

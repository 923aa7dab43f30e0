"""With the required packages alone, everything works but the extras, which name themselves."""

import doctest
import importlib
import pkgutil

import fastmetric

EXTRAS = {"fastmetric.sklearn": "sklearn", "fastmetric.dask": "dask", "fastmetric.plot": "plot"}

tried = 0
for module in pkgutil.walk_packages(fastmetric.__path__, "fastmetric."):
    if module.name in EXTRAS:
        try:
            importlib.import_module(module.name)
        except ImportError as error:
            if f"fastmetric[{EXTRAS[module.name]}]" in str(error):
                continue
        raise SystemExit(f"{module.name} did not ask for its extra")
    if module.name != "fastmetric.__main__":
        failed, attempted = doctest.testmod(importlib.import_module(module.name))
        if failed:
            raise SystemExit(f"the examples of {module.name} failed")
        tried += attempted
print(f"{tried} examples pass on the {fastmetric.backend()} back end")

"""The optional dependencies, which are imported only where they are used."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which comes with fastmetric's {extra!r} extra: "
            f'pip install "fastmetric[{extra}]"',
            name=error.name,
        ) from None

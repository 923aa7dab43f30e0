"""Chooses the kernels: the widest tier that this CPU can run, or NumPy."""

import importlib
import os
import warnings
from collections.abc import Callable
from types import ModuleType

from fastmetric.engine import fallback
from fastmetric.version import __version__


def _compiled_tiers() -> tuple[str, ...]:
    """The tiers that are both built and safe to import, widest first."""
    try:
        from _fastmetric import cpu
    except ModuleNotFoundError:
        return ()
    if cpu.version != __version__:
        raise ImportError(
            f"fastmetric {__version__} found the compiled kernels of version {cpu.version}; "
            "install it again with `pip install .`"
        )
    built = {name.partition(".")[0] for name in os.listdir(os.path.dirname(cpu.__file__))}
    return tuple(tier for tier in reversed(cpu.tiers) if tier in built)


_AVAILABLE = (*_compiled_tiers(), "numpy")
kernels: ModuleType = fallback
"""The module in use. Every back end offers the same sinks and helpers."""
_name = "numpy"
on_switch: list[Callable[[], None]] = []
"""What to call when the back end changes: caches of kernels clear themselves."""


def backends() -> tuple[str, ...]:
    """The names of the back ends that this CPU can run, fastest first.

    >>> backends()[-1]
    'numpy'
    """
    return _AVAILABLE


def backend() -> str:
    """The name of the back end in use. ``FASTMETRIC_BACKEND`` sets it at import.

    >>> backend() in backends()
    True
    """
    return _name


def use(name: str) -> None:
    """Switch to a back end. Calls that are under way finish on the one they began with."""
    global kernels, _name
    if name not in _AVAILABLE:
        raise ValueError(
            f"FASTMETRIC_BACKEND={name} is not available here; choose from {', '.join(_AVAILABLE)}"
        )
    kernels = fallback if name == "numpy" else importlib.import_module(f"_fastmetric.{name}")
    _name = name
    for clear in on_switch:
        clear()


_forced = os.environ.get("FASTMETRIC_BACKEND", "").strip().lower()
use(_forced or _AVAILABLE[0])
if _name == "numpy" and not _forced:
    warnings.warn(
        "fastmetric's compiled kernels are not installed, so it runs on NumPy, many times slower. "
        "Run `pip install .` with a C compiler, or set FASTMETRIC_BACKEND=numpy to accept this.",
        stacklevel=2,
    )

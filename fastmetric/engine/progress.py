"""The progress bar."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

lazy from tqdm.auto import tqdm


class _Silent:
    """No bar. It is false, so that a job that is handed it may still take its shortest path."""

    def __call__(self, pairs: int) -> None:
        pass

    def __bool__(self) -> bool:
        return False


_NO_BAR = nullcontext(_Silent())


def progress_bar(progress: Any, total: int) -> AbstractContextManager[Any]:
    """Gives a function that counts finished pairs: on a new bar, on the one given, or on none."""
    if callable(progress):
        return nullcontext(progress)
    return _new_bar(total) if progress else _NO_BAR


@contextmanager
def _new_bar(total: int) -> Iterator[Any]:
    with tqdm(total=total, unit="pair", unit_scale=True) as bar:
        lock = threading.Lock()

        def advance(pairs: int) -> None:
            with lock:
                bar.update(min(pairs, total - bar.n))

        yield advance
        advance(total)  # what a search has pruned

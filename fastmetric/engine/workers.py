"""Runs tasks on threads that live for one call, so that nothing is left to break at a fork."""

import _thread
from collections.abc import Callable, Iterable

from fastmetric.engine.limits import checked_threads, default_threads

type Worker = tuple[_thread.LockType, list[bool]]
"""A lock that is held while a thread runs, and a list that it fills when it is done."""

THREADS_PAY = 4e5
"""The nanoseconds of work that repay starting a thread."""
LONG_WORK = 1e7
"""Beyond this many nanoseconds the caller only waits, so that it can answer Ctrl-C at once."""


def thread_count(threads: int | None, nanoseconds: float) -> int:
    """The threads to use for this much work. Small jobs never look at the environment."""
    if threads is not None:
        threads = checked_threads(threads)
    if nanoseconds < THREADS_PAY:
        return 1
    return min(threads or default_threads(), int(2 * nanoseconds / THREADS_PAY))


def run_tasks[Task](
    work: Callable[[Task], object],
    tasks: Iterable[Task],
    threads: int,
    nanoseconds: float,
    stop: bytearray | None = None,
) -> None:
    """Call `work` on every task. On any exception `stop` is set and the workers are awaited."""
    stop = bytearray(1) if stop is None else stop
    queue, turn = iter(tasks), _thread.allocate_lock()
    errors: list[BaseException] = []

    def drain() -> None:
        while not stop[0]:
            with turn:
                task = next(queue, None)
            if task is None:
                return
            work(task)

    def worker(running: _thread.LockType, done: list[bool]) -> None:
        try:
            drain()
        except BaseException as error:
            errors.append(error)
            stop[0] = 1
        finally:
            done.append(True)
            running.release()

    wanted = threads if nanoseconds > LONG_WORK else threads - 1
    started: list[Worker] = []
    try:
        for _ in range(wanted):
            state: Worker = (_thread.allocate_lock(), [])
            state[0].acquire()
            try:
                # Unlike threading.Thread.start, this does not wait for the thread to be scheduled.
                _thread.start_new_thread(worker, state)
            except RuntimeError:  # no more threads are allowed; the caller works instead
                break
            started.append(state)
        if len(started) < threads:
            drain()
        _wait(started)
    except BaseException:
        stop[0] = 1
        _wait(started)
        raise
    if errors:
        raise errors.pop(0)


def _wait(workers: list[Worker]) -> None:
    for running, done in workers:
        # The timeout lets Python see a signal that another thread received.
        while not done:
            running.acquire(timeout=0.05)


def run_ranges(
    work: Callable[[int, int], object],
    count: int,
    nanoseconds: float,
    threads: int | None = None,
    most: int | None = None,
) -> None:
    """Call ``work(first, last)`` over ``range(count)``, in pieces of at most `most` items."""
    threads = thread_count(threads, nanoseconds)
    if nanoseconds < THREADS_PAY and count <= (most or count):
        work(0, count)
        return
    pieces = max(1 if threads == 1 else 4 * threads, int(nanoseconds / LONG_WORK))
    step = max(1, min(-(-count // pieces), most or count))
    if step >= count:
        work(0, count)
    else:
        starts = range(0, count, step)
        run_tasks(lambda first: work(first, min(first + step, count)), starts, threads, 0)

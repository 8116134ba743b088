"""Times both sides of a comparison, and prints their ratio."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

Result = TypeVar("Result")

HEADER = "| Work | Against | Eigenmart | Peer | Ratio |\n|---|---|---|---|---|"


def best_of(repeats: int, work: Callable[[], Result]) -> tuple[float, Result]:
    """The shortest wall-clock time, in seconds, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def in_new_process(work: Callable[..., None], *arguments: object) -> None:
    """The peak memory that the system reports for a child starts from its parent's, so parents must stay small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(work, *arguments).result()


def compare(work: str, against: str, ours: float, theirs: float) -> None:
    ratio = f"{theirs / ours:.1f}x faster" if ours <= theirs else f"{ours / theirs:.2f}x the time"
    print(f"| {work} | {against} | {ours:.3g} s | {theirs:.3g} s | {ratio} |", flush=True)

"""Clocks and file names that the comparison's processes share."""

import json
import os
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Files:
    """Where one workload's files are."""

    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.keras"

    @property
    def epoch(self) -> Path:
        """The samples `x0` and labels `y0` of one epoch."""
        return self.folder / "epoch.npz"

    @property
    def expected(self) -> Path:
        """Keras's predictions for the first batch."""
        return self.folder / "expected.npy"


def seconds(work: Callable[[], object]) -> float:
    """The time of one call: the least of several, since other processes can only add to it."""
    work()
    timer = timeit.Timer(work)
    calls, first = timer.autorange()
    return min(first, *timer.repeat(2, calls)) / calls


def publish(peer: str, version: str, task: str, time: float) -> None:
    """Hands one result to the parent process."""
    print("result", json.dumps([peer, version, task, time]), flush=True)


def thread_choices() -> list[int]:
    """The thread counts at which an inference engine is tried; its best time counts."""
    cores = len(os.sched_getaffinity(0))
    return sorted({1, min(cores, 4), cores})

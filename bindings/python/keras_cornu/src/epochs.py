"""Keras's loop over batches, with less work for each. A small step takes microseconds."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from cornu._nests import leaves_of, with_leaves
from keras_cornu.src.keras_training_api import (
    ArrayDataAdapter,
    Callback,
    CallbackList,
    EpochIterator,
    ProgbarLogger,
)

# Arrays are shuffled in blocks of about so many elements, which stay in the cache.
_BLOCK_ELEMENTS = 1 << 16
# The progress bar is told of a batch at most this often. It is drawn every 0.05 seconds.
_PROGRESS_SECONDS = 0.01


class Batches(EpochIterator):
    """Gives the batches that Keras's iterator would, in the same order."""

    def __next__(self) -> tuple[int, int, list[Any]]:
        first, last, iterator = next(self._epoch_iterator)
        group = []
        try:
            for _ in range(self.steps_per_execution):
                group.append(next(iterator))
        except StopIteration:
            with self.catch_stop_iteration():
                raise
            if not group:
                raise
        return first, last, group

    def _get_iterator(self) -> Iterator[Any]:
        adapter = self.data_adapter
        if type(adapter) is ArrayDataAdapter and adapter._shuffle != "batch":
            return _cut_from_blocks(adapter)
        batches: Iterator[Any] = adapter.get_numpy_iterator()
        return batches


def _cut_from_blocks(adapter: ArrayDataAdapter) -> Iterator[Any]:
    size = adapter.batch_size
    elements = size * sum(math.prod(array.shape[1:]) for array in leaves_of(adapter._inputs))
    blocks = copy.copy(adapter)
    blocks._batch_size = size * max(_BLOCK_ELEMENTS // max(elements, 1), 1)
    blocks._size = math.ceil(adapter._num_samples / blocks._batch_size)
    for block in blocks.get_numpy_iterator():
        arrays = leaves_of(block)
        starts = range(0, len(arrays[0]), size)
        batches = zip(*([array[i : i + size] for i in starts] for array in arrays), strict=True)
        is_flat = isinstance(block, tuple) and list(map(id, block)) == list(map(id, arrays))
        yield from batches if is_flat else (with_leaves(block, batch) for batch in batches)


def run_epoch(
    mode: str, batches: Batches, callbacks: CallbackList, steps: Callable[[list[Any]], Any]
) -> Iterator[Any]:
    """Calls `steps` between the callbacks of "train", "test" or "predict", and yields results."""
    begins = _listeners(callbacks, mode, "batch_begin")
    ends = _listeners(callbacks, mode, "batch_end")
    begin, end = (getattr(callbacks, f"on_{mode}_batch_{event}") for event in ("begin", "end"))
    # The bar learns from the last batch how many there are, so without that number it sees all.
    is_bar_alone = batches.num_batches and all(type(each) is ProgbarLogger for each in ends)
    interval, due = _PROGRESS_SECONDS if is_bar_alone else 0, 0.0
    for first, last, group in batches:
        if begins:
            begin(first)
        results = steps(group)
        if ends and (now := time.monotonic()) >= due:
            end(last, {"outputs": results} if mode == "predict" else results)
            due = now + interval
        yield results


def _listeners(callbacks: CallbackList, mode: str, event: str) -> list[Callback]:
    """The callbacks that do anything at this event."""
    if type(callbacks) is not CallbackList:
        return [callbacks]
    names = [f"on_{mode}_{event}", *([f"on_{event}"] if mode == "train" else [])]
    return [
        callback
        for callback in callbacks.callbacks
        if any(
            getattr(getattr(callback, name), "__func__", None) is not getattr(Callback, name)
            for name in names
        )
    ]

"""A model's step for training, testing or predicting, as one compiled function."""

from collections.abc import Callable
from typing import Any

import numpy as np

import cornu
from cornu._nests import map_leaves
from keras_cornu.src.keras_api import config
from keras_cornu.src.ops.core import convert_to_tensor

_parts_made = 0


def note_new_part() -> None:
    """Tells all steps that a layer or a variable was made, which may have changed their model."""
    global _parts_made
    _parts_made += 1


class Step:
    """Calls `step` of `model` on a batch, and traces it anew once the model has other parts.

    `jit_compile` means XLA, and is false in files from TensorFlow, so it is not asked.
    """

    def __init__(self, model: Any, step: Callable[[Any], Any]) -> None:
        self._model, self._step = model, step
        self._function: cornu.Function | None = None
        self._parts: dict[int, Any] = {}
        self._checked_at = -1

    def __call__(self, batch: Any) -> Any:
        if self._checked_at != _parts_made and self._update_parts():
            is_traced = not self._model.run_eagerly and all(
                map(_is_traceable, self._model._flatten_layers())
            )
            self._function = cornu.function(self._step) if is_traced else None
        if self._function is None:
            return self._step(map_leaves(as_tensor, batch))
        try:
            results = self._function._call((batch,), {}, config.floatx() != "float64", borrow=True)
        except cornu.UsageError as error:
            error.add_note("To run the step op by op, use `compile(run_eagerly=True)`.")
            raise
        if self._checked_at != _parts_made:
            self._update_parts()  # The trace has built them, and so knows them.
        return results

    def _update_parts(self) -> bool:
        """Lists the model's layers and variables, and says whether they have changed."""
        before, self._checked_at = self._parts, _parts_made
        self._parts = {
            id(part): part for part in (*self._model._flatten_layers(), *self._model.variables)
        }
        return list(before) != list(self._parts)


def _is_traceable(layer: Any) -> bool:
    """Keras's image layers deny it because XLA lacks their ops. Only three read their draws."""
    if type(layer).__module__.startswith("keras.src.layers.preprocessing.image_preprocessing."):
        return type(layer).__name__ not in ("AugMix", "RandomCrop", "RandomElasticTransform")
    return bool(layer.supports_jit)


def as_tensor(array: Any) -> Any:
    """Strings stay as they are, for the preprocessing layers that take them."""
    return (
        array
        if isinstance(array, np.ndarray) and array.dtype.kind in "OSU"
        else convert_to_tensor(array)
    )

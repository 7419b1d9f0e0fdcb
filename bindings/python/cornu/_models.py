"""Keras's files without Keras."""

import json
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cornu import _core
from cornu._arrays import into_numpy
from cornu._nests import leaves_of, map_leaves

Path = str | os.PathLike[str]


class Model:
    """A network with its optimizer, losses and metrics. Get one from `load_model`.

    Samples are arrays of NumPy or any other library; for several inputs or outputs, lists or
    dictionaries of them. They are not copied, and other threads run meanwhile. Threads may predict
    at once, and wait while one trains.
    """

    def __init__(self, model: _core.Model) -> None:
        self._model = model

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        weighted_metrics: Any = None,
    ) -> None:
        """Replaces what the file had. Each is a name or Keras's config of one, as in

        model.compile({"class_name": "Adam", "config": {"learning_rate": 1e-4}}, "mse", ["mae"])
        """
        self._model.compile(
            as_json(
                optimizer=optimizer,
                loss=loss,
                metrics=metrics,
                loss_weights=loss_weights,
                weighted_metrics=weighted_metrics,
            )
        )

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int = 0,
        *,
        validation_split: float = 0.0,
        validation_data: Sequence[Any] | None = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
    ) -> dict[str, list[Any]]:
        """Trains, and returns each epoch's loss and metrics. Ctrl-C ends it between steps."""
        if validation_data is not None and len(validation_data) not in (2, 3):
            raise ValueError("`validation_data` must be (x, y) or (x, y, sample_weight)")
        weights = class_weight or {}
        if not all(isinstance(key, numbers.Integral) and int(key) >= 0 for key in weights):
            raise ValueError(
                f"the keys of `class_weight` must be class ids, but are {list(weights)}"
            )
        options = as_json(
            batch_size=batch_size,
            epochs=epochs,
            verbose=verbose,
            validation_split=validation_split,
            shuffle=shuffle,
            class_weight=[weights.get(i, 1.0) for i in range(max(weights, default=-1) + 1)],
            initial_epoch=initial_epoch,
        )
        validation = None if validation_data is None else _batch(*validation_data)
        history: dict[str, list[Any]] = json.loads(
            self._model.fit(_batch(x, y, sample_weight), validation, options)
        )
        return history

    def evaluate(
        self, x: Any, y: Any = None, batch_size: int | None = None, *, sample_weight: Any = None
    ) -> dict[str, Any]:
        """The loss and the metrics, by name."""
        logs: dict[str, Any] = json.loads(
            self._model.evaluate(_batch(x, y, sample_weight), batch_size)
        )
        return logs

    def predict(self, x: Any, batch_size: int | None = None) -> Any:
        """The outputs for all samples, as NumPy arrays."""
        return map_leaves(into_numpy, self._model.predict(_samples(x), batch_size))

    def save(self, path: Path) -> None:
        """Writes a `.keras`, `.h5` or `.weights.h5` file, atomically."""
        self._model.save(os.fspath(path))

    def load_weights(self, path: Path) -> None:
        """Reads the weights from any of Keras's files. If that fails, the model stays as it was."""
        self._model.load_weights(os.fspath(path))

    def summary(self) -> str:
        """A table of the layers."""
        return self._model.summary()


def load_model(path: Path, compile: bool = True, lambdas: Mapping[str, str] | None = None) -> Model:
    """Reads a model that any generation of Keras, or cornu, has saved, and executes nothing in it.

    Without `compile` it can only predict, and takes less memory. `lambdas` says what `Lambda`
    layers compute, by their names: `{"scale": "x / 127.5 - 1"}`.
    """
    return Model(_core.load_model(os.fspath(path), compile, dict(lambdas or {})))


class Predictor:
    """A model prepared for single calls on inputs like `example`, which has a batch axis.

    It computes on the caller's thread, with its own snapshot of the weights and of any state.
    """

    def __init__(self, model: Model, example: Any) -> None:
        self._model = model._model
        self._predictor = _core.Predictor(self._model, _samples(example))

    def __call__(self, x: Any) -> Any:
        """The output as a NumPy array, or a list of several."""
        outputs = [into_numpy(output) for output in self._predictor.run(_samples(x))]
        return outputs[0] if len(outputs) == 1 else outputs

    def reset_state(self) -> None:
        """Goes back to the state that the model's layers had when this was made."""
        self._predictor.reset_state()

    def update_weights(self) -> None:
        """Takes the model's present weights."""
        self._predictor.update_weights(self._model)


def as_json(**options: Any) -> str:
    """Options for C++. NumPy's numbers and arrays become Python's."""

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise TypeError(f"expected a number, a name or a config, but got {value!r}")
        return value.tolist()

    return json.dumps(options, default=plain)


def _samples(x: Any) -> Any:
    """Lists of numbers are one array, and lists of arrays are several."""
    if isinstance(x, dict):
        return {name: _samples(item) for name, item in x.items()}
    is_one_array = isinstance(x, list | tuple) and all(
        isinstance(leaf, numbers.Number) for leaf in leaves_of(x)
    )
    return np.asarray(x) if is_one_array else x


def _batch(x: Any, y: Any, sample_weight: Any = None) -> list[Any]:
    return [_samples(x), _samples(y), _samples(sample_weight)]

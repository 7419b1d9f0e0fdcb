"""Times recorded Python layers in C++, beside the same model made of cornu's own layers."""

import importlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import cornu

cornu.enable_keras()
keras = importlib.import_module("keras")
layers = keras.layers


class Recorded(keras.Layer):  # type: ignore[misc,name-defined]
    """Hides a model from C++, so that all of it is recorded."""

    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner = inner

    def call(self, x: Any) -> Any:
        return self.inner(x)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name}


def transformer(x: Any) -> Any:
    for _ in range(2):
        attended = layers.MultiHeadAttention(4, 32)(x, x)
        x = layers.LayerNormalization()(x + layers.Dropout(0.1)(attended))
        x = layers.LayerNormalization()(x + layers.Dense(128)(layers.Dense(512, "gelu")(x)))
    return layers.GlobalAveragePooling1D()(x)


def convolutions(x: Any) -> Any:
    for filters in (32, 64, 64):
        x = layers.Conv2D(filters, 3, padding="same", use_bias=False)(x)
        x = layers.MaxPooling2D()(layers.ReLU()(layers.BatchNormalization()(x)))
    return layers.GlobalAveragePooling2D()(x)


def lstm(x: Any) -> Any:
    return layers.LSTM(128)(x)


def least_seconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(9):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def milliseconds_for_a_batch(model: Any, shape: tuple[int, ...]) -> tuple[float, float]:
    """Of training and of prediction, for 32 samples."""
    model.compile("adam", "mse")
    with tempfile.TemporaryDirectory() as folder:
        cornu.export(model, Path(folder, "model.keras"))
        loaded = cornu.load_model(Path(folder, "model.keras"))
    x = np.random.default_rng(0).random((4 * 32, *shape), "float32")
    y = loaded.predict(x) + 1
    return (
        least_seconds(lambda: loaded.fit(x, y, 32)) * 1000 / 4,
        least_seconds(lambda: loaded.predict(x, 32)) * 1000 / 4,
    )


def main() -> None:
    cornu.set_thread_count(1)
    for body, shape in ((transformer, (64, 128)), (convolutions, (32, 32, 3)), (lstm, (50, 32))):
        x = keras.Input(shape)
        plain = keras.Model(x, body(x))
        for name, model in (("built in", plain), ("recorded", keras.Model(x, Recorded(plain)(x)))):
            train, predict = milliseconds_for_a_batch(model, shape)
            print(f"{body.__name__:13}{name}: train {train:6.2f} ms, predict {predict:6.2f} ms")


if __name__ == "__main__":
    main()

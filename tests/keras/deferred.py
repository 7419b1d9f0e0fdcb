"""Keras's API, with each call put off until a case runs.

So a table of cases can name a class that only some releases have, and a case is named by its code.
"""

import importlib
from collections.abc import Callable
from typing import Any

from samples import Samples
from under_test import keras

Feed = Callable[[Samples], Any]


class Deferred:
    """An expression such as `layers.Dense(3)(reals(4))`."""

    def __init__(self, text: str, evaluate: Callable[[Feed], Any]) -> None:
        self._text = text
        self._evaluate = evaluate

    def __repr__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> "Deferred":
        return Deferred(f"{self}.{name}", lambda feed: getattr(evaluate(self, feed), name))

    def __call__(self, *args: Any, **kwargs: Any) -> "Deferred":
        words = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
        return Deferred(
            f"{self}({', '.join(words)})",
            lambda feed: evaluate(self, feed)(*evaluate(args, feed), **evaluate(kwargs, feed)),
        )


def evaluate(value: Any, feed: Feed = lambda samples: samples) -> Any:
    """Makes the calls in `value`, with `feed(samples)` in the place of any `Samples`."""
    match value:
        case Deferred():
            return value._evaluate(feed)
        case Samples():
            return feed(value)
        case list() | tuple():
            return type(value)(evaluate(item, feed) for item in value)
        case dict():
            return {key: evaluate(item, feed) for key, item in value.items()}
    return value


def defer(name: str, value: Any) -> Deferred:
    return Deferred(name, lambda feed: value)


def defer_module(name: str, path: str) -> Deferred:
    """A private module of Keras 3."""
    return Deferred(name, lambda feed: importlib.import_module(path))


convnext_layers = defer_module("convnext_layers", "keras.src.applications.convnext")
inception_layers = defer_module("inception_layers", "keras.src.applications.inception_resnet_v2")
legacy_layers = defer_module("legacy_layers", "keras.src.legacy.layers")
initializers = defer("initializers", keras.initializers)
constraints = defer("constraints", keras.constraints)
layers = defer("layers", keras.layers)
losses = defer("losses", keras.losses)
metrics = defer("metrics", keras.metrics)
optimizers = defer("optimizers", keras.optimizers)
regularizers = defer("regularizers", keras.regularizers)
schedules = defer("schedules", keras.optimizers.schedules)

"""All that exporting uses of Keras's private modules and attributes."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import keras
from keras.src.backend.common import global_state
from keras.src.backend.common.masking import get_keras_mask, set_keras_mask
from keras.src.losses.losses import LossFunctionWrapper
from keras.src.random.seed_generator import global_seed_generator
from keras.src.saving import saving_lib

__all__ = ["LossFunctionWrapper", "get_keras_mask", "global_seed_generator", "set_keras_mask"]


def layers_within(layer: Any) -> list[Any]:
    """The layer itself, and all that it holds at any depth."""
    return list(layer._flatten_layers())


def learnable_weights(layer: Any) -> list[Any]:
    """The weights that are trainable unless they are frozen."""
    return [weight for inner in layers_within(layer) for weight in inner._trainable_variables]


def take_added_losses(layer: Any) -> list[Any]:
    """What the last call passed to `add_loss`, which the layer then forgets."""
    losses = [loss for inner in layers_within(layer) for loss in inner._get_own_losses()]
    layer._clear_losses()
    return losses


@contextlib.contextmanager
def trainable_as(layer: Any, trainable: bool | None) -> Iterator[None]:
    """Freezes or unfreezes all of `layer` for a while. None leaves it as it is."""
    layers = [(inner, inner.trainable) for inner in layers_within(layer)]
    weights = [(weight, weight.trainable) for weight in layer.weights]
    if trainable is not None:
        layer.trainable = trainable
    try:
        yield
    finally:
        for inner, was in layers:
            inner._trainable = was
        for weight, was in weights:
            weight.trainable = was


def inherited_training(outside_any_call: bool | None = None) -> bool | None:
    """The flag that the next layer gets. In Keras, one that is passed to any inner layer stays."""
    context = global_state.get_global_attribute("current_call_ctx")
    flag: bool | None = outside_any_call if context is None else context.get_value("training")
    return flag


def looping_over_open_time() -> Any:
    """A patch for `TimeDistributed`, whose own loop takes the batch size for an open length."""
    unrolled = keras.layers.TimeDistributed.call

    def call(self: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if isinstance(inputs.shape[1], int):
            return unrolled(self, inputs, training, mask)
        sequences = {"inputs": inputs}
        if mask is not None and self.layer._call_has_mask_arg:
            sequences["mask"] = mask
        flag = {"training": training} if self.layer._call_has_training_arg else {}
        outputs = keras.ops.map(
            lambda now: self.layer.call(now.pop("inputs"), **now, **flag),
            {name: keras.ops.swapaxes(x, 0, 1) for name, x in sequences.items()},
        )
        return keras.ops.swapaxes(outputs, 0, 1)

    return mock.patch.object(keras.layers.TimeDistributed, "call", call)


def saved_groups(layer: Any) -> dict[str, dict[str, Any]]:
    """What a weights file gets from `layer`: for each path, the entries of its group "vars"."""
    groups: dict[str, dict[str, Any]] = {}

    class Store(saving_lib.H5IOStore):
        def __init__(self) -> None:
            pass

        def __bool__(self) -> bool:
            return True

        def make(self, path: str, metadata: Any = None) -> dict[str, Any]:
            return groups.setdefault(path, {})

    saving_lib._save_state(layer, Store(), None, "", set())
    return groups


def saves_assets(layer: Any) -> bool:
    """Whether the layer keeps files of its own in an archive."""
    return getattr(type(layer), "save_assets", None) is not getattr(
        keras.Layer, "save_assets", None
    )


def compile_arguments(model: Any) -> dict[str, Any]:
    """What `compile` was given, before it is serialized."""
    return dict(model._compile_config.config)


def given_seed(generator: Any) -> int | None:
    """The seed that a `SeedGenerator` was made with."""
    seed: int | None = generator._initial_seed
    return seed


def function_of(metric: Any) -> Any:
    """What a `MeanMetricWrapper` takes the mean of, and that function's keywords."""
    return metric._fn, metric._fn_kwargs

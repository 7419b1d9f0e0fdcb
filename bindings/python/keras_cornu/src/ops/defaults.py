"""Arguments whose defaults are global settings of Keras, which C++ cannot see."""

from collections.abc import Callable
from typing import Any

from cornu import _core
from keras_cornu.src.keras_api import standardize_data_format


def ops_with_data_format(module: str) -> dict[str, Callable[..., Any]]:
    """The table's functions for `module`, with None for Keras's `image_data_format()`."""
    return {
        name: _with_data_format(op) if "data_format" in op.parameters else op
        for name, op in _core.ops(module).items()
    }


def _with_data_format(op: _core.Op) -> Callable[..., Any]:
    position = op.parameters.index("data_format")

    def call(*args: Any, data_format: str | None = None, **kwargs: Any) -> Any:
        if len(args) > position:
            data_format = args[position]
            args = args[:position] + args[position + 1 :]
        return op(*args, data_format=standardize_data_format(data_format), **kwargs)

    return call

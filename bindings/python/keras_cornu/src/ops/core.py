"""`keras.ops.core`: conversions and shape inference, beside the C++ table and the transforms."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import cornu
from cornu import Tensor, _core
from cornu._arrays import Array
from keras_cornu.src.keras_api import (
    KerasTensor,
    StatelessScope,
    SymbolicScope,
    config,
    standardize_dtype,
    tree,
)
from keras_cornu.src.ops.control_flow import *  # noqa: F403
from keras_cornu.src.ops.gradients import *  # noqa: F403

_core.set_floatx_source(config.floatx)
globals().update(_core.ops("ops.core"))


def convert_to_tensor(
    x: Any, dtype: Any = None, sparse: bool | None = None, ragged: bool | None = None
) -> Tensor:
    """`x` as a tensor. Python's floats get the dtype `floatx`."""
    if sparse or ragged:
        raise cornu.UnsupportedError(
            f"`{'sparse' if sparse else 'ragged'}=True` is not supported by the cornu back end"
        )
    if dtype is not None:
        return cornu.tensor(x, standardize_dtype(dtype))
    if isinstance(x, Tensor):
        return x
    converted = cornu.tensor(x)
    if converted.dtype == "float32" and config.floatx() != "float32":
        is_weak = all(
            not hasattr(leaf, "dtype") or leaf.dtype == np.float64 for leaf in tree.flatten(x)
        )
        return cornu.tensor(x, config.floatx()) if is_weak else converted
    return converted


def cast(x: Any, dtype: Any) -> Tensor:
    """`x` in `dtype`."""
    return cornu.tensor(x, standardize_dtype(dtype))


def convert_to_numpy(x: Any) -> Array:
    """A copy of `x` that NumPy owns."""
    return np.array(x)


def is_tensor(x: Any) -> bool:
    """Whether `x` is one of cornu's tensors."""
    return isinstance(x, Tensor)


def shape(x: Any) -> tuple[int, ...]:
    """The sizes, which are all known, even in a trace."""
    return tuple(x.shape) if hasattr(x, "shape") else cornu.tensor(x).shape


def compute_output_spec(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """What `fn` returns for symbolic arguments, with a symbolic tensor for each tensor."""
    leaves = tree.flatten((args, kwargs))
    returned = None

    def trace(placeholders: list[Tensor]) -> list[Tensor]:
        nonlocal returned
        remaining = iter(placeholders)
        traced = [next(remaining) if isinstance(leaf, KerasTensor) else leaf for leaf in leaves]
        traced_args, traced_kwargs = tree.pack_sequence_as((args, kwargs), traced)
        with StatelessScope():  # What one trace assigns must not reach the next.
            returned = fn(*traced_args, **traced_kwargs)
        return [cornu.tensor(leaf) for leaf in tree.flatten(returned) if _is_array(leaf)]

    with StatelessScope(), SymbolicScope():
        inputs = [(leaf.shape, leaf.dtype) for leaf in leaves if isinstance(leaf, KerasTensor)]
        # Keras imports TensorFlow, if it is installed, to look at a shape that is no tuple.
        specs = iter([(tuple(sizes), dtype) for sizes, dtype in _core.infer_specs(inputs, trace)])
    return tree.map_structure(
        lambda leaf: KerasTensor(*next(specs)) if _is_array(leaf) else leaf, returned
    )


@contextlib.contextmanager
def device_scope(device_name: str) -> Iterator[None]:
    """`keras.device`. The back end computes on the CPU."""
    if not isinstance(device_name, str) or device_name.lower() not in ("cpu", "cpu:0"):
        raise cornu.UnsupportedError(f"the cornu back end runs on 'cpu:0', not on {device_name!r}")
    yield


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, Tensor | np.ndarray) or hasattr(leaf, "__cornu_tensor__")

"""Between tensors and whatever else Python programs take for an array."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from cornu import _core
from cornu._core import Tensor
from cornu._nests import leaves_of

Array = npt.NDArray[Any]

_cast: Callable[[Tensor, str], Tensor] = _core.ops("ops.core")["cast"]


def tensor(values: Any, dtype: Any = None) -> Tensor:
    """A tensor of `values`, which may be numbers, nested lists or any array. Arrays are copied.

    Without a `dtype`, 64 bits become 32 as in Keras, except for integers that need them.
    """
    if isinstance(values, _core.Variable):
        values = values.value
    elif hasattr(type(values), "__cornu_tensor__"):
        values = values.__cornu_tensor__()
    elif isinstance(values, list | tuple) and any(map(_is_cornus, leaves_of(values))):
        values = _core.stack_nested(values)
    if dtype is None:
        return values if isinstance(values, Tensor) else _from_numpy(_narrowed(_array_of(values)))
    name = _dtype_name(dtype)
    if not isinstance(values, Tensor):
        values = _from_numpy(_array_of(values))
    return values if values.dtype == name else _cast(values, name)


def from_dlpack(array: Any) -> Tensor:
    """A tensor over the memory of `array`, which must not change while the tensor is in use.

    An array that is not contiguous is copied.
    """
    return _core.from_array(array, copy=False)


def to_numpy(x: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    """`Tensor.__array__`. Unless it is a copy, the array cannot be written to."""
    return np.array(_typed(_core.numpy_view(x, writable=False), x.dtype), dtype=dtype, copy=copy)


def into_numpy(x: Tensor) -> Array:
    """An array that may be written to, for a tensor that nobody will use again. Seldom a copy."""
    return _typed(_core.numpy_view(x, writable=True), x.dtype)


def adapt(value: Any, narrow: bool, borrow: bool) -> Any:
    """An argument that C++ does not know, as a tensor, a string or a container that it does."""
    if isinstance(value, np.ndarray | np.generic):
        array = _array_of(value)
    elif hasattr(type(value), "__cornu_tensor__"):
        return value.__cornu_tensor__()
    elif isinstance(value, bytes):
        raise TypeError("expected numbers, but got bytes")
    elif isinstance(value, np.dtype | type):
        return _dtype_name(value)
    elif isinstance(value, Mapping):
        return dict(value)
    elif isinstance(value, Sequence):
        return list(value)
    else:
        array = _array_of(value)
    return _from_numpy(_narrowed(array) if narrow else array, copy=not borrow)


def is_operand(value: Any) -> bool:
    """Whether a tensor's operators can compute with `value`."""
    return isinstance(value, numbers.Number | np.ndarray | np.generic | list | tuple) or _is_cornus(
        value
    )


def _is_cornus(value: Any) -> bool:
    return isinstance(value, Tensor | _core.Variable) or hasattr(type(value), "__cornu_tensor__")


def _dtype_name(dtype: Any) -> str:
    if isinstance(dtype, str):
        return dtype
    return {int: "int32", float: "float32", complex: "complex64"}.get(dtype) or np.dtype(dtype).name


def _array_of(values: Any) -> Array:
    """`values` as numbers of a type that cornu has, in this machine's byte order."""
    array = np.asarray(values)
    if array.dtype.kind == "O" and array.size > 0:
        array = np.array(array.tolist())
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        found = type(values).__name__ if array.ndim == 0 else f"an array of {array.dtype}"
        raise TypeError(f"expected numbers, but got {found}: {values!r:.100}")
    if array.dtype == np.uint64:
        if array.size > 0 and array.max() > np.iinfo(np.int64).max:
            raise ValueError(f"cornu has no uint64, and {array.max()} does not fit in int64")
        return array.astype(np.int64)
    if array.dtype == np.complex128:
        return array.astype(np.complex64)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _narrowed(array: Array) -> Array:
    if array.dtype == np.float64:
        return array.astype(np.float32)
    if array.dtype == np.int64:
        narrow: Array = array.astype(np.int32)
        return narrow if (narrow == array).all() else array
    return array


def _from_numpy(array: Array, copy: bool = True) -> Tensor:
    if array.dtype.kind == "V":
        return _core.from_array(array.view(np.uint16), copy, "bfloat16")
    return _core.from_array(array, copy)


def _typed(array: Array, dtype: str) -> Array:
    if dtype != "bfloat16":
        return array
    import ml_dtypes

    typed: Array = array.view(ml_dtypes.bfloat16)
    return typed

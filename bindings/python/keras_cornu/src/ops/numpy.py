"""`keras.ops.numpy`: the C++ table, and what only Python can adapt."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from cornu import Tensor, _core
from keras_cornu.src.keras_api import vectorize_impl
from keras_cornu.src.ops.core import convert_to_tensor, vectorized_map

Function = Callable[..., Any]

_TABLE = _core.ops("ops.numpy")


def _giving_tuples(function: Function) -> Function:
    """Several results as a tuple, as in NumPy. As an index, a list would mean something else."""

    def call(*args: Any, **kwargs: Any) -> Any:
        results = function(*args, **kwargs)
        return tuple(results) if isinstance(results, list) else results

    return call


globals().update(_TABLE)
for _name in ("histogram", "linspace", "nonzero", "unique", "unravel_index", "where"):
    globals()[_name] = _giving_tuples(_TABLE[_name])


def array(x: Any, dtype: Any = None) -> Tensor:
    """`x` as a new tensor. Python's numbers are converted straight to `dtype`."""
    copied: Tensor = _TABLE["copy"](convert_to_tensor(x, dtype))
    return copied


def vectorize(
    pyfunc: Function, *, excluded: Collection[int | str] | None = None, signature: str | None = None
) -> Function:
    """`pyfunc`, broadcast over its arguments, except for the positions and names `excluded`."""
    fixed = set(excluded or ())

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        if unnamed := kwargs.keys() - fixed:
            raise TypeError(f"pass {sorted(unnamed)} by position, or list them in `excluded`")

        def of_mapped(*mapped: Any) -> Any:
            rest = iter(mapped)
            return pyfunc(*(x if i in fixed else next(rest) for i, x in enumerate(args)), **kwargs)

        broadcasting = vectorize_impl(of_mapped, _vmap, signature=signature)
        return broadcasting(*(x for i, x in enumerate(args) if i not in fixed))

    return vectorized


def _vmap(function: Function, in_axes: tuple[int | None, ...]) -> Function:
    """`function` over the first axis of those arguments whose entry of `in_axes` is not None."""

    def mapped(*args: Any) -> Any:
        def of_entries(entries: list[Tensor]) -> Any:
            rest = iter(entries)
            pairs = zip(args, in_axes, strict=True)
            return function(*(x if axis is None else next(rest) for x, axis in pairs))

        batched = [x for x, axis in zip(args, in_axes, strict=True) if axis is not None]
        return vectorized_map(of_entries, batched)

    return mapped

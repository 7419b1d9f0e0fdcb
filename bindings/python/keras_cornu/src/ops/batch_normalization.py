"""Keras normalizes a batch in two calls. In a trace they become cornu's one fused op."""

from typing import Any, NamedTuple

import cornu
from cornu import Tensor, _core

_fused = _core.ops("fused")
_nn = _core.ops("ops.nn")
_moveaxis = _core.ops("ops.numpy")["moveaxis"]


class _Source(NamedTuple):
    """What a mean was computed from, and with."""

    x: Tensor
    axis: int
    variance: Tensor
    # A tape that began later must take the statistics for constants.
    tape_changes: int


def moments(x: Any, axes: Any, keepdims: bool = False, synchronized: bool = False) -> Any:
    """The mean and the variance."""
    if _core.is_tracing() and isinstance(x, Tensor) and isinstance(axes, list | tuple):
        kept = [axis for axis in range(x.ndim) if axis not in axes and axis - x.ndim not in axes]
        if len(kept) == 1 and len(axes) == x.ndim - 1 > 0 and x.dtype == "float32" and not keepdims:
            mean, variance = _fused["batch_moments"](_moveaxis(x, kept[0], -1))
            vars(mean)["_source"] = _Source(x, kept[0], variance, cornu.GradientTape._changes)
            return mean, variance
    return tuple(_nn["moments"](x, axes, keepdims, synchronized))


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    axis: int,
    offset: Any = None,
    scale: Any = None,
    epsilon: float = 1e-3,
) -> Any:
    """`x` less `mean`, over the deviation, times `scale`, plus `offset`."""
    source = getattr(mean, "_source", None)
    if (
        isinstance(source, _Source)
        and source.x is x
        and source.variance is variance
        and axis in (source.axis, source.axis - x.ndim)
        and source.tape_changes == cornu.GradientTape._changes
        and all(
            v is None or (isinstance(v, Tensor) and v.shape == mean.shape) for v in (scale, offset)
        )
    ):
        return _moveaxis(
            _fused["normalize_batch"](_moveaxis(x, axis, -1), scale, offset, epsilon), -1, axis
        )
    return _nn["batch_normalization"](x, mean, variance, axis, offset, scale, epsilon)

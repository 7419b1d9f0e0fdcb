"""`keras.ops.math`: the C++ table, and what only Python can adapt."""

import math
from collections.abc import Callable
from typing import Any

import cornu
from cornu import _core

_math = _core.ops("ops.math")
_where = _core.ops("ops.numpy")["where"]


def _with_infinity(reduce: _core.Op, infinity: float) -> Callable[..., Any]:
    """Keras expects JAX's infinity of an empty segment. Files get TensorFlow's finite number."""

    def segments(
        data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False
    ) -> Any:
        data = cornu.tensor(data)
        results = reduce(data, segment_ids, num_segments, sorted)
        if "float" not in data.dtype:
            return results
        counts = _math["segment_sum"]((data != infinity).astype("int32"), segment_ids, num_segments)
        return _where(counts > 0, results, infinity)

    return segments


globals().update(
    _math,
    segment_max=_with_infinity(_math["segment_max"], -math.inf),
    segment_min=_with_infinity(_math["segment_min"], math.inf),
)

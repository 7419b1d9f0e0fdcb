"""`keras.ops.nn`: the C++ table, and what only Python can adapt."""

from collections.abc import Callable
from typing import Any

from keras_cornu.src.keras_api import config
from keras_cornu.src.ops import batch_normalization as fused
from keras_cornu.src.ops.defaults import ops_with_data_format


def _with_epsilon(op: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: op(*args, epsilon=config.epsilon(), **kwargs)


globals().update(
    {
        name: _with_epsilon(op) if name.endswith("_crossentropy") else op
        for name, op in ops_with_data_format("ops.nn").items()
    }
)
globals().update(moments=fused.moments, batch_normalization=fused.batch_normalization)

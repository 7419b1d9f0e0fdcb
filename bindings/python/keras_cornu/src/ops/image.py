"""`keras.ops.image`: the C++ table, and what only Python can adapt."""

from typing import Any

from keras_cornu.src.keras_api import draw_seed
from keras_cornu.src.ops.defaults import ops_with_data_format

_OPS = ops_with_data_format("ops.image")
globals().update(_OPS)


def elastic_transform(*args: Any, seed: Any = None, **kwargs: Any) -> Any:
    """An integer seed goes to C++ as it is, and so gives the warp that it gives in a file."""
    state = seed if isinstance(seed, int) else draw_seed(seed)
    return _OPS["elastic_transform"](*args, seed=state, **kwargs)

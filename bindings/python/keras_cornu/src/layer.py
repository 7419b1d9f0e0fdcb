"""What `keras.layers.Layer` takes from its back end."""

import functools
from typing import Any

from cornu import _core
from keras_cornu.src.steps import note_new_part


class BackendLayer:
    """Builds a layer outside any trace, so that the constants which it keeps have values."""

    def __init__(self) -> None:
        note_new_part()
        build = vars(self)["build"]  # Keras has wrapped it for this instance.

        @functools.wraps(build)
        def build_eagerly(*args: Any, **kwargs: Any) -> Any:
            if not _core.is_tracing():
                return build(*args, **kwargs)
            return _core.outside_any_trace(lambda: build(*args, **kwargs))

        vars(self)["build"] = build_eagerly

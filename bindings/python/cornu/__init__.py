"""cornu from Python: Keras's files without Keras, and a back end for Keras itself."""

import os
import sys

from cornu._arrays import from_dlpack, tensor
from cornu._core import (
    Tensor,
    Variable,
    __version__,
    set_random_seed,
    set_thread_count,
    thread_count,
)
from cornu._encoder import Answer, Encoder, TrainingData
from cornu._errors import FileError, NotFoundError, ShapeError, UnsupportedError, UsageError
from cornu._export import export
from cornu._models import Model, Predictor, load_model
from cornu._transforms import Function, GradientTape, function

__all__ = [
    "Answer",
    "Encoder",
    "FileError",
    "Function",
    "GradientTape",
    "Model",
    "NotFoundError",
    "Predictor",
    "ShapeError",
    "Tensor",
    "TrainingData",
    "UnsupportedError",
    "UsageError",
    "Variable",
    "__version__",
    "enable_keras",
    "export",
    "from_dlpack",
    "function",
    "load_model",
    "set_random_seed",
    "set_thread_count",
    "tensor",
    "thread_count",
]


def enable_keras() -> None:
    """Makes Keras run on cornu. Call it before `import keras`, which settles the back end."""
    if "keras" in sys.modules and (current := sys.modules["keras"].backend.backend()) != "cornu":
        raise UsageError(
            f"Keras runs on {current} already. Call cornu.enable_keras() before importing it."
        )
    os.environ.update(KERAS_BACKEND="cornu", KERAS_ALLOW_UNOFFICIAL_BACKEND="1")

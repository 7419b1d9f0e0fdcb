"""The Keras that judges: the installed Keras 3, or tf_keras if TF_USE_LEGACY_KERAS is 1."""

import importlib
import os
import re
from typing import Any

# The models are tiny, so processes share the cores better than threads do.
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", OMP_NUM_THREADS="1")
os.environ.update(KERAS_BACKEND="tensorflow", CUDA_VISIBLE_DEVICES="", TF_CPP_MIN_LOG_LEVEL="3")
os.environ.update(TF_ENABLE_ONEDNN_OPTS="0")

IS_KERAS_2 = os.environ.get("TF_USE_LEGACY_KERAS") == "1"

tf: Any = importlib.import_module("tensorflow")
keras: Any = importlib.import_module("tf_keras" if IS_KERAS_2 else "keras")

tf.debugging.disable_traceback_filtering()  # It wraps every op.

VERSION: str = keras.__version__


def is_at_least(version: str) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text)]

    return numbers(VERSION) >= numbers(version)

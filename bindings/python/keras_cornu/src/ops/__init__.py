"""`keras.ops`, module by module. Most functions are entries of the C++ table, as they stand."""

from keras_cornu.src.ops import core, image, linalg, math, nn, numpy
from keras_cornu.src.ops.core import *  # noqa: F403

__all__ = ["core", "image", "linalg", "math", "nn", "numpy"]

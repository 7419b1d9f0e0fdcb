"""`keras.ops.linalg`: the C++ table, and what only Python can adapt."""

from cornu import _core
from keras_cornu.src.ops.gradients import jvp as jvp

globals().update(_core.ops("ops.linalg"))

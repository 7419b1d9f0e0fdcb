"""What `keras.src.backend` takes from its back end."""

from keras_cornu.src import ops, random, rnn
from keras_cornu.src.keras_api import name_scope
from keras_cornu.src.ops.core import compute_output_spec, device_scope
from keras_cornu.src.variable import Variable

# Keras would otherwise hand each batch's logs to another thread, which costs more than it saves.
IS_THREAD_SAFE = False
SUPPORTS_COMPLEX_DTYPES = True
SUPPORTS_GRADIENT = True
SUPPORTS_RAGGED_TENSORS = False
SUPPORTS_SPARSE_TENSORS = False

distribution_lib = None

__all__ = [
    "IS_THREAD_SAFE",
    "SUPPORTS_COMPLEX_DTYPES",
    "SUPPORTS_GRADIENT",
    "SUPPORTS_RAGGED_TENSORS",
    "SUPPORTS_SPARSE_TENSORS",
    "Variable",
    "compute_output_spec",
    "device_scope",
    "distribution_lib",
    "name_scope",
    "ops",
    "random",
    "rnn",
]

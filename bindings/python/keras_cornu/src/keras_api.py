"""All that the ops use of Keras's private modules, which move between its releases."""

import warnings

from keras.src import tree, version
from keras.src.backend import config
from keras.src.backend.common import (
    KerasTensor,
    KerasVariable,
    StatelessScope,
    SymbolicScope,
    get_autocast_scope,
    in_stateless_scope,
    standardize_data_format,
    standardize_dtype,
)
from keras.src.backend.common.backend_utils import standardize_argnums, vectorize_impl
from keras.src.backend.common.name_scope import name_scope
from keras.src.random.seed_generator import SeedGenerator, draw_seed, make_default_seed

__all__ = [
    "KerasTensor",
    "KerasVariable",
    "SeedGenerator",
    "StatelessScope",
    "SymbolicScope",
    "config",
    "draw_seed",
    "get_autocast_scope",
    "in_stateless_scope",
    "make_default_seed",
    "name_scope",
    "standardize_argnums",
    "standardize_data_format",
    "standardize_dtype",
    "tree",
    "vectorize_impl",
]

if not version.__version__.startswith("3.16."):
    warnings.warn(
        f"The cornu back end is made for Keras 3.16, but this is {version.__version__}.",
        stacklevel=1,
    )

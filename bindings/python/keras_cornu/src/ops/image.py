"""`keras.ops.image`: the C++ table, and what only Python can adapt."""

from keras_cornu.src.ops.defaults import ops_with_data_format

globals().update(ops_with_data_format("ops.image"))

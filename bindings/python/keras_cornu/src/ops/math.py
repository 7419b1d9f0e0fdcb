"""`keras.ops.math`: the C++ table, and what only Python can adapt."""

from cornu import _core

globals().update(_core.ops("ops.math"))

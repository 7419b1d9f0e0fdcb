#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "cornu/framework/tree.h"

// Python's objects as cornu's trees, and back.

namespace cornu::python {

namespace nb = nanobind;

/// What becomes of an array from another library.
struct Arrays {
  bool narrow = true;   ///< Whether 64 bits become 32, as in Keras.
  bool borrow = false;  ///< Whether to share its memory, for a call that keeps no reference to it.
};

/// `object` as a tree, in the form that `keras_ops.h` gives to slices, dtypes and the ellipsis.
Tree to_tree(nb::handle object, Arrays arrays);

/// `tree` as tensors, lists, dictionaries and plain values.
nb::object from_tree(const Tree& tree);

/// A function of `cornu/_arrays.py`, which knows what NumPy and other libraries call an array.
nb::object array_helper(const char* name);

/// Runs `work`, which touches no Python object, while other Python threads go on.
template <typename Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace cornu::python

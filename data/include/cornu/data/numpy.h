#pragma once

#include <string>

#include "cornu/framework/tensor.h"
#include "cornu/framework/tree.h"

namespace cornu {

/// Reads a NumPy `.npy` file of bools, integers, floats or complex64, in any byte and axis order.
/// int8, int16 and uint16 are widened to int32, and uint32 and uint64 become int64. Throws
/// `FileError`; pickles are never loaded.
Tensor load_npy(const std::string& path);

/// Reads a NumPy `.npz` archive, compressed or not, as a dictionary of tensors.
///
///     Tree data = load_npz("digits.npz");
///     model.fit(data["images"], data["labels"]);
Tree load_npz(const std::string& path);

/// Atomically writes a dictionary of tensors as an `.npz` archive. NumPy has no bfloat16, so that
/// is written as float32.
void save_npz(const std::string& path, const Tree& arrays);

}  // namespace cornu

#pragma once

#include <string>

#include "arrays/stored_array.h"

namespace cornu::detail {

/// The header of an `.npy` file, as `numpy.lib.format` describes it.
struct NpyHeader {
  StoredArray array = {};
  bool fortran_order = false;
};

/// Throws `io::Error` unless `file` starts with a header for an array of plain numbers.
NpyHeader parse_npy_header(const io::Bytes& file);

/// The header for a row-major, little-endian array.
std::string format_npy_header(const TensorSpec& spec);

}  // namespace cornu::detail

#pragma once

#include <cstddef>

#include "cornu/framework/tensor.h"
#include "cornu/io/bytes.h"
#include "cornu/io/elements.h"

namespace cornu::detail {

/// What a file's header says about the array that follows it.
struct StoredArray {
  io::ArrayInfo info = {};
  std::size_t offset = 0;
  bool big_endian = false;
};

/// Throws unless that array ends exactly where the file does.
void check_size(const io::Bytes& file, const StoredArray& array);

/// Reads that array, after the same check.
Tensor read_array(const io::Bytes& file, const StoredArray& array);

}  // namespace cornu::detail

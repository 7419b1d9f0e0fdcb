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

/// Reads that array. Throws unless it ends exactly where the file does.
Tensor read_array(const io::Bytes& file, const StoredArray& array);

}  // namespace cornu::detail

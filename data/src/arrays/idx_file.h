#pragma once

#include <string>

#include "arrays/stored_array.h"

namespace cornu::detail {

/// The bytes of an IDX file, unpacked if they were gzipped, and what its header says.
struct IdxFile {
  io::Bytes bytes;
  StoredArray array;
};

/// Throws `io::Error` unless the file starts with an IDX header.
IdxFile open_idx(const std::string& path);

}  // namespace cornu::detail

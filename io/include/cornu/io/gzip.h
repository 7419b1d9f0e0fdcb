#pragma once

#include "cornu/io/bytes.h"

namespace cornu::io {

/// Unpacks a gzip file, of one stream or several in a row, and verifies its checksums.
Bytes gunzip(const Bytes& packed, std::size_t max_size = kMaxUnpackedSize);

}  // namespace cornu::io

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hdf5/cursor.h"

namespace cornu::io::hdf5 {

/// Checks the checksum of a structure, which is Bob Jenkins's lookup3 hash.
void verify_lookup3(ByteSpan bytes, std::uint64_t stored);

/// Checks the Fletcher-32 checksum that ends a chunk, and returns the bytes before it.
ByteSpan verify_fletcher32(ByteSpan chunk);

/// HDF5 has no checksum for a long attribute, so we put one in another attribute, of this name.
std::string digest_name(const std::string& attribute);
std::string digest_of(const std::vector<std::string>& strings);

}  // namespace cornu::io::hdf5

#pragma once

#include "cornu/io/bytes.h"

namespace cornu::io {

/// What a file holds, whatever its name says.
enum class Content { kZip, kHdf5, kGzip, kNumpy, kJson, kOther };

/// Detects the content from the first bytes. Throws, with advice, for what often arrives in place
/// of the wanted file: an empty one, a Git LFS or git-annex pointer, a web page, a cut-off
/// signature.
Content sniff(const Bytes& bytes);

/// Throws the error for a file that ends early; `evidence` says how we know.
[[noreturn]] void throw_cut_off(const Bytes& bytes, const std::string& evidence);

}  // namespace cornu::io

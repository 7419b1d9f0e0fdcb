#pragma once

#include <string>

#include "cornu/io/bytes.h"

namespace cornu::detail {

struct DecodedText {
  io::Bytes utf8;        ///< Without a byte order mark.
  std::string encoding;  ///< The file's, by iconv's name.
};

/// Converts a file from `encoding`, or else from the one that it appears to have. If that is not
/// one of Unicode's, `legacy_encoding` overrules it. Throws `io::Error` for bytes that do not fit.
DecodedText decode_text(const io::Bytes& file, const std::string& encoding = "",
                        const std::string& legacy_encoding = "");

}  // namespace cornu::detail

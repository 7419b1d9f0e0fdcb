#pragma once

#include <string>
#include <string_view>

#include "cornu/io/bytes.h"

namespace cornu::detail {

struct DecodedText {
  io::Bytes utf8;           ///< Without a byte order mark. It shares a file that was UTF-8 already.
  bool is_guessed = false;  ///< Whether it was taken for Windows-1252, which nothing can confirm.
};

/// Throws `io::Error` for what is no text, or mixes encodings.
DecodedText decode_text(const io::Bytes& file);

/// `text` without the spaces, NULs and invisible characters around it.
std::string_view trimmed(std::string_view text);

/// `text` with each accent joined to its letter (NFC).
std::string composed(std::string_view text);

/// The start of a user's text in quotes, on one line and harmless to a terminal: for messages.
std::string in_quotes(std::string_view text);

}  // namespace cornu::detail

#pragma once

#include <string>
#include <string_view>

namespace cornu::detail {

/// `text` without the spaces, NULs and invisible characters around it.
std::string_view trimmed(std::string_view text);

/// `text` with each accent joined to its letter (NFC).
std::string composed(std::string_view text);

/// The start of a user's text in quotes, on one line and harmless to a terminal: for messages.
std::string in_quotes(std::string_view text);

}  // namespace cornu::detail

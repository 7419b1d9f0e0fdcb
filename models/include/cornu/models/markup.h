#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// Text for people to read, in terminals, HTML and SVG, as summaries and plots have it.
namespace cornu::markup {

/// `text` as the content of an element or of a quoted attribute. Bytes that are no UTF-8, and
/// characters that XML forbids, become U+FFFD.
std::string escaped(std::string_view text);

/// The number of characters in UTF-8 `text`.
std::int64_t character_count(std::string_view text);

/// `text` with at most `count` characters, the last of which is an ellipsis if any were cut.
std::string shortened(std::string_view text, std::int64_t count);

/// "1,234,567".
std::string with_commas(std::int64_t count);

/// A coordinate, rounded to a tenth of a pixel.
std::string pixels(double value);

}  // namespace cornu::markup

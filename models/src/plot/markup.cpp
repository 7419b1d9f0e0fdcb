#include "cornu/models/markup.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cornu/framework/support/text.h"

namespace cornu::markup {
namespace {

using detail::concat;

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

/// The bytes in the first character of `text`; 0 unless it is well-formed and allowed in XML.
std::size_t allowed_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' || lead == '\t' || lead == '\n' ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (starts_character(byte)) return 0;
    code = (code << 6) | (byte & 0x3f);
  }
  constexpr char32_t kLeast[] = {0x80, 0x800, 0x10000};
  const bool is_reserved = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
  return code < kLeast[length - 2] || code > 0x10ffff || is_reserved ? 0 : length;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = allowed_length(text);
    if (length == 0) {
      result += "\uFFFD";
    } else if (std::string_view("<>&\"'").find(text[0]) != std::string_view::npos) {
      result += concat("&#", static_cast<int>(text[0]), ';');
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::int64_t character_count(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

std::string shortened(std::string_view text, std::int64_t count) {
  if (character_count(text) <= count) return std::string(text);
  const auto cut =
      std::ranges::find_if(text, [&](char byte) { return starts_character(byte) && --count == 0; });
  return std::string(text.begin(), cut) + "…";
}

std::string with_commas(std::int64_t count) {
  std::string digits = concat(count);
  for (auto i = std::ssize(digits) - 3; i > 0; i -= 3) digits.insert(i, ",");
  return digits;
}

std::string pixels(double value) { return concat(std::round(value * 10) / 10); }

}  // namespace cornu::markup

#include "cornu/data/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "cornu/framework/error.h"
#include "cornu/io/ascii.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"
#include "text/unicode.h"

namespace cornu {
namespace {

using namespace std::string_view_literals;

// Windows-1252 from 0x80 to 0x9f. Its other characters have Unicode's numbers.
constexpr std::u16string_view kWindows1252 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_ascii(char letter) { return static_cast<unsigned char>(letter) < 0x80; }

/// Takes the first character off `text`. A byte that starts none gives -1.
std::int32_t take_character(std::string_view& text) {
  std::int32_t code = static_cast<unsigned char>(text[0]);
  const auto size = code < 0x80 ? 1 : utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? code : -1;
}

void append_character(std::string& text, std::int32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes = {};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

std::string normalized(std::string_view text, int options) {
  if (std::ranges::all_of(text, is_ascii)) return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const auto size = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                 static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return size < 0 ? std::string(text) : std::string(result, result + size);
}

std::string from_utf16(const io::Bytes& file, bool big_endian) {
  const utf8proc_uint8_t* const bytes = bytes_of(file.text());
  const auto unit = [&](std::size_t at) -> std::int32_t {
    if (at + 1 >= file.size()) {
      throw io::Error(file.name(), "its UTF-16 text ends within a character. It may be cut off.");
    }
    return big_endian ? bytes[at] << 8 | bytes[at + 1] : bytes[at + 1] << 8 | bytes[at];
  };
  std::string text;
  for (std::size_t at = 0; at < file.size(); at += 2) {
    std::int32_t code = unit(at);
    if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    if (!utf8proc_codepoint_valid(code)) {
      throw io::Error(file.name(), detail::concat("its UTF-16 text is damaged at byte ", at, '.'));
    }
    if (at > 0 || code != 0xfeff) append_character(text, code);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    append_character(text, byte >= 0x80 && byte < 0xa0 ? kWindows1252[byte - 0x80] : byte);
  }
  return text;
}

/// Whether every other byte of the start is zero, as in UTF-16 that is mostly ASCII.
bool has_zeros_at(std::string_view text, std::size_t parity) {
  text = text.substr(0, 512);
  std::array<std::size_t, 2> zeros = {};
  for (std::size_t i = 0; i < text.size(); ++i) zeros[i % 2] += text[i] == '\0' ? 1 : 0;
  return zeros[parity] > text.size() / 4 && zeros[1 - parity] <= text.size() / 32;
}

bool is_in_word(std::int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return code == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO);
}

bool is_blank(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

}  // namespace

detail::DecodedText detail::decode_text(const io::Bytes& file) {
  const std::string_view bytes = file.text();
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) {
    throw io::Error(file.name(), "this text is in UTF-32. Save it as UTF-8.");
  }
  const bool big_endian = bytes.starts_with("\xfe\xff") || has_zeros_at(bytes, 0);
  if (big_endian || bytes.starts_with("\xff\xfe") || has_zeros_at(bytes, 1)) {
    return {io::Bytes::from_string(file.name(), from_utf16(file, big_endian))};
  }

  std::size_t valid = 0;
  std::size_t invalid = 0;
  std::size_t first_invalid = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::int32_t code = take_character(rest);
    if (code >= 0x80) ++valid;
    if (code < 0 && invalid++ == 0) first_invalid = bytes.size() - rest.size() - 1;
  }
  if (invalid == 0) {
    const std::size_t mark = bytes.starts_with("\xef\xbb\xbf") ? 3 : 0;
    return {file.part(file.name(), mark, file.size() - mark)};
  }
  // Text in Windows-1252 forms a UTF-8 character by chance only very rarely.
  if (valid > invalid / 16) {
    throw io::Error(file.name(),
                    concat("line ", std::ranges::count(bytes.substr(0, first_invalid), '\n') + 1,
                           " is not in UTF-8, but other parts are. Save the file as UTF-8."));
  }
  return {io::Bytes::from_string(file.name(), from_windows_1252(bytes)), true};
}

std::string_view detail::trimmed(std::string_view text) {
  // The no-break, zero-width, narrow and ideographic spaces, and the byte order mark.
  constexpr std::array kBlanks = {"\u00a0"sv, "\u200b"sv, "\u202f"sv, "\u3000"sv, "\ufeff"sv};
  for (std::size_t before = 0; text.size() != before;) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    if (text.empty() || (is_ascii(text.front()) && is_ascii(text.back()))) break;
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string detail::composed(std::string_view text) {
  return normalized(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string detail::in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "\"";
  while (!text.empty() && shown.size() < kLongest) {
    const std::int32_t code = take_character(text);
    const bool is_control = code < 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
    append_character(shown, is_control ? U'\ufffd' : code);
  }
  return shown + (text.empty() ? "\"" : "...\"");
}

std::string load_text(const std::string& path) {
  return io::rethrow_as<FileError>(
      [&] { return std::string(detail::decode_text(io::Bytes::from_file(path)).utf8.text()); });
}

void save_text(const std::string& path, std::string_view text) {
  io::rethrow_as<FileError>([&] { io::replace_file(path, std::as_bytes(std::span(text))); });
}

std::string fold_text(std::string_view text) {
  const std::string plain =
      normalized(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  std::string folded;
  for (const char letter : detail::trimmed(plain)) {
    if (!is_blank(letter)) {
      folded += io::lower_case(letter);
    } else if (!folded.ends_with(' ')) {
      folded += ' ';
    }
  }
  return folded;
}

std::vector<std::string> split_words(std::string_view text) {
  const std::string folded = fold_text(text);
  std::vector<std::string> words;
  bool in_word = false;
  for (std::string_view rest = folded; !rest.empty();) {
    const std::int32_t code = take_character(rest);
    const bool continues = in_word;
    in_word = code >= 0 && is_in_word(code);
    if (code <= ' ') continue;
    if (!continues || !in_word) words.emplace_back();
    append_character(words.back(), code);
  }
  return words;
}

}  // namespace cornu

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
#include "text/decoding.h"
#include "text/unicode.h"

namespace cornu {
namespace {

using namespace std::string_view_literals;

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

bool is_in_word(std::int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return code == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO);
}

bool is_blank(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

}  // namespace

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

std::string load_text(const std::string& path, const std::string& encoding) {
  return io::rethrow_as<FileError>([&] {
    return std::string(detail::decode_text(io::Bytes::from_file(path), encoding).utf8.text());
  });
}

void save_text(const std::string& path, std::string_view text) {
  io::rethrow_as<FileError>([&] { io::replace_file(path, std::as_bytes(std::span(text))); });
}

void check_writable(const std::string& path) {
  io::rethrow_as<FileError>([&] { io::check_writable(path); });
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

#include "text/decoding.h"

#include <iconv.h>
#include <uchardet/uchardet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "cornu/framework/error.h"
#include "cornu/io/error.h"

namespace cornu::detail {
namespace {

/// A file in UTF-8, as far as it could be converted.
struct Conversion {
  std::string text;
  bool is_whole = false;
};

Conversion convert(std::string_view bytes, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw ValueError("there is no encoding \"", encoding, "\". `iconv --list` names them all.");
  }
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  Conversion result;
  result.text.reserve(bytes.size());
  char* source = const_cast<char*>(bytes.data());
  std::size_t unread = bytes.size();
  std::array<char, 1 << 14> piece;
  do {
    char* end = piece.data();
    std::size_t room = piece.size();
    errno = 0;
    iconv(opened, &source, &unread, &end, &room);
    result.text.append(piece.data(), end);
  } while (errno == E2BIG);
  result.is_whole = unread == 0;
  return result;
}

std::string detect_encoding(std::string_view bytes) {
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(),
                                                                       uchardet_delete);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  const std::string name = uchardet_get_charset(detector.get());
  // A few accents or curly quotes in Windows-1252 pass for any of these, which no spreadsheet
  // saves.
  constexpr std::array<std::string_view, 11> kMistakenForWestern = {
      "ISO-8859-1",  "ISO-8859-3", "ISO-8859-4",   "ISO-8859-10", "ISO-8859-13",      "ISO-8859-15",
      "ISO-8859-16", "IBM852",     "WINDOWS-1258", "VISCII",      "MAC-CENTRALEUROPE"};
  const std::string western = "WINDOWS-1252";
  const bool is_western =
      std::ranges::count(kMistakenForWestern, name) > 0 ||
      (!name.empty() && convert(bytes, name).text == convert(bytes, western).text);
  return is_western && !name.starts_with("UTF") ? western : name;
}

/// uchardet knows UTF-16 only by its byte order mark, and takes some short UTF-8 for Latin-1.
std::string unicode_encoding(std::string_view bytes) {
  if (bytes.size() < 2 || (bytes[0] == '\0') == (bytes[1] == '\0')) return "UTF-8";
  return bytes[0] == '\0' ? "UTF-16BE" : "UTF-16LE";
}

}  // namespace

DecodedText decode_text(const io::Bytes& file, const std::string& encoding,
                        const std::string& legacy_encoding) {
  std::string name = encoding.empty() ? unicode_encoding(file.text()) : encoding;
  Conversion converted = convert(file.text(), name);
  if (!converted.is_whole && encoding.empty()) {
    name = detect_encoding(file.text());
    if (!name.starts_with("UTF") && !legacy_encoding.empty()) name = legacy_encoding;
    if (name.empty()) name = "UTF-8";
    converted = convert(file.text(), name);
  }
  if (!converted.is_whole) {
    throw io::Error(file.name(),
                    concat("line ", std::ranges::count(converted.text, '\n') + 1, " is not in ",
                           name, ". Save the file as UTF-8, or set the option \"encoding\"."));
  }
  if (converted.text.starts_with("\ufeff")) converted.text.erase(0, 3);
  return {io::Bytes::from_string(file.name(), std::move(converted.text)), name};
}

}  // namespace cornu::detail

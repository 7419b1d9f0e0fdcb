#include "strings/tokens.h"

namespace cornu::detail {
namespace {

// TensorFlow knows only ASCII's, and <cctype> would follow the locale.
constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
constexpr std::string_view kWhitespace = " \t\n\v\f\r";

std::string standardized(std::string_view text, std::string_view rule) {
  const bool lowers = rule.starts_with("lower");
  const bool strips = rule.ends_with("strip_punctuation");
  std::string result;
  for (const char letter : text) {
    if (strips && kPunctuation.find(letter) != std::string_view::npos) continue;
    result +=
        lowers && letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(kWhitespace, at)) != text.npos;) {
    at += words.emplace_back(text.substr(at, text.find_first_of(kWhitespace, at) - at)).size();
  }
  return words;
}

std::vector<std::string> characters_of(std::string_view utf8) {
  std::vector<std::string> characters;
  for (const char byte : utf8) {
    if ((byte & 0xc0) != 0x80 || characters.empty()) characters.emplace_back();
    characters.back() += byte;
  }
  return characters;
}

}  // namespace

std::vector<std::string> tokens_of(std::string_view text, const TextVectorizationOptions& options) {
  const std::string clean = standardized(text, options.standardize.value_or(""));
  if (!options.split) return {clean};
  std::vector<std::string> tokens =
      options.split == "character" ? characters_of(clean) : words_of(clean);
  if (options.ngrams.empty()) return tokens;
  std::vector<std::string> ngrams;
  for (const std::int64_t width : options.ngrams) {
    for (std::int64_t first = 0; first + width <= std::ssize(tokens); ++first) {
      std::string& ngram = ngrams.emplace_back(tokens[first]);
      for (std::int64_t i = 1; i < width; ++i) ngram += ' ' + tokens[first + i];
    }
  }
  return ngrams;
}

}  // namespace cornu::detail

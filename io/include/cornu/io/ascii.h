#pragma once

#include <string>

namespace cornu::io {

/// `letter` in lower case if it is an ASCII capital, whatever the locale.
constexpr char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// `text` with its ASCII capitals in lower case.
inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = lower_case(letter);
  return text;
}

}  // namespace cornu::io

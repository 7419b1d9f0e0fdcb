#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace cornu::detail {

/// One part of a message: text, a number, or anything with a `to_string` overload.
class TextPiece {
 public:
  /// Takes text as it is.
  template <std::convertible_to<std::string_view> T>
  TextPiece(const T& text) : text_(std::string_view(text)) {}

  /// Spells out a whole number.
  template <std::integral T>
  TextPiece(T number) : TextPiece(static_cast<long long>(number), Whole{}) {}

  /// Spells out a real number with the fewest digits that identify it.
  TextPiece(double number);
  /// Spells out a real number with the fewest digits that identify it.
  TextPiece(float number);
  /// Takes one character.
  TextPiece(char letter) : text_(1, letter) {}
  /// Spells "true" or "false".
  TextPiece(bool flag) : text_(flag ? "true" : "false") {}

  /// Describes a shape, a dtype or the like.
  template <typename T>
    requires(!std::convertible_to<T, std::string_view> && !std::is_arithmetic_v<T>)
  TextPiece(const T& value) : text_(to_string(value)) {}

  /// The pieces, end to end.
  static std::string join(std::initializer_list<TextPiece> pieces);

 private:
  struct Whole {};
  TextPiece(long long number, Whole);

  std::string text_;
};

/// The parts, end to end, independent of the locale.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  return TextPiece::join({TextPiece(parts)...});
}

}  // namespace cornu::detail

#include "cornu/framework/error.h"

#include <charconv>
#include <cstdio>
#include <mutex>

namespace cornu {
namespace {

struct Warnings {
  std::mutex mutex;
  std::function<void(std::string_view)> handler;
};

Warnings& warnings() {
  // Never destroyed, so that the destructors of a user's static objects can still warn.
  static auto* const instance = new Warnings();
  return *instance;
}

template <typename Number>
std::string spelled(Number number) {
  char digits[32];
  return {digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr};
}

}  // namespace

const char* Error::what() const noexcept { return message_.c_str(); }

void Error::add_context(std::string_view where) {
  message_ = detail::concat(where, ": ", message_);
}

void Error::add_note(std::string_view line) { message_ += detail::concat("\n  ", line); }

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const std::scoped_lock lock(warnings().mutex);
  warnings().handler = std::move(handler);
}

void warn(std::string_view message) {
  std::unique_lock lock(warnings().mutex);
  const auto handler = warnings().handler;
  lock.unlock();
  if (handler) return handler(message);
  std::fputs(detail::concat("cornu: warning: ", message, '\n').c_str(), stderr);
}

namespace detail {

TextPiece::TextPiece(double number) : text_(spelled(number)) {}
TextPiece::TextPiece(float number) : text_(spelled(number)) {}
TextPiece::TextPiece(long long number, Whole) : text_(spelled(number)) {}

std::string TextPiece::join(std::initializer_list<TextPiece> pieces) {
  std::string text;
  for (const TextPiece& piece : pieces) text += piece.text_;
  return text;
}

}  // namespace detail
}  // namespace cornu

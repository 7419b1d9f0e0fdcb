#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>

#include "cornu/framework/support/text.h"

namespace cornu {

/// The base of everything that cornu throws.
///
///     throw ShapeError("expected ", channels, " channels, but the input has shape ", x.shape());
class Error : public std::exception {
 public:
  /// Joins text, numbers, shapes and dtypes into the message.
  template <typename... Parts>
  explicit Error(const Parts&... parts) : message_(detail::concat(parts...)) {}

  /// The message: where, what was expected, what came and what to do.
  const char* what() const noexcept override;

  /// Puts "`where`: " before the message. Catch by reference, call this, and `throw;`.
  void add_context(std::string_view where);

  /// Appends an indented line to the message.
  void add_note(std::string_view line);

 private:
  std::string message_;
};

/// A tensor has the wrong rank or size.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A tensor has the wrong dtype, or a tree or config value is of the wrong kind.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An option, label or index is outside its range.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// Nothing has the name that was asked for.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

/// A file is missing, damaged, unwritable or does not fit the model.
class FileError : public Error {
 public:
  using Error::Error;
};

/// The request is valid in Keras, but cornu cannot honour it.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// An object was used at the wrong time, such as a tape for the second time.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Sends warnings to `handler` instead of standard error; an empty one restores that.
void set_warning_handler(std::function<void(std::string_view message)> handler);

/// Reports something that is probably a mistake, but does not stop the work.
void warn(std::string_view message);

}  // namespace cornu

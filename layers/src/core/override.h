#pragma once

#include <type_traits>
#include <utility>

namespace cornu::detail {

/// Gives a variable another value while it lives.
template <typename T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  ~Override() { variable_ = std::move(previous_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T previous_;
};

}  // namespace cornu::detail

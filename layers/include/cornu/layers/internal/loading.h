#pragma once

#include <cstdint>

namespace cornu::detail {

/// While it lives, weights that this thread makes start as zeros and their initializers do not
/// run: for a caller that is about to assign all of them.
class SkipInitializers {
 public:
  /// Weights of more than `budget` elements in all are refused before they are allocated.
  explicit SkipInitializers(std::int64_t budget = INT64_MAX);
  ~SkipInitializers();
  SkipInitializers(const SkipInitializers&) = delete;
  SkipInitializers& operator=(const SkipInitializers&) = delete;

  static bool active();
  /// Takes `count` elements from the innermost one's budget. Throws `ValueError` if it lacks them.
  static void spend(std::int64_t count);

 private:
  SkipInitializers* outer_;
  std::int64_t budget_;
};

}  // namespace cornu::detail
